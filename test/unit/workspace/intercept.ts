import fs from "node:fs";

const ASYNC =
  "access appendFile chmod chown cp lstat mkdir open readdir readFile readlink realpath rename rm rmdir stat symlink truncate unlink writeFile";
const SYNC =
  "chmodSync copyFileSync fchmodSync fsync ftruncateSync linkSync lstatSync openSync readFileSync readlinkSync renameSync rmSync symlinkSync utimesSync writeFileSync writeSync";
const ON_HANDLES = "appendFile read stat truncate write writeFile";

/** Whether an operation can leave a trace. */
export const isWrite = (name) => !/^(access|l?stat|read|realpath)/.test(name);

/** Runs `work`, and calls `before(name, args)` ahead of each of its file operations. If that throws, the operation fails. */
export async function intercepting(before, work) {
  const handle = await fs.promises.open(process.execPath);
  await handle.close();
  const owners = [
    [fs.promises, ASYNC],
    [fs, SYNC],
    [Object.getPrototypeOf(handle), ON_HANDLES],
  ];
  const originals = owners.flatMap(([owner, names]) => names.split(" ").map((name) => [owner, name, owner[name]]));
  let inside = false;
  for (const [owner, name, original] of originals) {
    owner[name] = function (...args) {
      if (inside) return original.apply(this, args);
      inside = true;
      try {
        before(name, args);
        // Node builds some of these on others, which are then not counted again.
        return original.apply(this, args);
      } catch (error) {
        if (owner === fs) throw error;
        return Promise.reject(error);
      } finally {
        inside = false;
      }
    };
  }
  try {
    return await work();
  } finally {
    for (const [owner, name, original] of originals) owner[name] = original;
  }
}
