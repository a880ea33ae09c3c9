import { existsSync } from "node:fs";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { below, joinPath } from "../../workspace/paths/roots.ts";
import { isSecret } from "../../workspace/paths/special-names.ts";
import { list } from "../disk.ts";

/** Whether a word of a command, taken as a path, is one that the model may read without asking. */
export type MayRead = (word: string, options: { outsideToo: boolean }) => Promise<boolean>;

/** The first argument that names what the model may not read. `outsideToo` counts every file outside the workspace. */
export async function firstUnreadable(
  args: readonly (string | undefined)[],
  mayRead: MayRead,
  outsideToo: boolean,
): Promise<string | undefined> {
  for (const word of args.filter((arg) => arg !== undefined)) {
    // A path may be part of a word: --file=.env, -f.env, HEAD:.env, a.py::test, @list.
    for (const file of new Set([word, word.replace(/^-\w/, ""), ...word.split(/[=:,@]/)])) {
      if (file && !(await mayRead(file, { outsideToo }))) return word;
    }
  }
  return undefined;
}

/** By the file tools' rules, for a command that runs in this canonical folder. */
export function mayReadIn(draft: Draft, folder: string): MayRead {
  const { workspace, limitsReading } = draft;
  const cwd = workspace.absolute(folder || (workspace.files.roots.all[0]?.prefix ?? ""));
  return async (word, { outsideToo }) => {
    // Many programs expand a glob themselves, so it reaches all of the folder that it starts in.
    const file = path.resolve(cwd, limitsReading ? word.replace(/[^\\/]*[*?].*/s, "") : word);
    // Windows sends the user's credentials to a server as soon as a path on it is looked up.
    if (file.startsWith("\\\\") && !cwd.startsWith("\\\\")) return !outsideToo;
    try {
      const { path: canonical, secret, stat } = await draft.locate(file);
      // A profile may let a folder be listed although it hides some of what is in it.
      if (limitsReading && stat?.kind === "directory") {
        if (await hidesAnyOf(draft, canonical)) return false;
      }
      // A .env that is not on the disk may still be in git, while `process.env` is only a pattern.
      return !secret || !(stat || path.basename(word).startsWith("."));
    } catch (error) {
      if (!(error instanceof DrydockError)) throw error;
      const exists = existsSync(file) || (await draft.overlay()).has(workspace.relative(file) ?? "");
      return !exists || (error.code === "path.outside" && !outsideToo && !isSecret(word));
    }
  };
}

async function hidesAnyOf(draft: Draft, folder: string): Promise<boolean> {
  const [visible, overlay] = await Promise.all([draft.visibility(), draft.overlay()]);
  // The list grows as it is walked.
  const folders = [folder];
  for (const dir of folders) {
    for (const entry of list(draft.workspace.absolute(dir))) {
      if (!visible(joinPath(dir, entry.name), entry.isDirectory())) return true;
      if (entry.isDirectory()) folders.push(joinPath(dir, entry.name));
    }
  }
  return [...overlay.keys()].some((file) => below(folder, file) !== undefined && !visible(file, false));
}
