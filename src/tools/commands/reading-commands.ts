import { existsSync } from "node:fs";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { isSecret } from "../../workspace/paths/special-names.ts";
import type { Words } from "./command-words.ts";

/** Whether a word of a command, taken as a path, is one that the model may read without asking. */
export type MayRead = (word: string, options: { outsideToo: boolean }) => Promise<boolean>;

const GIT_QUERY =
  /^(status|diff|log|show|blame|grep|shortlog|describe|merge-base|rev-parse|rev-list|ls-files|ls-tree|cat-file|check-ignore)$/;
/** With these a query writes a file, runs a program or leaves the repository. */
const GIT_QUERY_EFFECT = /^--(ou|ext-d|op|no-ind)|^-\w*O/;

/** Git's subcommands that both list and change things, and whether a verb or an option says which. */
export const GIT_MODES: ReadonlyMap<string, "verbs" | "options"> = new Map([
  ...["stash", "remote", "worktree", "reflog", "notes", "lfs", "sparse-checkout"].map(
    (name) => [name, "verbs"] as const,
  ),
  ...["branch", "tag", "symbolic-ref", "replace"].map((name) => [name, "options"] as const),
]);
const GIT_LISTING_OPTION =
  /^(-[arvn]+\d*|-\d+|--(all|remotes|verbose|show-current|no-color|oneline|(sort|format)=.*))$/;
/** After one of these, the other words are patterns or commits, and not names to create. */
const GIT_FILTER_OPTION = /^(-l|--(list|(no-)?(contains|merged)|points-at))$/;

/** Programs that print the files that they are given. */
const PRINTS_FILES =
  /^(cat|head|tail|nl|tac|[ef]?grep|rg|ag|diff|cut|sort|uniq|less|more|strings|od|xxd|base64|jq|yq)$/;
/** Programs that change nothing, each with the options that make it do more. */
const READERS: Record<string, RegExp | undefined> = {
  ...Object.fromEntries("ls pwd cat head wc grep diff cut nl stat".split(" ").map((name) => [name, undefined])),
  tail: /^-\w*[fF]|^--f/,
  sort: /^-\w*o|^--(o|com)/,
  tree: /^-\w*[oR]/,
  rg: /^--(pre|hostname-bin)/,
  find: /^-(exec|ok|delete|fpr|fls)/,
};

/** Whether a simple command plainly changes nothing. */
export function onlyReads([program = "", ...args]: Words): boolean {
  const known = args.filter((word) => word !== undefined);
  if (program !== "git") {
    return Object.hasOwn(READERS, program) && !known.some((word) => READERS[program]?.test(word));
  }
  const [subcommand = "", ...rest] = args[0] === "--no-pager" ? args.slice(1) : args;
  if (known.some((word) => GIT_QUERY_EFFECT.test(word))) return false;
  const mode = GIT_MODES.get(subcommand);
  if (!mode) return GIT_QUERY.test(subcommand);
  if (mode === "verbs" && ["list", "show", "get-url"].includes(rest[0] ?? "")) {
    // `git remote show` asks the server.
    return subcommand !== "remote" || rest[0] !== "show";
  }
  const filters = mode === "options" && rest.some((word = "") => GIT_FILTER_OPTION.test(word));
  const lists = (word = "") =>
    GIT_LISTING_OPTION.test(word) || (filters && (GIT_FILTER_OPTION.test(word) || !word.startsWith("-")));
  return subcommand !== "stash" && rest.every(lists);
}

/** Whether a command names a secret or a hidden file, or prints files that nobody has named or that lie elsewhere. */
export async function readsUnseen(words: Words, mayRead: MayRead): Promise<boolean> {
  const program = path.basename(words[0] ?? "");
  const prints = PRINTS_FILES.test(program);
  const recurses = (word = "") => /^-[a-z]*[rd]|^--(rec|der|dir)/i.test(word);
  const walks = /^(rg|ag|diff)$/.test(program) || (program.endsWith("grep") && words.some(recurses));
  if (prints && (walks || words.includes(undefined))) return true;
  return !(await namesOnlyReadable(words, mayRead, prints));
}

/** `outsideToo` also refuses a word that names a file outside the workspace. */
export async function namesOnlyReadable(words: Words, mayRead: MayRead, outsideToo: boolean): Promise<boolean> {
  for (const word of words.slice(1)) {
    // A path may follow an option or a commit: --file=.env, -f.env, HEAD:.env.
    const paths = new Set([word, word?.replace(/^.*[=:]/, ""), word?.replace(/^-\w/, "")]);
    for (const file of paths) if (file && !(await mayRead(file, { outsideToo }))) return false;
  }
  return true;
}

/** By the file tools' rules, for a command that runs in this canonical folder. */
export function mayReadIn(draft: Draft, folder: string): MayRead {
  const cwd = draft.workspace.absolute(folder || (draft.workspace.files.roots.all[0]?.prefix ?? ""));
  return async (word, { outsideToo }) => {
    const file = path.resolve(cwd, word);
    // Windows sends the user's credentials to a server as soon as a path on it is looked up.
    if (file.startsWith("\\\\") && !cwd.startsWith("\\\\")) return !outsideToo;
    try {
      const { secret, stat } = await draft.locate(file);
      // A .env that is not on the disk may still be in git, while `process.env` is only a pattern.
      return !secret || !(stat || path.basename(word).startsWith("."));
    } catch (error) {
      if (!(error instanceof DrydockError)) throw error;
      return !existsSync(file) || (error.code === "path.outside" && !outsideToo && !isSecret(word));
    }
  };
}
