import { randomUUID } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { makePrivateDir, whenFree, writeNew } from "../../storage/files.ts";
import { within } from "../../workspace/paths/roots.ts";
import { type BundleFile, escapes, isLitter, Listing, tooLarge } from "./bundle.ts";

/** Empty folders count as no files, so they need a limit of their own. */
const MAX_FOLDERS = 5000;

export async function readFolder(dir: string): Promise<BundleFile[]> {
  const root = await fs.realpath(dir);
  const listing = new Listing();
  let folders = 0;
  const walk = async (folder: string, prefix: string, above: string[]): Promise<void> => {
    if (++folders > MAX_FOLDERS) throw tooLarge("It holds more than 5,000 folders.");
    for (const name of await fs.readdir(folder)) {
      if (isLitter(name)) continue;
      const real = await fs.realpath(path.join(folder, name)).catch(() => undefined);
      if (!real || within(root, real) === undefined) throw escapes(prefix + name, "link");
      const stat = await fs.stat(real);
      if (stat.isFile()) {
        listing.add(prefix + name, stat.size, stat.mode, () => fs.readFile(real));
      } else if (stat.isDirectory() && !above.includes(real)) {
        await walk(real, `${prefix}${name}/`, [...above, real]);
      } else {
        const what = stat.isDirectory() ? "a link to a folder that holds it" : "not a regular file";
        throw new DrydockError("library.unsafe_path", `"${prefix}${name}" is ${what}. Remove it.`);
      }
    }
  };
  await walk(root, "", [root]);
  return listing.read();
}

/**
 * Makes each target, a file or a folder, from files whose paths start with its name. All are written first and then
 * renamed into place, so a failure leaves what was there. A link at a target is replaced, never written through.
 */
export async function install(root: string, items: { target: string; files: BundleFile[] }[]): Promise<void> {
  if (items.length === 0) return;
  const stage = path.join(root, `.import-${randomUUID()}`);
  const moves: [from: string, to: string][] = [];
  const move = async (from: string, to: string) => {
    await whenFree(() => fs.rename(from, to));
    moves.unshift([from, to]);
  };
  try {
    await makePrivateDir(stage);
    for (const [at, { files }] of items.entries()) {
      for (const file of files) {
        const staged = path.join(stage, `new-${at}`, file.path);
        await fs.mkdir(path.dirname(staged), { recursive: true });
        await writeNew(staged, file.bytes, file.executable ? 0o777 : 0o666);
      }
    }
    for (const [at, { target }] of items.entries()) {
      await fs.mkdir(path.dirname(target), { recursive: true });
      if (await fs.lstat(target).catch(() => undefined)) await move(target, path.join(stage, `old-${at}`));
      await move(path.join(stage, `new-${at}`, path.basename(target)), target);
    }
  } catch (error) {
    // Should this fail too, the stage stays, and the old files in it.
    for (const [from, to] of moves) await whenFree(() => fs.rename(to, from));
    await fs.rm(stage, { recursive: true, force: true }).catch(() => {});
    throw new DrydockError("library.unwritable", `Nothing was changed: ${messageOf(error)}.`, { cause: error });
  }
  await fs.rm(stage, { recursive: true, force: true });
}
