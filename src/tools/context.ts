import type { LiveUpdate, ToolCall } from "../protocol/events.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { Guard } from "./guard.ts";
import { storeImage } from "./media/images.ts";
import { resultLimit } from "./spill.ts";
import type { ToolContext, ToolOutput } from "./tool.ts";
import type { Toolbox } from "./toolbox.ts";

export type Requests = Pick<ToolContext, "ask" | "recall">;

/** Wraps every call of an agent. It may refuse the call by throwing, change its arguments, or add to its output. */
export type CallWrapper = (
  call: ToolCall,
  context: ToolContext,
  run: (args: ToolCall["args"]) => Promise<ToolOutput>,
) => Promise<ToolOutput>;

/** What the calls of one agent run against. */
export interface CallHost
  extends Pick<ToolContext, "chatId" | "draft" | "library" | "run" | "editor" | "signal" | "contextWindow" | "emit"> {
  toolbox: Toolbox;
  /** The folder behind `@output/`. */
  outputDir: string;
  wrappers: CallWrapper[];
  checks(): CheckSet;
  /** The way to the user for one call, or for the host between rounds. */
  requests(callId?: string): Requests;
  live(update: LiveUpdate): void;
  /** Removes Drydock's keys from a text. */
  redact(text: string): string;
  /** Writes the journal's waiting lines. */
  flush(): Promise<void>;
  /** A call read or wrote these paths, which may bring rules into play. */
  touched(paths: string[]): Promise<void>;
}

/** The context of a call or, without one, of what the host does between rounds. */
export function contextFor(
  host: CallHost,
  call: { callId?: string; guard?: Guard; roundFailed?: boolean; resultChars?: number } = {},
): ToolContext {
  const { chatId, draft, library, run, editor, contextWindow, toolbox, emit } = host;
  const { callId, guard, roundFailed = false, resultChars = resultLimit(contextWindow) } = call;
  const { ask, recall } = host.requests(callId);
  return {
    ...{ chatId, draft, library, run, editor, contextWindow, toolbox, emit, recall, roundFailed, resultChars },
    callId: callId ?? "",
    signal: guard?.signal ?? host.signal,
    shield: guard?.shield ?? ((work) => work),
    nameOf: (name) => toolbox.nameOf(name),
    storeImage: (bytes) => storeImage(bytes, host.outputDir),
    ask: (key, request) => (guard ? guard.untimed(ask(key, request)) : ask(key, request)),
    output: (text) => callId && host.live({ type: "live.output", call: callId, text }),
    get checks() {
      return host.checks();
    },
  };
}
