import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { SSEClientTransport } from "@modelcontextprotocol/sdk/client/sse.js";
import { StreamableHTTPClientTransport, StreamableHTTPError } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import {
  type CallToolResult,
  CallToolResultSchema,
  ErrorCode,
  ListRootsRequestSchema,
  LoggingMessageNotificationSchema,
  McpError,
  type Tool as McpTool,
  PaginatedResultSchema,
  type Progress,
  ToolListChangedNotificationSchema,
  ToolSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { isRecord } from "../../../protocol/schema.ts";
import type { Folder } from "../../../workspace/workspace.ts";
import type { Launch } from "./launch.ts";
import { ProcessTransport } from "./process-transport.ts";

/** `npx` and `uvx` may have to download the server first. */
const START_TIMEOUT_MS = 300_000;
const ANSWER_TIMEOUT_MS = 30_000;
const FAREWELL_MS = 500;
/** Ends a list that would go on for ever. */
const MAX_PAGES = 200;

export interface ConnectionEvents {
  log(line: string): void;
  toolsChanged(): void;
  /** The server has gone, and not because it was closed. */
  died(cause: string): void;
}

export interface CallOptions {
  signal: AbortSignal;
  /** Counts from the latest progress. */
  timeoutMs: number;
  onProgress(progress: Progress): void;
}

/** One session with a server. This is the module that loads the SDK. */
export class Connection {
  private readonly client = new Client({ name: "drydock", version: "1" }, { capabilities: { roots: {} } });
  private readonly transport: Transport;
  private state: "opening" | "open" | "closed" = "opening";
  private probing = false;
  private cause?: string;

  constructor(
    launch: Launch,
    folders: readonly Folder[],
    private readonly events: ConnectionEvents,
  ) {
    const { client } = this;
    this.transport = transportFor(launch, events.log);
    const roots = folders.map(({ name, path }) => ({ name, uri: pathToFileURL(path).href }));
    client.setRequestHandler(ListRootsRequestSchema, () => ({ roots }));
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => events.toolsChanged());
    client.setNotificationHandler(LoggingMessageNotificationSchema, ({ params: { level, data } }) =>
      events.log(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`),
    );
    client.onerror = () => void (launch.kind !== "stdio" && this.probe());
    client.onclose = () => {
      const expected = this.state !== "open";
      this.state = "closed";
      if (!expected) events.died(this.describe("The connection closed"));
    };
  }

  async open(): Promise<void> {
    try {
      await this.client.connect(this.transport, { timeout: START_TIMEOUT_MS });
      if (this.state === "opening") this.state = "open";
    } catch (error) {
      await this.close();
      throw new Error(this.describe(error));
    }
  }

  /** Every page. The SDK's `listTools` would refuse them all for one malformed tool. */
  async listTools(): Promise<McpTool[]> {
    const tools = new Map<string, McpTool>();
    if (!this.client.getServerCapabilities()?.tools) return [];
    const cursors = new Set<string | undefined>();
    let cursor: string | undefined;
    do {
      cursors.add(cursor);
      const request = { method: "tools/list", params: { cursor } } as const;
      const page = await this.client.request(request, PaginatedResultSchema, { timeout: ANSWER_TIMEOUT_MS });
      for (const entry of Array.isArray(page.tools) ? page.tools : []) {
        const tool = this.usable(entry);
        if (tool) tools.set(tool.name, tool);
      }
      cursor = page.nextCursor || undefined;
    } while (!cursors.has(cursor) && cursors.size < MAX_PAGES);
    return [...tools.values()];
  }

  /** Throws `mcp.expired` if the server has forgotten this session, in which case the call has not run. */
  async call(
    name: string,
    args: Record<string, unknown>,
    { signal, timeoutMs, onProgress }: CallOptions,
  ): Promise<CallToolResult> {
    const options = { signal, timeout: timeoutMs, resetTimeoutOnProgress: true, onprogress: onProgress };
    try {
      return await this.client.request(
        { method: "tools/call", params: { name, arguments: args } },
        CallToolResultSchema,
        options,
      );
    } catch (error) {
      signal.throwIfAborted();
      const cause = this.describe(error);
      if (error instanceof StreamableHTTPError && error.code === 404) throw new DrydockError("mcp.expired", cause);
      if (error instanceof McpError && error.code === ErrorCode.RequestTimeout) {
        const fault = `The server was silent for ${timeoutMs / 1000} s, so the call was cancelled`;
        throw new DrydockError("mcp.timeout", `${fault}: outcome unknown. Check before you repeat it.`);
      }
      if (this.state === "closed" || error instanceof TypeError) {
        throw new DrydockError(
          "mcp.died",
          `The server was lost during this call: outcome unknown. ${cause} Check before you repeat it.`,
        );
      }
      throw new DrydockError("mcp.failed", cause);
    }
  }

  async close(): Promise<void> {
    const { transport, state } = this;
    this.state = "closed";
    if (state === "open" && transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([transport.terminateSession().catch(() => {}), delay(FAREWELL_MS)]);
    }
    await transport.close();
  }

  private usable(entry: unknown): McpTool | undefined {
    if (!isRecord(entry)) return undefined;
    const { name, title, description, inputSchema, execution } = entry;
    const schema = { type: "object", properties: {}, ...(isRecord(inputSchema) && inputSchema) };
    const { data } = ToolSchema.safeParse({
      name,
      title: title ?? undefined,
      description: description ?? undefined,
      inputSchema: schema,
    });
    const needsTasks = isRecord(execution) && execution.taskSupport === "required";
    if (data && !needsTasks) return data;
    this.events.log(
      `The tool ${name} is left out: ${data ? "it runs only as an MCP task" : "its definition is malformed"}.`,
    );
    return undefined;
  }

  /** When an HTTP stream breaks, the SDK leaves its call waiting. A ping tells whether anyone is left to answer. */
  private async probe(): Promise<void> {
    if (this.probing || this.state !== "open") return;
    this.probing = true;
    const error: unknown = await this.client.ping({ timeout: ANSWER_TIMEOUT_MS }).catch((error: unknown) => error);
    this.probing = false;
    if (!(error instanceof Error) || error instanceof McpError || this.state !== "open") return;
    this.cause = this.describe(error);
    await this.transport.close();
  }

  private describe(error: unknown): string {
    const ending = this.transport instanceof ProcessTransport ? this.transport.ending : this.cause;
    const status = error instanceof Error && "code" in error ? error.code : undefined;
    if (status === 401 || status === 403) {
      return `It refused access (HTTP ${status}). Give it a token in "headers"; Drydock cannot sign in with OAuth.`;
    }
    const reason =
      error instanceof TypeError && error.cause ? `It cannot be reached: ${messageOf(error.cause)}` : messageOf(error);
    return (ending ?? reason).replace(/\.?$/, ".");
  }
}

function transportFor(launch: Launch, log: (line: string) => void): Transport {
  if (launch.kind === "stdio") return new ProcessTransport(launch, log);
  const Http = launch.kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
  return new Http(launch.url, { requestInit: { headers: launch.headers } });
}
