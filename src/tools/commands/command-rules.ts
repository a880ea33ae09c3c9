import type { MayRead } from "../../sandbox/processes/named-paths.ts";
import type { Dialect } from "../../sandbox/processes/user-shell.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { commandParts, type Words } from "./command-words.ts";
import { GIT_MODES, onlyReads, readsUnseen } from "./reading-commands.ts";

/** The kind of approval whose value is a command prefix: words without spaces in them, joined by single spaces. */
export const COMMAND_RULE = "command";

const setOf = (names: string) => new Set(names.trim().split(/\s+/));

/** These run their arguments, change what later commands mean, destroy things or reach other machines. */
const NEVER = setOf(`
  sudo doas su runas env eval exec command builtin source . export set unset alias trap declare typeset hash enable
  xargs parallel time timeout nice nohup setsid stdbuf watch strace chroot find awk gawk sed start call wsl open
  rm rmdir del erase rd dd mv cp ln tee shred truncate chmod chown kill pkill killall taskkill mkfs format
  curl wget ssh scp rsync nc iex invoke-expression start-process remove-item cmd powershell pwsh osascript`);

/** An interpreter is only as narrow as the script or module that it is given. */
const INTERPRETER = /^(bash|sh|zsh|dash|ksh|fish|node|nodejs|tsx|ts-node|py|python[\d.]*|ruby|perl|php|lua)$/;

/** After these, the next words are a command of their own. */
const LAUNCHERS = [
  ...["npx", "bunx", "pnpx", "uvx"].map((program) => [program]),
  ...["npm", "pnpm", "yarn", "bundle"].map((program) => [program, "exec"]),
  ...["uv", "poetry", "pipenv", "pipx", "pdm"].map((program) => [program, "run"]),
];

/** After these, one more word says what is run: `npm run build`, `docker compose up`. */
const NEEDS_A_NAME = setOf("run run-script task compose pip mod tool workspace");

/** Subcommands that run anything, rewrite configuration, or destroy or publish work. */
const RISKY_SUBCOMMANDS = setOf(`
  exec x dlx eval shell config publish push reset clean rebase checkout restore bisect submodule rm delete destroy
  gc filter-branch update-ref read-tree credential difftool mergetool api auth`);

/** Programs whose subcommands have subcommands, as in `gh pr view`, and how many words then say what is done. */
const NESTED: [start: RegExp, words: number][] = [
  [/^(gh|glab|aws|wrangler|stripe) /, 3],
  [/^(az|gcloud) /, 4],
  [/^(docker|podman) (image|container|volume|network|system|builder|buildx|context)$/, 3],
  [
    /^(kubectl (rollout|auth|get|describe)|(terraform|tofu) state|helm repo|(npm|pnpm|yarn|pip|uv) (cache|store|pkg))$/,
    3,
  ],
];

/** Among a command's first words, these say that it destroys or publishes something: `docker compose down`. */
const DESTRUCTIVE_VERBS = setOf(`
  rm rb rmi del delete remove drop clear prune purge destroy down reset wipe flush unpublish publish deploy push`);
const VERB_WORDS = 5;
/** These override a refusal, destroy, write where they are told to, or run a program that they are given. */
const RISKY_OPTION =
  /^--(force|hard|delete|prune|purge|amend|ou|exec|upl|receive-pack|ext-d|open-files|no-index|discard|script-shell|eval)|^-(exec|toolexec|vettool)\b/;
const RISKY_GIT_OPTION = /^-[a-zA-Z]*[fDO]|^\+/;
/** Git takes any unambiguous start of a long option. */
const ABBREVIATED_GIT_OPTION = /^--(f|fo|for|forc|am|ame|amen|di|dis|disc|op|ope|open|no-ind?e?)$/;

/** Programs without subcommands that do one job, whatever their arguments. */
const SINGLE_PURPOSE = setOf(`
  pytest unittest mypy pyright black flake8 pylint tsc eslint prettier jest vitest mocha rspec rubocop phpunit ctest
  ls pwd echo head tail wc grep`);

/** Safe to store joined by spaces, and to show on a button. */
const NAME = /^[\w@.][\w@./:-]*$/;

export type Verdict = { kind: "allowed" } | { kind: "ask"; offer: string[] };

/**
 * Whether the user's rules allow a command. If not, `offer` holds the prefixes that would, or none if any is too broad.
 * A rule covers a command only if it says as much as the prefix that this command would be offered. So one that came
 * from `git stash list` never covers `git stash clear`, even where an earlier version stored it as `git stash`.
 */
export async function judgeCommand(
  command: string,
  dialect: Dialect,
  approvals: Approvals,
  mayRead: MayRead = async () => true,
): Promise<Verdict> {
  const parts = await commandParts(command, dialect);
  if (!parts) return { kind: "ask", offer: [] };
  const rules = (await approvals.list()).filter(({ kind }) => kind === COMMAND_RULE);
  const allowed = rules.map(({ value }) => value.split(" "));
  const offer = new Set<string>();
  for (const words of parts) {
    const prefix = narrowPrefix(words);
    if (!prefix || (await readsUnseen(words, mayRead))) return { kind: "ask", offer: [] };
    const enough = words[0] === "git" && onlyReads(words) ? 2 : prefix.length;
    if (!allowed.some((rule) => rule.length >= enough && startsWith(words, rule))) offer.add(prefix.join(" "));
  }
  return offer.size === 0 ? { kind: "allowed" } : { kind: "ask", offer: [...offer] };
}

function startsWith(words: Words, prefix: string[]): boolean {
  return prefix.every((word, index) => words[index] === word);
}

/** The shortest prefix that still says what the command does. */
function narrowPrefix(words: Words): string[] | undefined {
  const [first, second, third] = words;
  if (!isName(first)) return undefined;
  const program = (first.split("/").at(-1) ?? "").toLowerCase().replace(/\.(exe|cmd|bat)$/, "");
  if (NEVER.has(program)) return undefined;
  if (SINGLE_PURPOSE.has(program)) return [first];

  const lead = (length: number) => words.slice(0, length).filter((word) => word !== undefined);
  const launching = (length: number) => {
    const rest = narrowPrefix(words.slice(length));
    return rest && [...lead(length), ...rest];
  };
  const launcher = LAUNCHERS.find((candidate) => startsWith([program, second], candidate));
  if (launcher) return launching(launcher.length);
  if (INTERPRETER.test(program)) {
    if (second === "-m") return launching(2);
    return isName(second) || second === "--test" ? lead(2) : undefined;
  }
  if (!isName(second)) return second === undefined && /^\.\/.*\.\w+$/.test(first) ? [first] : undefined;
  if (RISKY_SUBCOMMANDS.has(second) || runsAnything(second)) return undefined;
  if (looksDestructive(program, words)) return undefined;
  if (program === "git" && GIT_MODES.has(second)) {
    // `git branch` lists, and `git branch x` does not, so a name after it says nothing about the rest.
    if (GIT_MODES.get(second) === "verbs" && isName(third)) return lead(3);
    return onlyReads(["git", ...words.slice(1)]) ? lead(2) : undefined;
  }
  const nested = NESTED.find(([start]) => start.test(`${program} ${second}`))?.[1];
  if (nested) return lead(nested).filter(isName).length === nested ? lead(nested) : undefined;
  if (!NEEDS_A_NAME.has(second)) return lead(2);
  const container = program === "docker" || program === "podman";
  if (container && (second === "run" || third === "run")) return undefined;
  return isName(third) && !RISKY_SUBCOMMANDS.has(third) && !runsAnything(third) ? lead(3) : undefined;
}

function looksDestructive(program: string, words: Words): boolean {
  const end = words.indexOf("--");
  const own = words.slice(1, end < 0 ? undefined : end).filter((word) => word !== undefined);
  if (own.some((word) => RISKY_OPTION.test(word))) return true;
  const verbs = own.slice(0, VERB_WORDS);
  if (program !== "git") {
    // After `test` come the names of tests, and after `run` the name of a script, which is part of the prefix.
    return !["test", "run"].includes(own[0] ?? "") && verbs.some((word) => DESTRUCTIVE_VERBS.has(word));
  }
  if (own.some((word) => RISKY_GIT_OPTION.test(word) || ABBREVIATED_GIT_OPTION.test(word))) return true;
  const verb = GIT_MODES.has(own[0] ?? "") ? own[1] : undefined;
  return verb !== undefined && verb !== "push" && (DESTRUCTIVE_VERBS.has(verb) || verb === "expire");
}

/** Catches wrappers that no list names, such as `yarn node` or `xvfb-run bash`. */
function runsAnything(word: string): boolean {
  return INTERPRETER.test(word) || ["sudo", "env", "npx"].includes(word);
}

function isName(word: string | undefined): word is string {
  return word !== undefined && NAME.test(word);
}
