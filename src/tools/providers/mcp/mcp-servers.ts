import type { Ask } from "../../../protocol/ask.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import type { Approvals } from "../../../storage/approvals.ts";
import type { Tool, ToolProvider } from "../../tool.ts";
import { type McpConfig, readConfig } from "./config.ts";
import type { LaunchHost } from "./launch.ts";
import { McpServer } from "./server.ts";
import { serverTool, toolPrefix } from "./server-tool.ts";
import { startApproval } from "./start-approval.ts";

const SERVER_RULE = "mcp-server";
/** How long runs wait for a server that is starting. It goes on starting without them. */
const START_WAIT_MS = 30_000;

/** The MCP servers of one workspace. They start with the first run that can use them, and end with the engine. */
export class McpServers implements ToolProvider {
  readonly source = "mcp";
  /** As of the latest `refresh`. */
  servers: McpServer[] = [];
  problems: string[] = [];
  skipped: McpConfig["skipped"] = [];
  private readonly allowedOnce = new WeakSet<McpServer>();
  private readonly listeners = new Set<() => void>();
  private readonly leaving = new Set<Promise<void>>();

  constructor(
    private readonly host: LaunchHost & { home: string },
    private readonly approvals: Approvals,
    private readonly startWaitMs = START_WAIT_MS,
  ) {}

  async tools({ signal, ask, notify, wants = () => true }: Parameters<ToolProvider["tools"]>[0]): Promise<Tool[]> {
    await this.refresh();
    for (const problem of this.problems) notify(problem);
    const wanted: McpServer[] = [];
    for (const server of this.servers.filter(({ name }) => wants(toolPrefix(name)))) {
      if (server.state !== "stopped" && (await this.mayStart(server, ask))) wanted.push(server);
      else notify(`This chat runs without the MCP server ${server.name}. ${whyOff(server)}`);
    }
    const lists = wanted.map(async (server) => {
      const problem = await this.started(server, signal);
      if (problem) notify(problem);
      return problem ? [] : server.offer.tools.map((tool) => serverTool(server, tool, this.approvals));
    });
    return (await Promise.all(lists)).flat();
  }

  /** Reads the files again. A server whose entry has changed or gone is ended; nothing is started. */
  async refresh(): Promise<void> {
    const { servers, problems, skipped } = await readConfig(this.host.folders, this.host.home);
    const before = this.servers;
    this.problems = problems;
    this.skipped = skipped;
    this.servers = servers.map((config) => {
      const known = before.find((server) => server.config.fingerprint === config.fingerprint);
      return known ? Object.assign(known, { config }) : new McpServer(config, this.host, () => this.changed());
    });
    for (const server of before.filter((old) => !this.servers.includes(old))) {
      const stopping = server.stop("stopped", "Its entry has changed; send a new message to use it.");
      this.leaving.add(stopping);
      void stopping.then(() => this.leaving.delete(stopping));
    }
    this.changed();
  }

  /** Starts a server afresh at the user's request, even one that they had stopped or declined. */
  async restart(server: McpServer, ask: Ask): Promise<void> {
    if (!(await this.mayStart(server, ask))) return;
    await server.stop("idle");
    await server.ready();
  }

  /** Throws `mcp.no_server`. */
  async named(name: string): Promise<McpServer> {
    await this.refresh();
    const server = this.servers.find((other) => other.name === name);
    if (server) return server;
    throw new DrydockError("mcp.no_server", `There is no MCP server called ${name}.`);
  }

  /** Hears of every change to a server's state, tools or log. */
  onChange(listener: () => void): () => void {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.leaving, ...this.servers.map((server) => server.stop("stopped"))]);
  }

  /** Asks unless the server is the user's own, or has been allowed. */
  async mayStart(server: McpServer, ask: Ask): Promise<boolean> {
    const { name, folder, fingerprint } = server.config;
    if (!folder || this.allowedOnce.has(server) || (await this.approvals.has(SERVER_RULE, fingerprint))) return true;
    const request = startApproval(server);
    const answer = await ask(`mcp:${fingerprint}`, request);
    if (answer.kind === "reject") await server.stop("stopped", "You did not allow it to start.");
    if (answer.kind !== "accept") return false;
    if (answer.choice === "always")
      await this.approvals.add(SERVER_RULE, fingerprint, `${name}: ${request.subject.split("\n")[0]}`);
    else this.allowedOnce.add(server);
    return true;
  }

  /** Resolves to what the user should be told if the server is not ready. Rejects only on Stop. */
  private started(server: McpServer, signal: AbortSignal): Promise<string | undefined> {
    signal.throwIfAborted();
    const { promise, resolve, reject } = Promise.withResolvers<string | undefined>();
    const late = `The MCP server ${server.config.name} is still starting. Its tools will join a later message.`;
    const stop = () => reject(signal.reason);
    server.ready().then(
      () => resolve(undefined),
      (error: unknown) => resolve(messageOf(error)),
    );
    const timer = setInterval(() => {
      if (server.state === "starting" && Date.now() - (server.startedAt ?? Infinity) > this.startWaitMs) resolve(late);
    }, 100);
    signal.addEventListener("abort", stop);
    return promise.finally(() => {
      clearInterval(timer);
      signal.removeEventListener("abort", stop);
    });
  }

  private changed(): void {
    for (const listener of this.listeners) listener();
  }
}

function whyOff({ state, problem }: McpServer): string {
  const why = state === "stopped" ? (problem ?? "You stopped it.") : "You did not allow it to start.";
  return `${why} Drydock: Show MCP Servers can start it.`;
}
