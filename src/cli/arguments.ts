import { parseArgs } from "node:util";
import { DrydockError, messageOf } from "../protocol/errors.ts";

export const USAGE = `Usage:
  drydock run [options] [PROMPT]   Run the agent. A prompt of - is read from standard input.
  drydock diff [--chat ID]         Print the latest chat's draft, or that chat's, as a patch.
  drydock undo | redo              Revert the workspace's latest commit, or bring it back.
  drydock chats [--delete ID]      List the workspace's chats, or delete one.
  drydock storage [--clean]        Show what is stored, after freeing unused space with --clean.
  drydock doctor [--allow-secrets] Show how commands are confined here, after letting them see secret files.
  drydock login | logout NAME      Sign in to chatgpt, openrouter or an MCP server, or forget that sign-in.

Options:
  --cwd DIR            The workspace (default: the current folder).
  --model PROVIDER/ID  The model; with --base-url, its id on that server.
  --base-url URL       An OpenAI-compatible endpoint. Its key, if any, is in DRYDOCK_API_KEY.
  --context-window N   That endpoint's window in tokens, if it does not say (default: 128000).
  --profile NAME       The profile to run under.
  --tries N            Try the task N times, and review the best. --model may then list several: a,b.
  --yes                Give every approval. It overrides no gate and answers no question.
  --json               Print events, one JSON object a line.
  --continue           Use the latest chat. Without a prompt, resume its run.
  --chat ID            Likewise, for this chat.

Exit codes: 0 completed, 1 failed, 2 bad usage or configuration, 3 waiting for the user, 130 cancelled.
`;

const COMMANDS = ["run", "diff", "undo", "redo", "chats", "storage", "doctor", "login", "logout"] as const;
const MIN_WINDOW = 1024;
const OPTIONS = {
  cwd: { type: "string" },
  model: { type: "string" },
  "base-url": { type: "string" },
  "context-window": { type: "string" },
  profile: { type: "string" },
  tries: { type: "string" },
  yes: { type: "boolean", short: "y" },
  json: { type: "boolean" },
  continue: { type: "boolean" },
  chat: { type: "string" },
  delete: { type: "string" },
  clean: { type: "boolean" },
  "allow-secrets": { type: "boolean" },
  help: { type: "boolean", short: "h" },
  version: { type: "boolean" },
} as const;

/** The commands that an option applies to, where that is not just `run`. */
const COMMANDS_OF: Record<string, string[]> = {
  yes: ["run", "login"],
  chat: ["run", "diff"],
  delete: ["chats"],
  clean: ["storage"],
  "allow-secrets": ["doctor"],
};

export type Flags = ReturnType<typeof parse>["values"];

export interface Invocation {
  command: (typeof COMMANDS)[number] | "help" | "version";
  flags: Flags;
  prompt: string;
}

/** Throws `cli.usage`. */
export function parseInvocation(argv: string[]): Invocation {
  const { values: flags, positionals } = parse(withTextLast(argv));
  const [word, ...words] = positionals;
  const prompt = words.join(" ");
  if (flags.help || word === "help") return { command: "help", flags, prompt };
  if (flags.version) return { command: "version", flags, prompt };
  const command = COMMANDS.find((name) => name === word);
  if (!command) throw usage(word ? `There is no command "${word}".` : "Give a command.");
  for (const [name, value] of Object.entries(flags)) {
    if (value === "") throw usage(`--${name} needs a value.`);
    const applies = name === "cwd" || name === "json" || (COMMANDS_OF[name] ?? ["run"]).includes(command);
    if (!applies) throw usage(`--${name} does not apply to ${command}.`);
  }
  if (!["run", "login", "logout"].includes(command) && prompt) throw usage(`${command} takes no arguments.`);
  if (command === "run") checkRun(flags, prompt);
  return { command, flags, prompt };
}

function checkRun(flags: Flags, prompt: string): void {
  const window = flags["context-window"];
  if (flags.continue && flags.chat) throw usage("Give --continue or --chat, not both.");
  if (!prompt.trim() && !flags.continue && !flags.chat) throw usage("Give a prompt, or --continue to resume.");
  if (flags.tries && !/^\d+$/.test(flags.tries)) throw usage(`--tries is "${flags.tries}". Give a whole number.`);
  if (flags.tries && !prompt.trim()) throw usage("--tries needs a prompt.");
  if (flags["base-url"] && !flags.model) throw usage("--base-url needs --model, the model's id on that server.");
  if (window && !flags["base-url"]) throw usage("--context-window goes with --base-url.");
  if (window && !(/^\d{1,9}$/.test(window) && Number(window) >= MIN_WINDOW)) {
    throw usage(`--context-window is "${window}". Give a whole number of tokens, at least ${MIN_WINDOW}.`);
  }
}

/** A prompt may begin with a dash, as a list or front matter does. No option has a space before its `=`. */
function withTextLast(argv: string[]): string[] {
  const isText = (word: string) => /^-[^=]*\s/.test(word);
  if (argv.includes("--") || !argv.some(isText)) return argv;
  return [...argv.filter((word) => !isText(word)), "--", ...argv.filter(isText)];
}

/** The command that goes on with a chat. Neither the folder nor the endpoint is stored with it. */
export function continueCommand(chat: string, flags: Flags): string {
  const names = ["cwd", ...(flags["base-url"] ? (["base-url", "model", "context-window"] as const) : [])] as const;
  const given = names.flatMap((name) => (flags[name] ? [`--${name}`, quoted(flags[name])] : []));
  return ["drydock run --chat", chat, ...given].join(" ");
}

function quoted(word: string): string {
  if (/^[\w@+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word}"` : `'${word.replaceAll("'", "'\\''")}'`;
}

function parse(args: string[]) {
  try {
    return parseArgs({ args, options: OPTIONS, allowPositionals: true });
  } catch (error) {
    throw usage(messageOf(error));
  }
}

export function usage(message: string): DrydockError {
  return new DrydockError("cli.usage", `${message} See drydock --help.`);
}
