import type { Static, TSchema } from "@sinclair/typebox";
import type { Library } from "../library/library.ts";
import type { Ask } from "../protocol/ask.ts";
import type { CallResult, ImageRef } from "../protocol/events.ts";
import type { ToolLabel } from "../protocol/tool-label.ts";
import type { PublishContext } from "../publish/context.ts";

/** A tool is data and one function. Repair, ordering, timeout, result size and journaling belong to the pipeline. */
export interface Tool<Args = unknown> {
  name: string;
  /** Without one, the panel shows its name. */
  label?: ToolLabel;
  description: string;
  /** A JSON Schema. `run` only ever gets arguments that satisfy it. */
  parameters: object;
  /**
   * `read` changes nothing, `draft` changes only the draft, `host` reaches outside it, and `control` commits or ends
   * the run, which is refused once an earlier call of the round has failed.
   */
  effect: "read" | "draft" | "host" | "control";
  /** A call of it means that the model set out to change a file. */
  edits?: boolean;
  /** May run at the same time as its concurrent neighbours in the round. */
  concurrent?: boolean;
  /** 30 s unless set; Infinity for a tool that keeps its own time. Waiting for the user is not counted. */
  timeoutMs?: number;
  /** A few words for the catalogue. A tool that has them is declared to the model only once it is loaded. */
  loadable?: string;
  /** The tool that does most of its work. A profile that lacks that one, or cannot load tools, has this one from the start. */
  standsInFor?: string;
  /**
   * It does the job of the tool with this name, in another format, and a profile's rules for that one hold for it too.
   * Either is understood, but only one is declared to a model.
   */
  variantOf?: string;
  /** A profile has it only if its `allow` list names it. */
  onlyIfNamed?: boolean;
  /** Subagents have it unless this says `never`, or `if-named` and their profile's `allow` list lacks it. */
  subagents?: "never" | "if-named";
  /** Its calls hold what the user must not see, in the fields with these lower-case names. */
  sealed?: string[];
  /** Where it comes from, if that is narrower than its provider: one MCP server, one extension. */
  source?: string;
  /** Fails by throwing a DrydockError, or by returning a `code` when there is more to show than a message. */
  run(args: Args, context: ToolContext): Promise<ToolOutput>;
}

export function defineTool<P extends TSchema>(tool: Tool<Static<P>> & { parameters: P }): Tool {
  return tool;
}

export interface ToolOutput extends Omit<CallResult, "images"> {
  /** Encoded images (PNG, JPEG and so on), which the pipeline checks, scales and stores. */
  images?: Uint8Array[];
  /** Canonical paths that the call read or wrote, which may bring rules into play. */
  paths?: string[];
}

export interface ToolContext extends PublishContext {
  contextWindow: number;
  /** How many bytes a result may have before it spills to `@output/`. */
  resultChars: number;
  library: Library;
  toolbox: ToolIndex;
  /** The name under which the model knows another tool. */
  nameOf(name: string): string;
  /** Keeps an image with the chat, for a card, without showing it to the model. */
  storeImage(bytes: Uint8Array): Promise<ImageRef>;
}

/** A tool as one run knows it. Its stable id is its source and `tool.name`. */
export interface ToolEntry {
  /** What the model calls it. */
  name: string;
  source: string;
  description: string;
  parameters: object;
  tool: Tool;
}

/** The tools of a run, as one of them sees the others. */
export interface ToolIndex {
  entries: ToolEntry[];
  loadable: ToolEntry[];
  get(name: string): ToolEntry | undefined;
}

/** A source of tools other than the built-in ones: the editor, the webview, an extension, an MCP server. */
export interface ToolProvider {
  /** With a tool's name, this is its stable id. */
  source: string;
  /** Called at the start of each run, which keeps what it gets. `notify` tells the user of a problem. */
  tools(options: {
    signal: AbortSignal;
    ask: Ask;
    notify(text: string): void;
    /** False if the run can use no tool whose name starts like this, so nothing need be started for them. */
    wants?(prefix: string): boolean;
  }): Promise<Tool[]>;
}
