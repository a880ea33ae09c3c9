import { setTimeout as delay } from "node:timers/promises";
import { pathToFileURL } from "node:url";
import {
  type CallToolResult,
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  type GetPromptResult,
  InsufficientScopeError,
  type Tool as McpTool,
  type Progress,
  type Prompt,
  ProtocolError,
  type ReadResourceResult,
  type Resource,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  type StandardSchemaV1,
  StreamableHTTPClientTransport,
  type Transport,
  UnauthorizedError,
} from "@modelcontextprotocol/client";
import { logged } from "../../../platform/log.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { isRecord } from "../../../protocol/schema.ts";
import type { Folder } from "../../../workspace/workspace.ts";
import type { Launch } from "./launch.ts";
import type { StoredSignIn } from "./oauth.ts";
import { ProcessTransport } from "./process-transport.ts";
import { withoutNulls } from "./results.ts";

/** `npx` and `uvx` may have to download the server first. */
const START_TIMEOUT_MS = 300_000;
const ANSWER_TIMEOUT_MS = 30_000;
/** An older server may not answer `server/discover` at all. */
const DISCOVER_TIMEOUT_MS = 5000;
/** A call keeps its own time, which stands still while the user is asked something. */
const CALL_TIMEOUT_MS = 86_400_000;
const FAREWELL_MS = 500;
/** Ends a list that would go on for ever. */
const MAX_PAGES = 200;
/** The SDK's own lists refuse a whole page for one malformed entry. */
const ANY_PAGE: StandardSchemaV1<unknown, Record<string, unknown>> = {
  "~standard": { version: 1, vendor: "drydock", validate: (value) => ({ value: isRecord(value) ? value : {} }) },
};

export interface ConnectionEvents {
  log(line: string): void;
  listsChanged(): void;
  elicit(request: ElicitRequestParams): Promise<ElicitResult>;
  /** The server has gone, and not because it was closed. */
  died(cause: string): void;
}

export interface Offer {
  tools: McpTool[];
  prompts: Prompt[];
  instructions?: string;
}

/** `auto` asks for the current revision of the protocol, and `legacy` starts with the handshake of the earlier ones. */
interface Attempt {
  transport: Launch["kind"];
  mode: "auto" | "legacy";
}

/** Some older programs exit or hang on any first message but the handshake, so a program gets that first. */
const ATTEMPTS: Record<Launch["kind"], Attempt[]> = {
  stdio: [
    { transport: "stdio", mode: "legacy" },
    { transport: "stdio", mode: "auto" },
  ],
  http: [
    { transport: "http", mode: "auto" },
    { transport: "http", mode: "legacy" },
    { transport: "sse", mode: "legacy" },
  ],
  sse: [{ transport: "sse", mode: "legacy" }],
};

/** One session with a server. This is the module that loads the SDK. */
export class Connection {
  private link?: { client: Client; transport: Transport };
  private state: "opening" | "open" | "closed" = "opening";
  private probing = false;
  private cause?: string;

  constructor(
    private readonly launch: Launch,
    private readonly folders: readonly Folder[],
    private readonly events: ConnectionEvents,
    private readonly signIn?: StoredSignIn,
  ) {}

  /** Throws `mcp.sign_in` if the server wants the user to sign in. */
  async open(): Promise<void> {
    let failure: Error | undefined;
    for (const attempt of ATTEMPTS[this.launch.kind]) {
      if (this.state !== "opening") break;
      const { client, transport } = this.prepare(attempt);
      try {
        await client.connect(transport, { timeout: START_TIMEOUT_MS });
        if (this.state === "opening") this.state = "open";
        return;
      } catch (error) {
        const isRefused = isRefusal(error);
        // That the last resort does not work either says less than why the usual way failed.
        if (!failure || isRefused || (attempt.transport === "http" && attempt.mode === "legacy"))
          failure = this.failure("mcp.failed", error);
        await transport.close();
        const mayTryAnother = this.launch.kind === "stdio" ? error instanceof ProtocolError : !isUnreachable(error);
        if (isRefused || !mayTryAnother) break;
      }
    }
    this.state = "closed";
    throw failure ?? new Error("It was stopped.");
  }

  async offer(): Promise<Offer> {
    const [tools, prompts] = await Promise.all([
      this.list("tools"),
      this.list("prompts").catch((error: unknown) => {
        this.events.log(`Its prompts could not be listed: ${messageOf(error)}`);
        return [];
      }),
    ]);
    return {
      tools: [...new Map(tools.flatMap((entry) => this.usable(entry)).map((tool) => [tool.name, tool])).values()],
      prompts: prompts.filter(
        ({ name, arguments: args = [] }) => typeof name === "string" && Array.isArray(args),
      ) as Prompt[],
      instructions: this.client.getInstructions()?.trim() || undefined,
    };
  }

  async resources(): Promise<Resource[]> {
    const entries = await this.list("resources");
    return entries.filter(({ uri, name }) => typeof uri === "string" && typeof name === "string") as Resource[];
  }

  readResource(uri: string): Promise<ReadResourceResult> {
    return this.request(this.client.readResource({ uri }, { timeout: ANSWER_TIMEOUT_MS }));
  }

  getPrompt(name: string, args: Record<string, string>): Promise<GetPromptResult> {
    return this.request(this.client.getPrompt({ name, arguments: args }, { timeout: ANSWER_TIMEOUT_MS }));
  }

  /** Throws `mcp.expired` if the server has forgotten this session, in which case the call has not run. */
  async call(
    toolDefinition: McpTool,
    args: Record<string, unknown>,
    { signal, onProgress }: { signal: AbortSignal; onProgress(progress: Progress): void },
  ): Promise<CallToolResult> {
    const options = { signal, timeout: CALL_TIMEOUT_MS, onprogress: onProgress, toolDefinition };
    try {
      return await this.client.callTool({ name: toolDefinition.name, arguments: args }, options);
    } catch (error) {
      signal.throwIfAborted();
      if (statusOf(error) === 404) throw this.failure("mcp.expired", error);
      if (this.state !== "closed" && !isUnreachable(error)) throw this.failure("mcp.failed", error);
      throw new DrydockError(
        "mcp.died",
        `The server was lost during this call: outcome unknown. ${this.describe(error)} Check before you repeat it.`,
      );
    }
  }

  async close(): Promise<void> {
    const { link, state } = this;
    this.state = "closed";
    if (state === "open" && link?.transport instanceof StreamableHTTPClientTransport) {
      await Promise.race([link.transport.terminateSession().catch(logged("Ending a session")), delay(FAREWELL_MS)]);
    }
    await link?.transport.close();
  }

  private get client(): Client {
    if (this.link) return this.link.client;
    throw new Error("The connection is not open.");
  }

  private prepare({ transport: kind, mode }: Attempt): { client: Client; transport: Transport } {
    const { launch, events } = this;
    const changed = { autoRefresh: false, debounceMs: 0, onChanged: () => events.listsChanged() };
    const client = new Client(
      { name: "drydock", version: "1" },
      {
        capabilities: { roots: {}, elicitation: { form: {}, url: {} } },
        versionNegotiation: { mode, probe: launch.kind === "stdio" ? {} : { timeoutMs: DISCOVER_TIMEOUT_MS } },
        listChanged: { tools: changed, prompts: changed },
        logger: { warn: (message) => events.log(String(message)) },
      },
    );
    const roots = this.folders.map(({ name, path }) => ({ name, uri: pathToFileURL(path).href }));
    client.setRequestHandler("roots/list", () => ({ roots }));
    client.setRequestHandler("elicitation/create", ({ params }) => events.elicit(params));
    client.setNotificationHandler("notifications/tools/list_changed", () => events.listsChanged());
    client.setNotificationHandler("notifications/message", ({ params: { level, data } }) =>
      events.log(`${level}: ${typeof data === "string" ? data : JSON.stringify(data)}`),
    );
    client.onerror = () => void (launch.kind !== "stdio" && this.probe());
    client.onclose = () => {
      if (this.state !== "open") return;
      this.state = "closed";
      events.died(this.describe("The connection closed"));
    };
    const Http = kind === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
    const transport =
      launch.kind === "stdio"
        ? new ProcessTransport(launch, events.log)
        : ignoringNulls(new Http(launch.url, { requestInit: { headers: launch.headers }, authProvider: this.signIn }));
    this.link = { client, transport };
    return this.link;
  }

  /** Every page. An empty cursor is a cursor like any other, and one that comes again ends the list. */
  private async list(kind: "tools" | "prompts" | "resources"): Promise<Record<string, unknown>[]> {
    if (!this.client.getServerCapabilities()?.[kind]) return [];
    const entries: Record<string, unknown>[] = [];
    const cursors = new Set<string | undefined>();
    for (let cursor: string | undefined; !cursors.has(cursor); ) {
      if (cursors.add(cursor).size > MAX_PAGES) {
        this.events.log(`Only the first ${MAX_PAGES} pages of its ${kind} are read.`);
        break;
      }
      const request = { method: `${kind}/list`, params: { cursor } };
      const page = await this.client.request(request, ANY_PAGE, { timeout: ANSWER_TIMEOUT_MS }).catch((error) => {
        // Some older servers end a list with an empty cursor, and then refuse it.
        if (cursor === "" && error instanceof ProtocolError) return {} as Record<string, unknown>;
        throw this.failure("mcp.failed", error);
      });
      entries.push(...[page[kind]].flat().filter(isRecord));
      cursor = typeof page.nextCursor === "string" ? page.nextCursor : undefined;
    }
    return entries;
  }

  private usable({ name, title, description, inputSchema, execution }: Record<string, unknown>): McpTool[] {
    const schema = { type: "object", properties: {}, ...(isRecord(inputSchema) && inputSchema) };
    const needsTasks = isRecord(execution) && execution.taskSupport === "required";
    const words = (value: unknown) => (typeof value === "string" ? value : undefined);
    if (typeof name === "string" && schema.type === "object" && !needsTasks) {
      return [
        { name, title: words(title), description: words(description), inputSchema: { ...schema, type: "object" } },
      ];
    }
    this.events.log(
      `The tool ${name} is left out: ${needsTasks ? "it runs only as an MCP task" : "its definition is malformed"}.`,
    );
    return [];
  }

  /** When an HTTP stream breaks, the SDK leaves its call waiting. A request tells whether anyone is left to answer. */
  private async probe(): Promise<void> {
    if (this.probing || this.state !== "open") return;
    this.probing = true;
    const { client } = this;
    const options = { timeout: ANSWER_TIMEOUT_MS };
    const answer = client.getProtocolEra() === "modern" ? client.discover(options) : client.ping(options);
    const error: unknown = await answer.catch((error: unknown) => error);
    this.probing = false;
    const isSlow = error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;
    if (!(error instanceof Error) || error instanceof ProtocolError || isSlow || this.state !== "open") return;
    this.cause = this.describe(error);
    await this.link?.transport.close();
  }

  private request<T>(answer: Promise<T>): Promise<T> {
    return answer.catch((error: unknown) => Promise.reject(this.failure("mcp.failed", error)));
  }

  private failure(code: string, error: unknown): DrydockError {
    return new DrydockError(isRefusal(error) ? "mcp.sign_in" : code, this.describe(error), { cause: error });
  }

  private describe(error: unknown): string {
    if (isRefusal(error)) {
      return `It refused access (HTTP ${statusOf(error) ?? 401}). Sign in with the command "Drydock: Sign In to MCP Server" or with "drydock login" and the server's name, or give it a token in "headers".`;
    }
    const ending = this.link?.transport instanceof ProcessTransport ? this.link.transport.ending : this.cause;
    let root = error;
    while (root instanceof Error && root.cause) root = root.cause;
    const reason = isUnreachable(error) ? `It cannot be reached: ${messageOf(root)}` : messageOf(error);
    return (ending ?? reason).replace(/\.?$/, ".");
  }
}

function statusOf(error: unknown): number | undefined {
  if (error instanceof InsufficientScopeError) return 403;
  return error instanceof SdkHttpError ? error.status : error instanceof SseError ? error.code : undefined;
}

function isRefusal(error: unknown): boolean {
  return error instanceof UnauthorizedError || [401, 403].includes(statusOf(error) ?? 0);
}

/** `fetch` throws a TypeError, with the system's error as its cause, when it gets no answer. */
function isUnreachable(error: unknown): boolean {
  return (
    error instanceof Error && error.cause !== undefined && (error instanceof TypeError || isUnreachable(error.cause))
  );
}

function ignoringNulls(transport: Transport): Transport {
  let listener: Transport["onmessage"];
  return Object.defineProperty(transport, "onmessage", {
    get: () => listener,
    set(next: Transport["onmessage"]) {
      listener = next && ((message, extra) => next(withoutNulls(message), extra));
    },
  });
}
