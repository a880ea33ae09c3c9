import { execFile } from "node:child_process";
import os from "node:os";
import { logged } from "../../platform/log.ts";

/** Room for the index of a few hundred thousand files, or the contents of one recorded change. */
const MAX_OUTPUT_BYTES = 256 * 2 ** 20;
/** A git that takes longer is stuck; the snapshot then does without it. */
const TIMEOUT_MS = 30_000;
const YIELD_EVERY = 5_000;

/** The object id of each tracked file under `dir` that git holds an up-to-date copy of. Empty outside a repository. */
export async function cleanFiles(dir: string): Promise<Map<string, string>> {
  const clean = new Map<string, string>();
  const [index, changed] = await Promise.all([
    git(dir, ["ls-files", "--stage", "-v", "-z"]),
    git(dir, ["diff-files", "--name-only", "--relative", "--ignore-submodules", "-z"]),
  ]);
  if (!index || !changed) return clean;
  for (const [count, line] of index.toString().split("\0").entries()) {
    // Any tag but H (assume-unchanged, skip-worktree, unmerged) means that git does not vouch for the file.
    const [, id, file] = /^H 100\d{3} (\w+) 0\t(.*)$/s.exec(line) ?? [];
    if (id && file) clean.set(file, id);
    if (count % YIELD_EVERY === 0) await new Promise(setImmediate);
  }
  for (const file of changed.toString().split("\0")) clean.delete(file);
  return clean;
}

/** The contents of those objects that git can give. */
export async function readObjects(dir: string, ids: string[]): Promise<Map<string, Buffer>> {
  const objects = new Map<string, Buffer>();
  const output = ids.length > 0 && (await git(dir, ["cat-file", "--batch"], `${ids.join("\n")}\n`));
  for (let at = 0; output && at < output.length; ) {
    const start = output.indexOf("\n", at) + 1 || output.length;
    const [id = "", type, size] = output.toString("latin1", at, start - 1).split(" ");
    if (type === "blob") objects.set(id, output.subarray(start, start + Number(size)));
    at = size ? start + Number(size) + 1 : start;
  }
  return objects;
}

/**
 * A clean file as it was on disk, given git's copy and the size that it had. Git may have changed its line endings;
 * where the size shows that it changed more (LFS, other filters), there is no answer.
 */
export function asCheckedOut(object: Buffer, size: number): Buffer | undefined {
  if (object.length === size) return object;
  const withCrlf = Buffer.from(object.toString("latin1").replace(/\r?\n/g, "\r\n"), "latin1");
  return withCrlf.length === size ? withCrlf : undefined;
}

/** Only plumbing that reads is run here, and it takes no locks and fetches nothing. */
function git(dir: string, args: string[], input = ""): Promise<Buffer | undefined> {
  return new Promise((resolve) => {
    const child = execFile(
      "git",
      ["-C", dir, "-c", "core.fsmonitor=false", ...args],
      {
        // Windows looks for a program in the working folder first, and the workspace must not supply one.
        cwd: os.tmpdir(),
        env: { ...process.env, GIT_OPTIONAL_LOCKS: "0", GIT_NO_LAZY_FETCH: "1" },
        encoding: "buffer",
        maxBuffer: MAX_OUTPUT_BYTES,
        timeout: TIMEOUT_MS,
        windowsHide: true,
      },
      (error, stdout) => resolve(error ? undefined : stdout),
    );
    child.stdin?.on("error", logged("Writing to git")).end(input);
  });
}
