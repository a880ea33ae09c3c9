import type { EventBody, LiveUpdate } from "../protocol/events.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { Draft } from "../workspace/draft.ts";
import type { EditorServices } from "./editor-services.ts";
import type { Guard } from "./guard.ts";
import { resultLimit } from "./spill.ts";
import type { RunFacts, ToolContext } from "./tool.ts";
import type { Toolbox } from "./toolbox.ts";

export type Requests = Pick<ToolContext, "ask" | "recall">;

/** What the calls of one agent run against. */
export interface CallHost {
  chatId: string;
  draft: Draft;
  toolbox: Toolbox;
  run: RunFacts;
  editor?: EditorServices;
  /** Stop. */
  signal: AbortSignal;
  contextWindow: number;
  /** The folder behind `@output/`. */
  outputDir: string;
  checks(): CheckSet;
  /** The way to the user for one call, or for the host between rounds. */
  requests(callId?: string): Requests;
  emit(event: EventBody): void;
  live(update: LiveUpdate): void;
  flush(): Promise<void>;
  /** A call read or wrote these paths. */
  touched(paths: string[]): Promise<void>;
}

/** The context of a call or, without one, of what the host does between rounds. */
export function contextFor(
  host: CallHost,
  call: { callId?: string; guard?: Guard; roundFailed?: boolean; resultChars?: number } = {},
): ToolContext {
  const { callId, guard, roundFailed = false, resultChars = resultLimit(host.contextWindow) } = call;
  const { ask, recall } = host.requests(callId);
  return {
    callId: callId ?? "",
    chatId: host.chatId,
    draft: host.draft,
    signal: guard?.signal ?? host.signal,
    shield: guard?.shield ?? ((work) => work),
    contextWindow: host.contextWindow,
    resultChars,
    toolbox: host.toolbox,
    nameOf: (name) => host.toolbox.nameOf(name),
    ask: (key, request) => (guard ? guard.untimed(ask(key, request)) : ask(key, request)),
    recall,
    emit: (event) => host.emit(event),
    output: (text) => callId && host.live({ type: "live.output", call: callId, text }),
    get checks() {
      return host.checks();
    },
    roundFailed,
    run: host.run,
    editor: host.editor,
  };
}
