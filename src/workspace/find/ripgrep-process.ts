import { spawn } from "node:child_process";
import { once } from "node:events";
import { logged } from "../../platform/log.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";

/** One line of ripgrep's output. */
export interface RawLine {
  file: string;
  line: number;
  match: boolean;
  /** Of the first match, in bytes from 0. */
  column: number;
  bytes: Buffer;
}

/** A user's configuration or global ignore file must not change what the model finds. */
const COMMON = [
  "--no-config",
  "--no-messages",
  "--color=never",
  "--null",
  "--line-number",
  "--column",
  "--with-filename",
  "--no-heading",
  "--no-context-separator",
  "--crlf",
];

/**
 * Yields ripgrep's output in batches. Leaving the loop, or an abort, ends the process. Throws `search.bad_pattern`
 * or `search.failed`.
 */
export async function* runRipgrep(
  program: string,
  args: string[],
  { cwd, input, signal, onUnreadable }: { cwd?: string; input?: string; signal: AbortSignal; onUnreadable?(): void },
): AsyncGenerator<RawLine[]> {
  if (signal.aborted) return;
  const child = spawn(program, [...COMMON, ...args], { cwd, windowsHide: true });
  const closed = once(child, "close").catch(
    (cause) =>
      new DrydockError("search.failed", `ripgrep could not be started: ${messageOf(cause)}. Reinstall it.`, { cause }),
  );
  const stop = () => child.kill();
  signal.addEventListener("abort", stop);
  try {
    let complaint = "";
    child.stderr.setEncoding("utf8").on("data", (text) => {
      complaint += text;
    });
    // It closes its input early if it rejects the pattern.
    child.stdin.on("error", logged("Writing to ripgrep")).end(input);
    let waiting: Buffer[] = [];
    for await (const chunk of child.stdout as AsyncIterable<Buffer>) {
      const end = chunk.lastIndexOf("\n") + 1;
      if (end > 0) yield parse(Buffer.concat([...waiting, chunk.subarray(0, end)]));
      if (end > 0) waiting = [];
      waiting.push(chunk.subarray(end));
    }
    const outcome = await closed;
    if (outcome instanceof DrydockError) throw outcome;
    if (!signal.aborted) refuseFailure(outcome[0] ?? outcome[1], complaint.trim());
    if (outcome[0] === 2) onUnreadable?.();
  } finally {
    signal.removeEventListener("abort", stop);
    stop();
  }
}

/** Ripgrep exits with 0 after a match and 1 after none. It exits with 2, but silently, if some file could not be read. */
function refuseFailure(status: number | string, complaint: string): void {
  if (status === 0 || ((status === 1 || status === 2) && !complaint)) return;
  if (status === 2 && /regex|pattern|the literal/i.test(complaint)) throw badPattern(complaint);
  const ending = typeof status === "number" ? `exited with code ${status}` : `was ended by ${status}`;
  throw new DrydockError(
    "search.failed",
    `The search failed, so there may be matches: ripgrep ${ending}${complaint && ` (${complaint.split("\n", 1)[0]})`}. If that happens again, ripgrep needs reinstalling.`,
  );
}

/** Anything not shaped like a hit, such as a remark on a binary file, is left out. */
function parse(output: Buffer): RawLine[] {
  const lines: RawLine[] = [];
  for (const found of output.toString("latin1").matchAll(/(?<=^|\n)([^\0\n]+)\0(\d+)(?::(\d+):|-)([^\n]*)\n/g)) {
    const [, file = "", line, column, text = ""] = found;
    lines.push({
      file: Buffer.from(file, "latin1").toString(),
      line: Number(line),
      match: column !== undefined,
      column: Number(column ?? 1) - 1,
      bytes: Buffer.from(text.endsWith("\r") ? text.slice(0, -1) : text, "latin1"),
    });
  }
  return lines;
}

function badPattern(complaint: string): DrydockError {
  const reason = /^error: (.*)$/m.exec(complaint)?.[1] ?? complaint.trim().split("\n", 1)[0]?.replace(/^rg: /, "");
  return new DrydockError(
    "search.bad_pattern",
    `The query is not a valid regular expression: ${reason}. Correct it, or search for it as plain text.`,
  );
}
