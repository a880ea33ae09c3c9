// What is slow to make is made once and kept outside the checkout. Delete the folder to free the space.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { cacheDir } from "../../../scripts/code-server.mjs";

const FILES_A_FOLDER = 20;

/** The folder of this name, which `fill` fills if no earlier run has finished doing so. */
export function kept(name, fill) {
  const dir = path.join(cacheDir, "bench", name);
  const done = `${dir}.done`;
  if (!fs.existsSync(done)) {
    console.log(`Making ${dir}`);
    fs.rmSync(dir, { recursive: true, force: true });
    fs.mkdirSync(dir, { recursive: true });
    fill(dir);
    fs.writeFileSync(done, "");
  }
  return fs.realpathSync(dir);
}

export const fileName = (n) => `packages/p${Math.floor(n / 1000)}/src/d${Math.floor(n / FILES_A_FOLDER)}/file-${n}.ts`;

/** About 1 kB. One file in 5,000 holds the word "needle". */
export const fileText = (n) =>
  `// File ${n}.\n${`export const value = ${n};\n`.repeat(40)}${n % 5000 === 4999 ? "// needle\n" : ""}`;

export function git(dir, ...args) {
  const settings = ["user.name=Bench", "user.email=bench@example.com", "commit.gpgsign=false", "gc.auto=0"];
  execFileSync("git", [...settings.flatMap((setting) => ["-c", setting]), ...args], { cwd: dir, stdio: "ignore" });
}

/** A workspace of `count` source files, committed to git with `inGit`. A benchmark leaves it as it found it. */
export function sourceTree(count, { inGit = false } = {}) {
  return kept(`${count}-files${inGit ? "-in-git" : ""}`, (dir) => {
    for (let n = 0; n < count; n++) {
      const file = path.join(dir, fileName(n));
      if (n % FILES_A_FOLDER === 0) fs.mkdirSync(path.dirname(file), { recursive: true });
      fs.writeFileSync(file, fileText(n));
    }
    fs.writeFileSync(path.join(dir, ".gitignore"), "node_modules\ndist\n*.log\n");
    if (!inGit) return;
    git(dir, "init");
    git(dir, "add", "-A");
    git(dir, "commit", "-m", "Start");
  });
}
