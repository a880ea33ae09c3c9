import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { styleText } from "node:util";
import { plain, say } from "./terminal-text.ts";

/** How long the terminal must be silent for its buffer to count as empty. */
const TYPED_AHEAD_MS = 50;
const TAB_COLUMNS = 8;

export interface Line {
  text: string;
  style?: "bold" | "green" | "red" | "cyan" | "yellow";
}

/** The user at a terminal. */
export interface Terminal {
  say(text: string): void;
  /** Shows the lines, a screen at a time. False if the user left, as for `ask`. */
  page(lines: Line[]): Promise<boolean>;
  /** A line that is not empty. Undefined if the user leaves with Ctrl-C or Ctrl-D. */
  ask(prompt: string): Promise<string | undefined>;
}

/** `stop` ends a question as Ctrl-C does. */
export async function openTerminal(stop?: AbortSignal): Promise<Terminal> {
  await discardTypedAhead();
  return {
    say,
    page: (lines) => page(lines, stop),
    async ask(prompt) {
      for (;;) {
        const line = await readLine(prompt, stop);
        if (line !== "") return line;
      }
    },
  };
}

async function page(lines: Line[], stop: AbortSignal | undefined): Promise<boolean> {
  const { stderr } = process;
  // A terminal that reports no size gets everything at once.
  const screen = () => (stderr.rows > 2 ? stderr.rows - 1 : Number.POSITIVE_INFINITY);
  let room = screen();
  for (const [index, { text, style }] of lines.entries()) {
    const shown = plain(text);
    const rows = Math.ceil(shown.replaceAll("\t", " ".repeat(TAB_COLUMNS)).length / (stderr.columns || 80)) || 1;
    if (rows > room && index > 0) {
      const key = await readLine(`${index} of ${lines.length} lines. Enter for more, a for all, q to skip: `, stop);
      if (key === undefined) return false;
      stderr.write("\x1b[A\x1b[2K");
      if (/^q/i.test(key)) break;
      room = /^a/i.test(key) ? Number.POSITIVE_INFINITY : screen();
    }
    stderr.write(`${style && stderr.hasColors() ? styleText(style, shown, { validateStream: false }) : shown}\n`);
    room -= rows;
  }
  return true;
}

/** Keys that were pressed while the agent worked must not answer a request that the user has not seen. */
async function discardTypedAhead(): Promise<void> {
  const { stdin } = process;
  let pending = true;
  const discard = () => {
    pending = true;
  };
  // In raw mode the terminal also hands over a line that has no Enter yet.
  stdin.setRawMode(true).on("data", discard).resume();
  while (pending) {
    pending = false;
    await sleep(TYPED_AHEAD_MS);
  }
  stdin.off("data", discard).pause().setRawMode(false);
}

async function readLine(prompt: string, signal?: AbortSignal): Promise<string | undefined> {
  const terminal = createInterface({ input: process.stdin, output: process.stderr, signal });
  const closed = new Promise<undefined>((resolve) => terminal.once("close", () => resolve(undefined)));
  terminal.once("SIGINT", () => terminal.close());
  try {
    return (await Promise.race([terminal.question(plain(prompt)).catch(() => undefined), closed]))?.trim();
  } finally {
    terminal.close();
  }
}
