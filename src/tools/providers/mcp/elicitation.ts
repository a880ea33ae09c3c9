// A server may ask the user something in the middle of a call. The run then waits, as for any question, while the call
// stays open in memory. After the answer the tool runs again from the top, and finds its call here.

import type { CallToolResult, ElicitRequestParams, ElicitResult, Progress } from "@modelcontextprotocol/client";
import { validate } from "../../../platform/validate.ts";
import { type Ask, Suspended } from "../../../protocol/ask.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import { isRecord } from "../../../protocol/schema.ts";
import type { ToolContext } from "../../tool.ts";

/** After this long without an answer, the server is told that the call is cancelled. */
const ANSWER_WAIT_MS = 3_600_000;
const DECLINE = "Decline";
const LEAVE_EMPTY = "Leave it empty";
const FIRST_QUESTION = "elicit:1:0:1";

type Send = (options: { signal: AbortSignal; onProgress(progress: Progress): void }) => Promise<CallToolResult>;
type Value = NonNullable<ElicitResult["content"]>[string];

interface OpenCall {
  result: Promise<CallToolResult>;
  cancel: AbortController;
  timer?: NodeJS.Timeout;
  questions: { request: ElicitRequestParams; answer(result: ElicitResult): void }[];
  answered: number;
  /** Set while a tool is waiting on the call. */
  listener?: { wake(): void; onProgress(progress: Progress): void };
}

/** The calls that one server has not finished. */
export class OpenCalls {
  private readonly calls = new Map<string, OpenCall>();

  constructor(private readonly server: { readonly name: string; redact(text: string): string }) {}

  /** The protocol does not always say which call a question belongs to, so it goes to the latest that is running. */
  elicit(request: ElicitRequestParams): Promise<ElicitResult> {
    const call = [...this.calls.values()].findLast(({ listener }) => listener);
    return new Promise((answer) => {
      if (!call) return answer({ action: "cancel" });
      call.questions.push({ request, answer });
      call.listener?.wake();
    });
  }

  /** `timeoutMs` counts from the latest progress or answer. Throws `Suspended` while the user is asked. */
  async run(send: Send, timeoutMs: number, context: ToolContext): Promise<CallToolResult> {
    const key = `${context.chatId}/${context.callId}`;
    if (!this.calls.has(key) && context.recall(FIRST_QUESTION)) {
      throw new DrydockError(
        "mcp.died",
        "The call ended while the server waited for the user's answer: outcome unknown. Check before you repeat it.",
      );
    }
    const call = this.calls.get(key) ?? this.start(key, send);
    const expire = (ms: number) => {
      clearTimeout(call.timer);
      const fault = `The server was silent for ${ms / 1000} s, so the call was cancelled: outcome unknown.`;
      const error = new DrydockError("mcp.timeout", `${fault} Check before you repeat it.`);
      call.timer = setTimeout(() => this.end(key, error), ms).unref();
    };
    const stop = () => this.end(key, context.signal.reason);
    context.signal.addEventListener("abort", stop);
    try {
      for (;;) {
        expire(timeoutMs);
        const asked = Promise.withResolvers<void>();
        call.listener = {
          wake: asked.resolve,
          onProgress: ({ progress, total, message }) => {
            expire(timeoutMs);
            const line = `${total ? `${progress}/${total}` : progress}${message ? ` ${message}` : ""}\n`;
            context.output(this.server.redact(line));
          },
        };
        if (call.questions.length > 0) asked.resolve();
        const result = await Promise.race([call.result, asked.promise]);
        if (result) {
          this.calls.delete(key);
          clearTimeout(call.timer);
          return result;
        }
        expire(ANSWER_WAIT_MS);
        const [question] = call.questions;
        const ask: Ask = (name, request) => context.ask(`elicit:${call.answered + 1}:${name}`, request);
        question?.answer(await askUser(question.request, this.server, ask));
        call.questions.shift();
        call.answered++;
      }
    } catch (error) {
      if (!(error instanceof Suspended)) this.end(key, error);
      throw error;
    } finally {
      call.listener = undefined;
      context.signal.removeEventListener("abort", stop);
    }
  }

  private start(key: string, send: Send): OpenCall {
    const cancel = new AbortController();
    const result = send({ signal: cancel.signal, onProgress: (progress) => call.listener?.onProgress(progress) });
    const call: OpenCall = { result, cancel, questions: [], answered: 0 };
    this.calls.set(key, call);
    return call;
  }

  private end(key: string, reason: unknown): void {
    const call = this.calls.get(key);
    this.calls.delete(key);
    clearTimeout(call?.timer);
    call?.cancel.abort(reason);
    for (const { answer } of call?.questions ?? []) answer({ action: "cancel" });
  }
}

/** A form becomes one question for each of its fields. These are questions, not approvals, so `--yes` answers none. */
async function askUser(request: ElicitRequestParams, server: OpenCalls["server"], ask: Ask): Promise<ElicitResult> {
  const lead = `The MCP server ${server.name} asks: ${request.message}`;
  const put = async (key: string, text: string, options: string[], multiSelect?: boolean) => {
    const question = server.redact(`${lead}\n\n${text}`.trim());
    const answer = await ask(key, { kind: "question", question, options: [...options, DECLINE], multiSelect });
    return answer.kind === "reply" ? answer.values : undefined;
  };
  const { properties = {}, required = [] } = request.mode === "url" ? {} : request.requestedSchema;
  const fields = Object.entries<Record<string, unknown>>(properties);
  if (fields.length === 0) {
    const [text, yes] = request.mode === "url" ? [`If you trust it, open ${request.url}`, "Done"] : ["", "Accept"];
    const values = await put("0:1", text, [yes]);
    const isYes = /^(done|accept|y|yes|ok)$/i.test(values?.[0]?.trim() ?? "");
    return {
      action: isYes ? "accept" : values ? "decline" : "cancel",
      ...(isYes && request.mode !== "url" && { content: {} }),
    };
  }

  const content: Record<string, Value> = {};
  for (const [index, [name, field]] of fields.entries()) {
    const choices = choicesOf(field);
    const fallback = choices.size === 0 && field.default !== undefined ? [String(field.default)] : [];
    const options = [...choices.keys(), ...fallback, ...(required.includes(name) ? [] : [LEAVE_EMPTY])];
    const label = [field.title ?? name, field.description].filter(Boolean).join(": ");
    let complaint = "";
    for (let attempt = 1; ; attempt++) {
      const values = await put(`${index}:${attempt}`, complaint + label, options, field.type === "array");
      if (!values || values.includes(DECLINE)) return { action: values ? "decline" : "cancel" };
      if (values.includes(LEAVE_EMPTY) && !required.includes(name)) break;
      const value = typedValue(field, choices, values);
      const [problem] = validate(field, value);
      content[name] = value;
      if (!problem) break;
      delete content[name];
      complaint = `That does not fit: ${problem.message}. `;
    }
  }
  return { action: "accept", content };
}

/** The values that a field allows, by the label that the user sees. */
function choicesOf(field: Record<string, unknown>): Map<string, Value> {
  if (field.type === "boolean") return new Map(Object.entries({ Yes: true, No: false }));
  const schema = isRecord(field.items) ? field.items : field;
  const list = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
  const titled = list(schema.oneOf ?? schema.anyOf).filter(isRecord);
  return new Map([
    ...titled.map((choice) => [String(choice.title ?? choice.const), String(choice.const)] as const),
    ...list(schema.enum).map(
      (value, index) => [String(list(schema.enumNames)[index] ?? value), String(value)] as const,
    ),
  ]);
}

function typedValue({ type }: Record<string, unknown>, choices: Map<string, Value>, words: string[]): Value {
  const chosen = (word: string) =>
    choices.get(word) ?? [...choices].find(([label]) => label.toLowerCase() === word.trim().toLowerCase())?.[1] ?? word;
  if (type === "array") return words.map((word) => String(chosen(word)));
  const [word = ""] = words;
  const isNumber = (type === "number" || type === "integer") && word.trim() !== "" && Number.isFinite(Number(word));
  return isNumber ? Number(word) : chosen(word);
}
