import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import { logError } from "../platform/log.ts";
import { Suspended } from "../protocol/ask.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import type { CallResult, ToolCall } from "../protocol/events.ts";
import { oweGates } from "../publish/gates.ts";
import { roundFailure } from "../publish/publish.ts";
import { type CallHost, contextFor } from "./context.ts";
import { guarded } from "./guard.ts";
import { storeImage } from "./media/images.ts";
import { resultLimit, spill } from "./spill.ts";
import type { Tool, ToolEntry, ToolOutput } from "./tool.ts";
import { BUILT_IN } from "./toolbox.ts";

/** The results of one round share this much of the window, so that no round can overflow it by itself. */
const ROUND_SHARE = 0.4;
/** Enough for an error and its advice, however little of the round's share is left. */
const MIN_RESULT_BYTES = 600;

/** The calls of one reply. `results` is a live view of those that the journal has. */
export interface Round {
  calls: readonly ToolCall[];
  results: ReadonlyMap<string, CallResult>;
}

/** Whether a result stands in the way of committing or ending the run in the same round. */
export function blocksRound({ code, attention }: CallResult): boolean {
  return code !== undefined || attention === true;
}

/** Runs the calls of one round: in order, and concurrent neighbours together. Calls that have a result are skipped. */
export class RoundRunner {
  private readonly groups: ToolCall[][];
  /** For each group that has been started, its end. A failure is passed on to all later groups. */
  private readonly started: Promise<void>[] = [];

  constructor(
    private readonly round: Round,
    private readonly host: CallHost,
  ) {
    this.groups = groupsOf(round.calls, host);
  }

  /**
   * Resolves once this call and all before it have a result; without an id, once all calls have. It throws `Suspended`
   * if one of them waits for the user, and otherwise only on Stop.
   */
  async runThrough(id?: string): Promise<void> {
    const found = this.groups.findIndex((group) => group.some((call) => call.id === id));
    const last = found < 0 ? this.groups.length - 1 : found;
    for (const group of this.groups.slice(this.started.length, last + 1)) {
      this.started.push(Promise.resolve(this.started.at(-1)).then(() => this.runGroup(group)));
    }
    await this.started[last];
  }

  private async runGroup(group: ToolCall[]): Promise<void> {
    const { round, host } = this;
    const open = group.filter(({ id }) => !round.results.has(id));
    if (open.length === 0) return;
    host.signal.throwIfAborted();
    const earlier = [...round.results.values()];
    const used = earlier.reduce((sum, { text }) => sum + Buffer.byteLength(text), 0);
    const share = Math.floor((host.contextWindow * ROUND_SHARE * BYTES_PER_TOKEN - used) / open.length);
    const limit = Math.max(MIN_RESULT_BYTES, Math.min(resultLimit(host.contextWindow), share));
    const outcomes = await Promise.allSettled(open.map((call) => runCall(call, host, earlier, limit)));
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

async function runCall(call: ToolCall, host: CallHost, earlier: CallResult[], limit: number): Promise<void> {
  let output: ToolOutput;
  try {
    output = await execute(permit(call, host, earlier), call, host, earlier.some(blocksRound), limit);
  } catch (error) {
    if (error instanceof Suspended) throw error;
    if (!(error instanceof DrydockError)) logError(`Calling ${call.name}`, error);
    const code = error instanceof DrydockError ? error.code : `tool.${codeOf(error)?.toLowerCase() ?? "failed"}`;
    output = { code, text: messageOf(error) };
  }
  const { paths = [], ...rest } = output;
  host.emit({ type: "call.ended", id: call.id, result: await storeResult(rest, limit, host) });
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
  { tool, source }: ToolEntry,
  call: ToolCall,
  host: CallHost,
  roundFailed: boolean,
  resultChars: number,
): Promise<ToolOutput> {
  // An extension's or a server's tool may write to the workspace, out of Drydock's sight.
  const untracked = tool.effect === "host" && source !== BUILT_IN;
  host.emit({ type: "call.started", id: call.id, readOnly: tool.effect === "read", ...(untracked && { untracked }) });
  const options = { callId: call.id, roundFailed, resultChars };
  if (untracked) await oweGates(contextFor(host, options), { untracked });
  // The start is journaled before any effect, so that after a crash a call that may have acted is never run again.
  if (tool.effect === "host" || tool.effect === "control") await host.flush();
  return runWrapped(tool, call, host, options);
}

/** Runs a tool between rounds, under the profile's limits and the same wrappers as a model's call. */
export function callForHost(name: string, args: ToolCall["args"], host: CallHost, resultChars: number) {
  const entry = host.toolbox.get(host.toolbox.nameOf(name));
  if (!entry) throw new DrydockError("tool.unknown", `Left out, because this profile does not have ${name}.`);
  return runWrapped(entry.tool, { type: "call", id: "", name: entry.name, args }, host, { resultChars });
}

async function runWrapped(
  tool: Tool,
  call: ToolCall,
  host: CallHost,
  options: Parameters<typeof contextFor>[1],
): Promise<ToolOutput> {
  const runTool = async (args: ToolCall["args"]): Promise<ToolOutput> => {
    const { value, late } = await guarded({ stop: host.signal, timeoutMs: tool.timeoutMs }, (guard) =>
      tool.run(args, contextFor(host, { ...options, guard })),
    );
    return late && !value.code ? { ...value, code: late.code, text: `${value.text}\n${late.message}` } : value;
  };
  const wrapped = host.wrappers.reduceRight<typeof runTool>(
    (inner, wrap) => (args) => wrap({ ...call, args }, contextFor(host, options), inner),
    runTool,
  );
  return wrapped(call.args);
}

async function storeResult(
  { images = [], ...output }: ToolOutput,
  limit: number,
  { outputDir, redact }: CallHost,
): Promise<CallResult> {
  const stored = await Promise.allSettled(images.map((bytes) => storeImage(bytes, outputDir)));
  const refs = stored.flatMap((image) => (image.status === "fulfilled" ? [image.value] : []));
  const remarks = stored.flatMap((image) =>
    image.status === "rejected" ? [`An image is left out: ${messageOf(image.reason)}`] : [],
  );
  const text = await spill(redact([output.text, ...remarks].join("\n").toWellFormed()), limit, outputDir);
  return { ...output, text, ...(refs.length > 0 && { images: refs }) };
}
