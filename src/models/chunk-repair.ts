import { isRecord, parseJson } from "../protocol/schema.ts";
import { field, records, textOf } from "./json.ts";

/** Other servers' words for OpenAI's finish reasons. pi takes any word that it does not know for an error. */
const FINISH_REASONS = new Map([
  ...["eos", "eos_token", "end_turn", "stop_sequence", "complete"].map((word) => [word, "stop"] as const),
  ...["max_tokens", "max_output_tokens", "model_length"].map((word) => [word, "length"] as const),
  ...["tool_call", "tool_use"].map((word) => [word, "tool_calls"] as const),
]);

interface Call {
  position: number;
  index: unknown;
  id?: string;
  name?: string;
  text: string;
}

/**
 * Rewrites the Chat Completions chunks of one reply, in place, for their reader. Fragments that share an
 * index or an id are joined, so servers that repeat or omit either would have their calls run together or torn apart.
 */
export class ChunkRepair {
  private readonly calls: Call[] = [];
  private repeatsNames = false;

  repair(chunk: unknown): void {
    const [choice] = records(field(chunk, "choices"));
    if (!choice) return;
    const reason = textOf(choice.finish_reason)?.toLowerCase();
    if (reason) choice.finish_reason = FINISH_REASONS.get(reason) ?? reason;
    const { delta } = choice;
    if (!isRecord(delta)) return;
    if (Array.isArray(delta.content)) {
      delta.content = records(delta.content)
        .map((part) => textOf(part.text) ?? "")
        .join("");
    }
    const fragments = delta.tool_calls ?? (isRecord(delta.function_call) ? { function: delta.function_call } : []);
    delta.tool_calls = records([fragments].flat()).filter((fragment) => this.place(fragment));
  }

  /** Gives the fragment the index of the call that it belongs to. False if it is padding. */
  private place(fragment: Record<string, unknown>): boolean {
    const body = isRecord(fragment.function) ? fragment.function : {};
    const id = typeof fragment.id === "number" ? String(fragment.id) : textOf(fragment.id);
    const name = textOf(body.name) ?? textOf(field(fragment, "custom", "name"));
    const given = body.arguments ?? "";
    const text = typeof given === "string" ? given : JSON.stringify(given);
    if (!id && !name && !text && !fragment.custom) return false;
    const index = fragment.index ?? undefined;

    let call = this.continued({ index, id, name, text });
    if (!call) {
      call = { position: this.calls.length, index, text: "" };
      this.calls.push(call);
    }
    // A repeated id is withheld; the call gets a fresh one when the reply ends.
    fragment.id = call.id === undefined && !this.calls.some((other) => other.id === id) ? id : undefined;
    fragment.index = call.position;
    body.arguments = text;
    call.id ??= id;
    call.name ??= name;
    call.text += text;
    return true;
  }

  private continued({ index, id, name, text }: Omit<Call, "position">): Call | undefined {
    const candidates = this.calls.filter((call) => index === undefined || call.index === index);
    const call = candidates.findLast((other) => id !== undefined && other.id === id) ?? candidates.at(-1);
    // Without a name a fragment cannot begin a call, unless its id announces one.
    if (!call) return name || id ? undefined : this.calls.at(-1);
    if (!name || !call.name) return call;
    if (name !== call.name || (id && call.id && id !== call.id)) return undefined;
    // The same name again: either every fragment repeats it, or the last call is whole and another begins.
    const whole = /[}"]\s*$/.test(call.text) && parseJson(call.text) !== undefined;
    const mayBeTrailer = text.trim() === "" && id !== undefined && this.repeatsNames;
    if (whole && !mayBeTrailer) return undefined;
    this.repeatsNames = true;
    return call;
  }
}

/** For a reader that is not Drydock's: the same response, with each chunk of its event stream repaired. */
export function withRepairedChunks(response: Response): Response {
  if (!response.ok || !response.body) return response;
  const chunks = new ChunkRepair();
  const repairLine = (line: string) => {
    const chunk = line.startsWith("data:") ? parseJson(line.slice("data:".length)) : undefined;
    if (!isRecord(chunk)) return line;
    chunks.repair(chunk);
    return `data: ${JSON.stringify(chunk)}`;
  };
  let rest = "";
  const lines = new TransformStream<string, string>({
    transform(text, output) {
      const complete = (rest + text).split("\n");
      rest = complete.pop() ?? "";
      for (const line of complete) output.enqueue(`${repairLine(line)}\n`);
    },
    flush: (output) => output.enqueue(repairLine(rest)),
  });
  const body = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(lines);
  return new Response(body.pipeThrough(new TextEncoderStream()), response);
}
