import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { readJson, root, run } from "./toolchain.mjs";

export const MAX_UNIVERSAL_MB = 10;

/** What a package is made from. `.vscodeignore` narrows it down. */
const SOURCES = ["dist", "prompts", "schemas", "media", "docs", "CHANGELOG.md", "LICENSE", ".vscodeignore"];
const RELATIVE_LINK = /(!?)\[([^\]]*)\]\((?![a-z]+:|#)([^)]+)\)/g;

export const build = () => run(process.execPath, ["esbuild.mjs"]);

/**
 * Packs the built extension and returns the file. With a `target` such as linux-x64 it holds the local model runtime.
 * `repository` is the project's web address, from which the extension's page takes its picture and its links.
 */
export function packVsix({ target, repository, dir = root } = {}) {
  const manifest = readJson(path.join(root, "package.json"));
  const file = path.resolve(dir, `${[manifest.name, target, manifest.version].filter(Boolean).join("-")}.vsix`);
  const links = repository && linksOf(repository);
  if (target) run(process.execPath, ["scripts/runtime.mjs", "--target", target]);
  const stage = fs.mkdtempSync(path.join(os.tmpdir(), "drydock-vsix-"));
  try {
    for (const name of target ? [...SOURCES, "runtime"] : SOURCES) {
      fs.cpSync(path.join(root, name), path.join(stage, name), { recursive: true });
    }
    if (target) fs.appendFileSync(path.join(stage, ".vscodeignore"), "!runtime/**\n");
    const address = links && { repository: { type: "git", url: links.home }, homepage: links.home };
    fs.writeFileSync(path.join(stage, "package.json"), JSON.stringify({ ...manifest, ...address }, null, 2));
    for (const name of ["README.md", "CHANGELOG.md"]) {
      fs.writeFileSync(path.join(stage, name), storePage(fs.readFileSync(path.join(root, name), "utf8"), links));
    }
    fs.mkdirSync(dir, { recursive: true });
    vsce(stage, file, target ? ["--target", target] : []);
  } finally {
    fs.rmSync(stage, { recursive: true, force: true });
  }
  return file;
}

/** GitHub, GitLab and their self-hosted kin all serve a file at `blob/HEAD` and its bytes at `raw/HEAD`. */
function linksOf(repository) {
  const home = repository.replace(/(\.git)?\/*$/, "");
  if (!/^https:\/\/[^/\s]+\/\S+$/.test(home)) {
    throw new Error(
      `--repository must be an https address such as https://github.com/OWNER/NAME, not "${repository}".`,
    );
  }
  return { home, pages: `${home}/blob/HEAD/`, pictures: `${home}/raw/HEAD/` };
}

/**
 * A page as a store or the editor shows it, where a relative link leads nowhere and only a picture from the web is shown.
 * Without a repository, pictures are left out and a link names its file, which is in the extension's folder.
 */
function storePage(markdown, links) {
  return markdown.replace(RELATIVE_LINK, (_, isPicture, text, file) => {
    if (links) return `${isPicture}[${text}](${isPicture ? links.pictures : links.pages}${file})`;
    return isPicture ? "" : `${text} (\`${file.replace(/#.*/, "")}\`)`;
  });
}

/** Runs `vsce package` in a folder. Its listing of every chunk, and its advice to bundle them, are left out. */
export function vsce(cwd, file, flags) {
  const program = path.join(root, "node_modules/@vscode/vsce/vsce");
  run(
    process.execPath,
    [program, "package", "--out", file, "--no-dependencies", "--allow-missing-repository", ...flags],
    {
      cwd,
      stdio: ["ignore", "ignore", "pipe"],
    },
  );
}
