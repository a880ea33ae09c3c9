// Drydock's API for other extensions. Copy this file into your project; it needs only @types/vscode.
import type { Disposable, Uri, WebviewPanel, WebviewView } from "vscode";

/** The exports of the extension `drydock.drydock-agent`. What is registered takes effect at the next run. */
export interface DrydockApi {
  readonly version: 1;
  /** `source` groups an extension's tools, and with a tool's name identifies it. Use the extension's id. */
  registerTool<Args>(source: string, tool: HostTool<Args>): Disposable;
  /** A folder that holds `<name>/SKILL.md` folders. */
  registerSkills(folder: Uri): Disposable;
  /** A check that runs inside the editor. It passes by finding no problems. */
  registerCheck(name: string, check: (context: ReadContext) => Problem[] | PromiseLike<Problem[]>): Disposable;
  /** Offers the tools that this view's page passes to `drydock.serveTools`. */
  registerWebview(source: string, view: WebviewView | WebviewPanel): Disposable;
  /** The script that defines `drydock` in a page. Its folder must be among the view's `localResourceRoots`. */
  readonly webviewScript: Uri;
}

export interface ToolDescription {
  name: string;
  /** For the model. Its first sentence is the tool's line in the catalogue. */
  description: string;
  /** A JSON Schema of type "object". `run` only gets arguments that satisfy it. */
  parameters: object;
}

export interface HostTool<Args = Record<string, unknown>> extends ToolDescription {
  /** `read` changes nothing, and `draft` only the draft. `host`, the default, asks the user before each call. */
  effect?: "read" | "draft" | "host";
  /** 60,000 unless set. */
  timeoutMs?: number;
  /** To fail, throw an error whose message tells the model what to do. */
  run(args: Args, context: HostToolContext): ToolResult | PromiseLike<ToolResult>;
}

/** Images are PNG, JPEG, GIF or WebP, as bytes or as base64 data: URLs. */
export type ToolResult = string | { text: string; images?: (Uint8Array | string)[] };

export interface ReadContext {
  /** Aborts on Stop or timeout. */
  signal: AbortSignal;
  /** The workspace-relative paths that the draft changes. */
  changedPaths: string[];
  /** A file as the agent sees it, within the profile's paths. Secrets are refused. */
  readFile(path: string): Promise<Uint8Array>;
}

export interface HostToolContext extends ReadContext {
  /** Writes to the draft, which the user reviews. It is refused in a tool whose effect is `read`. */
  writeFile(path: string, content: string | Uint8Array): Promise<void>;
  /** Shows text on the call's card. The model does not see it. */
  progress(text: string): void;
}

export interface Problem {
  path: string;
  code: string;
  message: string;
}

/** The global `drydock` of a page that loads `webviewScript`. */
export interface DrydockWebview {
  /** Call it once, with what `acquireVsCodeApi()` returned. Its messages have a `drydock` field; ignore those. */
  serveTools(vscode: { postMessage(message: unknown): void }, tools: WebviewTool<never>[]): void;
}

export interface WebviewTool<Args = Record<string, unknown>> extends ToolDescription {
  /** It changes nothing, so the user is not asked before a call. */
  readOnly?: boolean;
  /** `readFile` gives a file of the draft as a data: URL. Return images as data: URLs too. */
  run(
    args: Args,
    context: { signal: AbortSignal; readFile(path: string): Promise<string> },
  ): ToolResult | PromiseLike<ToolResult>;
}
