import type { Dialect } from "../../sandbox/processes/user-shell.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { commandParts, type Words } from "./command-parts.ts";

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
  exec x dlx eval shell config publish push reset clean rebase checkout restore bisect submodule rm delete destroy`);

/** Programs without subcommands that do one job, whatever their arguments. */
const SINGLE_PURPOSE = setOf(`
  pytest unittest mypy pyright black flake8 pylint tsc eslint prettier jest vitest mocha rspec rubocop phpunit ctest
  ls pwd echo head tail wc grep`);

/** Safe to store joined by spaces, and to show on a button. */
const NAME = /^[\w@.][\w@./:-]*$/;

export type Verdict = { kind: "allowed" } | { kind: "ask"; offer: string[] };

/** Whether the user's rules allow a command. If not, `offer` holds the prefixes that would, or none if any is too broad. */
export async function judgeCommand(command: string, dialect: Dialect, approvals: Approvals): Promise<Verdict> {
  const parts = await commandParts(command, dialect);
  if (!parts) return { kind: "ask", offer: [] };
  const rules = (await approvals.list()).filter(({ kind }) => kind === COMMAND_RULE);
  const prefixes = rules.map(({ value }) => value.split(" "));
  const open = parts.filter((words) => !prefixes.some((prefix) => startsWith(words, prefix)));
  if (open.length === 0) return { kind: "allowed" };
  const offer = open.map((words) => narrowPrefix(words)?.join(" "));
  return { kind: "ask", offer: offer.every((prefix) => prefix !== undefined) ? [...new Set(offer)] : [] };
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
  if (!NEEDS_A_NAME.has(second)) return lead(2);
  const container = program === "docker" || program === "podman";
  if (container && (second === "run" || third === "run")) return undefined;
  return isName(third) && !RISKY_SUBCOMMANDS.has(third) && !runsAnything(third) ? lead(3) : undefined;
}

/** Catches wrappers that no list names, such as `yarn node` or `xvfb-run bash`. */
function runsAnything(word: string): boolean {
  return INTERPRETER.test(word) || ["sudo", "env", "npx"].includes(word);
}

function isName(word: string | undefined): word is string {
  return word !== undefined && NAME.test(word);
}
