import { labelsOf } from "../protocol/quiz.ts";
import type { Answer, UserRequest } from "../protocol/requests.ts";
import { openTerminal, type Terminal } from "./terminal.ts";
import { say } from "./terminal-text.ts";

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

/** For any request but a review. Undefined if the user leaves, which keeps the request open. */
export async function askOnTerminal(
  terminal: Terminal,
  request: Exclude<UserRequest, { kind: "review" }>,
): Promise<Answer | undefined> {
  terminal.say(describeRequest(request));
  if (request.kind === "quiz") {
    const line = await terminal.ask("Your choice: ");
    return line === undefined ? undefined : { kind: "reply", values: [line] };
  }
  if (request.kind === "question") {
    const line = await terminal.ask(request.multiSelect ? "Numbers, or your own words: " : "Answer: ");
    if (line === undefined) return undefined;
    const picked = line.split(/[\s,]+/).flatMap((word) => request.options?.[Number(word) - 1] ?? [undefined]);
    const values = picked.filter((value) => value !== undefined);
    const chose = values.length === picked.length && (request.multiSelect || values.length === 1);
    return { kind: "reply", values: chose ? values : [line] };
  }
  for (const [index, { label }] of request.choices.entries()) if (index > 0) terminal.say(`  ${index + 1}. ${label}`);
  const line = await terminal.ask("y to accept, n to reject, or a reason to reject: ");
  if (line === undefined) return undefined;
  const choice = request.choices[Number(line) - 1]?.id;
  if (choice || /^y(es)?$/i.test(line)) return { kind: "accept", choice };
  return { kind: "reject", reason: /^no?$/i.test(line) ? undefined : line };
}

/** With no terminal to ask on, the answer is no. */
export async function confirmDownload(question: string): Promise<boolean> {
  if (process.stdin.isTTY) return /^y(es)?$/i.test((await (await openTerminal()).ask(`${question} [y/n] `)) ?? "");
  say(`${question} Pass --yes to allow it.`);
  return false;
}
