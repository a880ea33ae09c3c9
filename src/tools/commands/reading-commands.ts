import path from "node:path";
import { firstUnreadable, type MayRead } from "../../sandbox/processes/named-paths.ts";
import type { Words } from "./command-words.ts";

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
  return (await firstUnreadable(words.slice(1), mayRead, prints)) !== undefined;
}
