import { Suspended } from "../protocol/ask.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import type { CallResult, ToolCall } from "../protocol/events.ts";
import { roundFailure } from "../publish/publish.ts";
import { type CallHost, contextFor } from "./context.ts";
import { guarded } from "./guard.ts";
import { storeImage } from "./media/images.ts";
import { CHARS_PER_TOKEN, resultLimit, spill } from "./spill.ts";
import type { ToolOutput } from "./tool.ts";
import type { ToolEntry } from "./toolbox.ts";

/** The results of one round share this much of the window, so that no round can overflow it by itself. */
const ROUND_SHARE = 0.4;
/** Enough for an error and its advice, however little of the round's share is left. */
const MIN_RESULT_CHARS = 600;

/** The calls of one reply. `results` is a live view of those that the journal has. */
export interface Round {
  calls: readonly ToolCall[];
  results: ReadonlyMap<string, CallResult>;
}

/** Whether a result stands in the way of committing or ending the run in the same round. */
export function blocksRound({ code, attention }: CallResult): boolean {
  return code !== undefined || attention === true;
}

/**
 * Gives a result to each call that has none: in order, concurrent neighbours together. It needs no model, so it also
 * takes up a round that was waiting for the user. Throws `Suspended` if a call is waiting now.
 */
export async function settle(round: Round, host: CallHost): Promise<void> {
  for (const group of groupsOf(round.calls, host)) {
    const open = group.filter(({ id }) => !round.results.has(id));
    if (open.length === 0) continue;
    host.signal.throwIfAborted();
    const earlier = [...round.results.values()];
    const used = earlier.reduce((sum, { text }) => sum + text.length, 0);
    const share = Math.floor((host.contextWindow * ROUND_SHARE * CHARS_PER_TOKEN - used) / open.length);
    const limit = Math.max(MIN_RESULT_CHARS, Math.min(resultLimit(host.contextWindow), share));
    const outcomes = await Promise.allSettled(open.map((call) => settleCall(call, host, earlier, limit)));
    for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
  }
}

function groupsOf(calls: readonly ToolCall[], { toolbox }: CallHost): ToolCall[][] {
  const concurrent = (call: ToolCall | undefined) => call && toolbox.get(call.name)?.tool.concurrent;
  const groups: ToolCall[][] = [];
  for (const [index, call] of calls.entries()) {
    if (concurrent(call) && concurrent(calls[index - 1])) groups.at(-1)?.push(call);
    else groups.push([call]);
  }
  return groups;
}

async function settleCall(call: ToolCall, host: CallHost, earlier: CallResult[], limit: number): Promise<void> {
  let output: ToolOutput;
  try {
    output = await execute(permit(call, host, earlier), call, host, earlier.some(blocksRound), limit);
  } catch (error) {
    if (error instanceof Suspended) throw error;
    const code = error instanceof DrydockError ? error.code : `tool.${codeOf(error)?.toLowerCase() ?? "failed"}`;
    output = { code, text: messageOf(error) };
  }
  const { paths = [], ...rest } = output;
  host.emit({ type: "call.ended", id: call.id, result: await shape(rest, limit, host.outputDir) });
  if (paths.length > 0) await host.touched(paths);
}

function permit(call: ToolCall, { toolbox }: CallHost, earlier: CallResult[]): ToolEntry {
  if (earlier.some(({ end, handoff }) => end || handoff)) {
    throw new DrydockError("round.ended", "Not run, because an earlier call of this round ended the work.");
  }
  if (call.fault) throw new DrydockError(call.fault.code, call.fault.message);
  const entry = toolbox.get(call.name);
  if (!entry) throw new DrydockError("tool.unknown", `The tool ${call.name} is no longer available. Use another.`);
  if (entry.tool.effect === "control" && earlier.some(blocksRound)) throw roundFailure();
  return entry;
}

async function execute(
  { tool }: ToolEntry,
  call: ToolCall,
  host: CallHost,
  roundFailed: boolean,
  resultChars: number,
): Promise<ToolOutput> {
  host.emit({ type: "call.started", id: call.id, readOnly: tool.effect === "read" });
  // Intent before effect: after a crash, a call that may have acted is known to have started.
  if (tool.effect === "host" || tool.effect === "control") await host.flush();
  const { value, late } = await guarded({ stop: host.signal, timeoutMs: tool.timeoutMs }, (guard) =>
    tool.run(call.args, contextFor(host, { callId: call.id, guard, roundFailed, resultChars })),
  );
  return late && !value.code ? { ...value, code: late.code, text: `${value.text}\n${late.message}` } : value;
}

async function shape({ images = [], ...output }: ToolOutput, limit: number, outputDir: string): Promise<CallResult> {
  const stored = await Promise.allSettled(images.map((bytes) => storeImage(bytes, outputDir)));
  const refs = stored.flatMap((image) => (image.status === "fulfilled" ? [image.value] : []));
  const remarks = stored.flatMap((image) =>
    image.status === "rejected" ? [`An image is left out: ${messageOf(image.reason)}`] : [],
  );
  const text = await spill([output.text, ...remarks].join("\n").toWellFormed(), limit, outputDir);
  return { ...output, text, ...(refs.length > 0 && { images: refs }) };
}
