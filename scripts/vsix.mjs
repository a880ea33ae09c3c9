import fs from "node:fs";
import path from "node:path";
import { readJson, root, run } from "./toolchain.mjs";

export const MAX_UNIVERSAL_MB = 6;

export const build = () => run(process.execPath, ["esbuild.mjs"]);

/** Packs the built extension and returns the file. With a `target` such as linux-x64 it holds the local model runtime. */
export function packVsix({ target, dir = root } = {}) {
  const { name, version } = readJson(path.join(root, "package.json"));
  let ignoreFile = path.join(root, ".vscodeignore");
  if (target) {
    run(process.execPath, ["scripts/runtime.mjs", "--target", target]);
    const rules = `${fs.readFileSync(ignoreFile, "utf8")}!runtime/**\n`;
    ignoreFile = path.join(root, ".cache", "platform.vscodeignore");
    fs.mkdirSync(path.dirname(ignoreFile), { recursive: true });
    fs.writeFileSync(ignoreFile, rules);
  }
  const file = path.join(dir, `${[name, target, version].filter(Boolean).join("-")}.vsix`);
  fs.mkdirSync(dir, { recursive: true });
  vsce(root, file, ["--ignoreFile", ignoreFile, ...(target ? ["--target", target] : [])]);
  return file;
}

/** Runs `vsce package` in a folder. Its listing of every chunk, and its advice to bundle them, are left out. */
export function vsce(cwd, file, flags) {
  const program = path.join(root, "node_modules/@vscode/vsce/vsce");
  const always = ["--no-dependencies", "--allow-missing-repository", "--no-rewrite-relative-links"];
  run(process.execPath, [program, "package", "--out", file, ...always, ...flags], {
    cwd,
    stdio: ["ignore", "ignore", "pipe"],
  });
}
