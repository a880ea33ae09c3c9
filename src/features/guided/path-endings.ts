import path from "node:path";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { lstatIfExists } from "../../storage/files.ts";
import type { CallWrapper } from "../../tools/context.ts";
import type { ToolContext } from "../../tools/tool.ts";

/** A write or a deletion must never land on a file that was guessed. An edit quotes the text that it expects. */
const FORGIVING = ["read_file", "edit_file"];
const MAX_ALIKE = 200;

/** Takes a path that does not exist, such as `/path/to/a.yml`, to mean the one file that ends as it does. */
export const byEnding: CallWrapper = async ({ name, args }, context, run) => {
  const given = args.path;
  if (!FORGIVING.includes(name) || typeof given !== "string") return run(args);
  // The model must hear that a file which the draft knows of has gone.
  const isDrafted = context.draft.entries.has(given);
  try {
    return await run(args);
  } catch (error) {
    const meant = !isDrafted && isMissing(given, error) && (await fileEndingLike(given, context));
    if (!meant) throw error;
    const remark = `[${given} does not exist, so this is ${meant}, the only file whose path ends like it.]`;
    const output = await run({ ...args, path: meant }).catch((cause) => {
      throw cause instanceof DrydockError ? new DrydockError(cause.code, `${remark}\n${cause.message}`) : cause;
    });
    return { ...output, text: `${remark}\n${output.text}` };
  }
};

function isMissing(given: string, error: unknown): boolean {
  if (codeOf(error) === "file.not_found") return !given.startsWith("@");
  // Windows sends the user's credentials to a server as soon as a path on it is looked up.
  const isLocal = path.isAbsolute(given) && !/^[\\/]{2}/.test(given);
  return codeOf(error) === "path.outside" && isLocal && !lstatIfExists(given);
}

/** By the longest ending that any file has. */
async function fileEndingLike(given: string, { draft, signal }: ToolContext): Promise<string | undefined> {
  const names = given.split(/[\\/]/);
  const glob = `**/${names.at(-1)?.replace(/[^\p{L}\p{N}._-]/gu, "?")}`;
  const { entries, more } = await draft.list({ glob, limit: MAX_ALIKE, signal });
  for (let skipped = 0; skipped < names.length && !more; skipped++) {
    const ending = `/${names.slice(skipped).join("/")}`;
    const [file, ...others] = entries.filter((entry) => `/${entry.path}`.endsWith(ending));
    if (file) return others.length === 0 ? file.path : undefined;
  }
  return undefined;
}
