import { createInterface } from "node:readline/promises";
import { setTimeout as sleep } from "node:timers/promises";
import { labelsOf } from "../protocol/quiz.ts";
import type { Answer, UserRequest } from "../protocol/requests.ts";
import type { Draft } from "../workspace/draft.ts";
import { formatHunks } from "../workspace/text/hunks.ts";
import { say } from "./terminal-text.ts";

/** How long the terminal must be silent for its buffer to count as empty. */
const TYPED_AHEAD_MS = 50;

/** What `--yes` says. It answers no question, overrides no gate, and accepts no change to a gate's entry. */
export function answerYes(request: UserRequest): Answer | undefined {
  if (request.kind === "review") return request.changedGates ? undefined : { kind: "accept" };
  return request.kind === "approval" && request.topic !== "gate" ? { kind: "accept" } : undefined;
}

export function describeRequest(request: UserRequest): string {
  if (request.kind === "approval")
    return [request.title, `  ${request.subject}`, request.log, request.note].filter(Boolean).join("\n");
  if (request.kind === "review") {
    const files = request.files.map(({ path, kind, added, removed }) => `  ${kind} ${path} +${added} -${removed}`);
    return [
      `Review: ${request.message}`,
      ...files,
      ...(request.changedGates ? [`It changes the gate ${request.changedGates.join(", ")}.`] : []),
      ...(request.command ? [describeRequest(request.command)] : []),
    ].join("\n");
  }
  const { question, options = [] } = request;
  const labels = request.kind === "quiz" ? labelsOf(options) : [];
  return [question, ...options.map((option, index) => `  ${labels[index] ?? index + 1}. ${option}`)].join("\n");
}

/** Undefined if the user leaves with Ctrl-C or Ctrl-D, or on `stop`, which keeps the request open. */
export async function askOnTerminal(
  request: UserRequest,
  draft: Draft,
  stop: AbortSignal,
): Promise<Answer | undefined> {
  await discardTypedAhead();
  if (request.kind === "review") {
    for (const { path } of request.files) say(`--- ${path}\n${formatHunks(await draft.hunks(path))}`);
  }
  say(describeRequest(request));
  if (request.kind === "quiz") {
    const line = await readLine("Your choice: ", stop);
    return line === undefined ? undefined : { kind: "reply", values: [line] };
  }
  if (request.kind === "question") {
    const line = await readLine(request.multiSelect ? "Numbers, or your own words: " : "Answer: ", stop);
    if (line === undefined) return undefined;
    const picked = line.split(/[\s,]+/).flatMap((word) => request.options?.[Number(word) - 1] ?? [undefined]);
    const values = picked.filter((value) => value !== undefined);
    const chose = values.length === picked.length && (request.multiSelect || values.length === 1);
    return { kind: "reply", values: chose ? values : [line] };
  }
  const choices = (request.kind === "review" ? request.command : request)?.choices ?? [];
  for (const [index, { label }] of choices.entries()) if (index > 0) say(`  ${index + 1}. ${label}`);
  const hasCommand = request.kind === "review" && request.command !== undefined;
  const prompt = hasCommand
    ? "y to commit and run, w to run without the draft, n to skip the command, or a reason to skip it: "
    : "y to accept, n to reject, or a reason to reject: ";
  const line = await readLine(prompt, stop);
  if (line === undefined) return undefined;
  if (hasCommand && /^w$/i.test(line)) return { kind: "accept", withoutCommit: true };
  const choice = choices[Number(line) - 1]?.id;
  if (choice || /^y(es)?$/i.test(line)) return { kind: "accept", choice };
  return { kind: "reject", reason: /^no?$/i.test(line) ? undefined : line };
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
    for (;;) {
      const line = await Promise.race([terminal.question(prompt).catch(() => undefined), closed]);
      if (line?.trim() !== "") return line?.trim();
    }
  } finally {
    terminal.close();
  }
}

/** With no terminal to ask on, the answer is no. */
export async function confirmDownload(question: string): Promise<boolean> {
  if (process.stdin.isTTY) {
    await discardTypedAhead();
    return /^y(es)?$/i.test((await readLine(`${question} [y/n] `)) ?? "");
  }
  say(`${question} Pass --yes to allow it.`);
  return false;
}
