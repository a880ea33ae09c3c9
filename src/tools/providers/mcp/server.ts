import { stripVTControlCharacters } from "node:util";
import type { CallToolResult } from "@modelcontextprotocol/client";
import type { SignInDialog } from "../../../models/sign-in.ts";
import { codeOf, DrydockError, messageOf } from "../../../protocol/errors.ts";
import { elide } from "../../spill.ts";
import type { ToolContext } from "../../tool.ts";
import type { ServerConfig } from "./config.ts";
import type { Connection, ConnectionEvents, Offer } from "./connection.ts";
import { OpenCalls } from "./elicitation.ts";
import { type LaunchHost, resolveLaunch } from "./launch.ts";
import { SecretValues } from "./secrets.ts";

const MAX_LOG_LINES = 1000;
const MAX_LINE_CHARS = 1000;
/** The end of a server's output usually says why it would not start. */
const QUOTED_LINES = 12;
const DEFAULT_TIMEOUT_S = 300;

/** `stopped` is the user's doing, so nothing but the user starts it again. */
export type ServerState = "idle" | "starting" | "running" | "failed" | "stopped";

/** One configured server, across its starts and deaths. All that it says is redacted before it goes further. */
export class McpServer {
  state: ServerState = "idle";
  /** Why it failed or was stopped. */
  problem?: string;
  /** It refused access, which a sign-in may mend. */
  needsSignIn = false;
  offer: Offer = { tools: [], prompts: [] };
  /** When the latest start began, not counting the wait for the user's inputs. */
  startedAt?: number;
  /** The latest lines. `logged` counts all there have been. */
  readonly log: string[] = [];
  logged = 0;
  private readonly secrets = new SecretValues();
  private readonly calls = new OpenCalls(this);
  private session?: { ready: Promise<Connection>; connection?: Connection };
  private listing: Promise<unknown> = Promise.resolve();
  private listingQueued = false;

  constructor(
    public config: ServerConfig,
    private readonly host: LaunchHost,
    private readonly changed: () => void,
  ) {
    this.secrets.addFields(config.definition);
  }

  get name(): string {
    return this.config.name;
  }

  redact(text: string): string {
    return this.secrets.redact(text);
  }

  /** Starts it if need be, and resolves once `offer` is up to date. Throws `mcp.unavailable`. */
  async ready(): Promise<Connection> {
    if (this.state === "stopped") throw this.unavailable();
    this.session ??= this.begin();
    const connection = await this.session.ready;
    await this.listing;
    return connection;
  }

  /** A server that has died is started again first. A call that may have run is never sent twice. */
  call(name: string, args: Record<string, unknown>, context: ToolContext): Promise<CallToolResult> {
    const timeoutMs = (this.config.definition.timeout_s ?? DEFAULT_TIMEOUT_S) * 1000;
    const send = (options: Parameters<Connection["call"]>[2]) =>
      this.use((connection) => {
        const tool = this.offer.tools.find((other) => other.name === name);
        if (tool) return connection.call(tool, args, options);
        throw new DrydockError("tool.unknown", "The server no longer offers this tool. Use another.");
      });
    return this.calls.run(send, timeoutMs, context);
  }

  /** Makes a request, on a new session if the server has forgotten the old one. */
  async use<T>(request: (connection: Connection) => Promise<T>): Promise<T> {
    for (let attempt = 1; ; attempt++) {
      const connection = await this.ready();
      try {
        return await request(connection);
      } catch (error) {
        if (!(error instanceof DrydockError)) throw error;
        if (codeOf(error) !== "mcp.expired" || attempt > 1)
          throw new DrydockError(error.code, this.redact(error.message));
        if (this.session?.connection === connection) await this.stop("idle");
      }
    }
  }

  /** With a dialog it signs in, and without one it signs out. Either way the server starts afresh when next used. */
  async changeSignIn(dialog: SignInDialog | undefined): Promise<void> {
    const launch = await resolveLaunch(this.config, this.host, this.secrets);
    const storage = this.host.secrets;
    if (launch.kind === "stdio" || !storage) {
      throw new DrydockError("mcp.sign_in", `${this.name} runs on this machine, so it has no sign-in.`);
    }
    const { signIn, signOut } = await import("./oauth.ts");
    await (dialog ? signIn(launch, storage, this.secrets, dialog) : signOut(launch, storage));
    await this.stop("idle");
  }

  async stop(state: "idle" | "failed" | "stopped", problem?: string): Promise<void> {
    const connection = this.session?.connection;
    this.session = undefined;
    this.enter(state, problem);
    await connection?.close();
  }

  private begin(): { ready: Promise<Connection> } {
    const isCurrent = () => this.session === session;
    const logged = this.logged;
    const start = async () => {
      const launch = await resolveLaunch(this.config, this.host, this.secrets);
      this.startedAt = Date.now();
      const [{ Connection }, { StoredSignIn }] = await Promise.all([import("./connection.ts"), import("./oauth.ts")]);
      const storage = this.host.secrets;
      const signIn =
        launch.kind === "stdio" ? undefined : storage && (await StoredSignIn.load(launch, storage, this.secrets));
      if (!isCurrent()) throw this.unavailable();
      const events: ConnectionEvents = {
        log: (line) => this.write(line),
        listsChanged: () => this.relist(session.ready),
        elicit: (request) => this.calls.elicit(request),
        died: (cause) => void (isCurrent() && this.stop("failed", cause)),
      };
      const connection = new Connection(launch, this.host.folders, events, signIn);
      session.connection = connection;
      await connection.open();
      const offer = await connection.offer();
      if (!isCurrent()) throw this.unavailable();
      this.offer = offer;
      this.enter("running");
      return connection;
    };
    const session: NonNullable<McpServer["session"]> = {
      ready: start().catch(async (error: unknown) => {
        const count = Math.min(QUOTED_LINES, this.logged - logged - 1);
        const output = count > 0 ? `\nIts last output:\n${this.log.slice(-count).join("\n")}` : "";
        this.needsSignIn = codeOf(error) === "mcp.sign_in";
        if (isCurrent()) await this.stop(codeOf(error) === "mcp.declined" ? "stopped" : "failed", messageOf(error));
        throw this.unavailable(output);
      }),
    };
    this.startedAt = undefined;
    this.needsSignIn = false;
    this.enter("starting");
    return session;
  }

  /** A burst of changes costs one listing. If that fails, the earlier list stands. */
  private relist(ready: Promise<Connection>): void {
    if (this.listingQueued) return;
    this.listingQueued = true;
    this.listing = Promise.allSettled([ready, this.listing]).then(async ([started]) => {
      this.listingQueued = false;
      if (started.status === "rejected" || this.session?.ready !== ready) return;
      this.offer = await started.value.offer().catch((error: unknown) => {
        this.write(`The changed tools could not be listed: ${messageOf(error)}`);
        return this.offer;
      });
      this.changed();
    });
  }

  private enter(state: ServerState, problem?: string): void {
    this.state = state;
    this.problem = problem && elide(this.redact(problem), MAX_LINE_CHARS);
    this.write(`[${state}] ${problem ?? ""}`);
  }

  logError(error: unknown): undefined {
    this.write(messageOf(error));
  }

  private write(line: string): void {
    const text = elide(this.redact(stripVTControlCharacters(line)).trimEnd(), MAX_LINE_CHARS);
    if (!text) return;
    if (this.log.push(text) > MAX_LOG_LINES) this.log.shift();
    this.logged++;
    this.changed();
  }

  private unavailable(output = ""): DrydockError {
    return new DrydockError(
      "mcp.unavailable",
      `The MCP server ${this.config.name} is unavailable. ${this.problem ?? ""}`.trim() + output,
    );
  }
}
