import { randomBytes } from "node:crypto";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { logged } from "../../platform/log.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { ChatUpdate } from "../../protocol/events.ts";
import { type FallbackPrograms, fallbackPrograms } from "../../sandbox/fallback-programs.ts";
import { matchingInstall } from "../../sandbox/installs.ts";
import { ShellWorkers } from "../../sandbox/interpreter/shell-workers.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool, type Tool, type ToolContext, type ToolOutput } from "../tool.ts";
import type { Session, ShellHost } from "./call.ts";

/** A day. Timers overflow not far beyond, and anything longer belongs in the background. */
const MAX_TIMEOUT_S = 86_400;
/** The edits of one round reach a server together. */
const FOLLOW_MS = 50;
const TRAILING_AMPERSAND = /(?<![&\\|>])&$/;

const Parameters = Type.Object({
  command: Type.String(),
  timeout_s: Type.Optional(Type.Number()),
  background: Type.Optional(Type.Boolean()),
  network: Type.Optional(Type.Boolean()),
});

export type ShellOptions = Omit<ShellHost, "fallbacks"> & { installDir: string; workspace: Workspace };

/** The name of the scratch of a chat's main agent. */
export const scratchOf = (chat: string): string => `${chat}/shell`;

/** The `shell` tool, and what its calls leave for later ones. */
export class ShellTools {
  readonly tools: Tool[];
  private readonly host: ShellHost;
  private readonly sessions = new WeakMap<Draft, Session>();
  private readonly running = new Map<string, AbortController>();
  private readonly following = new Map<string, NodeJS.Timeout>();
  private readonly startedAt = Date.now();
  private dropping: Promise<unknown> = Promise.resolve();
  private fallbacks?: Promise<FallbackPrograms>;

  constructor(
    private readonly options: ShellOptions,
    private readonly workers = new ShellWorkers(path.join(options.installDir, "dist", "shell.worker.js")),
  ) {
    const { installDir, workspace, userEnv } = options;
    const makeFallbacks = async () => {
      const ripgrep = await workspace.ripgrep().catch(logged("Finding ripgrep for commands"));
      const dir = path.join(workspace.storageDir, "programs");
      return fallbackPrograms({
        dir,
        searchPath: userEnv.PATH,
        installDir,
        ripgrep: ripgrep && path.isAbsolute(ripgrep) ? ripgrep : undefined,
      });
    };
    this.host = { ...options, fallbacks: () => (this.fallbacks ??= makeFallbacks()) };
    const shell = defineTool({
      name: "shell",
      label: { icon: "terminal-bash", doing: "Running in the draft", done: "Ran in the draft", subject: ["command"] },
      description:
        "Run bash on the draft, from the top, with the user's programs. Its writes join the draft. Set network to install or download, background for a server.",
      parameters: Parameters,
      effect: "draft",
      timeoutMs: Number.POSITIVE_INFINITY,
      run: (args, context) => this.run(args, context),
    });
    this.tools = [shell];
  }

  async run(args: Static<typeof Parameters>, context: ToolContext): Promise<ToolOutput> {
    refuseUnusable(args);
    // With its own trailing &, the shell would exit at once and take the command with it.
    const isDetached = !args.command.includes("\n") && TRAILING_AMPERSAND.test(args.command.trim());
    const command = isDetached ? args.command.trim().slice(0, -1).trimEnd() : args.command;
    const [key, stop] = [`${context.chatId} ${context.callId}`, new AbortController()];
    // A subagent's calls have no card, and their ids may be those of the main agent's.
    if (!context.draft.isChild) this.running.set(key, stop);
    const call = {
      ...{ command, context, host: this.host, session: this.sessionOf(context), timeoutS: args.timeout_s || undefined },
      ...{ background: isDetached || args.background === true, network: args.network === true },
      signal: AbortSignal.any([context.signal, stop.signal]),
    };
    try {
      await this.dropping;
      const { runShell } = await import("./run-shell.ts");
      // Stop ends the command at once; what it had written by then must still reach the draft whole.
      return await context.shield(runShell(call, this.workers));
    } catch (error) {
      if (!call.signal.aborted || error instanceof DrydockError) throw error;
      return { code: "shell.stopped", text: "The user stopped it before it began." };
    } finally {
      if (this.running.get(key) === stop) this.running.delete(key);
    }
  }

  /** Ends the command of one call. The run goes on. */
  stop(chat: string, call: string): void {
    this.running.get(`${chat} ${call}`)?.abort();
  }

  /** Keeps a chat's background commands on its draft, and drops its scratch when that could mislead. */
  follow(chat: { id: string; draft: Draft }, all: ChatUpdate[]): void {
    const { sandbox } = this.host;
    // A chat that is opened replays its journal.
    const updates = all.filter((update) => "at" in update && update.at >= this.startedAt);
    const isRewound = updates.some(
      (update) => update.type === "chat.rewound" || (update.type === "note" && update.topic === "restore"),
    );
    if (isRewound || updates.some((update) => update.type === "draft.discarded" && update.paths.length > 0)) {
      // Where a review left out only a part, the rest still needs its packages.
      const drop = () => (isRewound || chat.draft.changes.length === 0 ? sandbox.dropScratch(chat.id) : undefined);
      this.dropping = this.dropping.then(drop).catch(logged("Dropping a scratch"));
    }
    if (
      this.following.has(chat.id) ||
      !updates.some(({ type }) => type === "draft.changed" || type === "commit.changed")
    )
      return;
    const update = () => {
      this.following.delete(chat.id);
      sandbox.update(chat.id, () => chat.draft.overlay()).catch(logged("Updating a background command"));
    };
    this.following.set(chat.id, setTimeout(update, FOLLOW_MS).unref());
  }

  /** The command that gives the real workspace the packages that a chat installed for work that it has now committed. */
  installAfterCommit(chat: string): string | undefined {
    const { sandbox, workspace } = this.options;
    return matchingInstall(sandbox.installsFor(chat, new Map()), workspace.folders[0]?.path ?? "") || undefined;
  }

  dispose(): Promise<void> {
    for (const timer of this.following.values()) clearTimeout(timer);
    return this.workers.dispose();
  }

  private sessionOf({ draft, chatId }: ToolContext): Session {
    const name = draft.isChild ? `${chatId}/${randomBytes(4).toString("hex")}` : chatId;
    const session = this.sessions.get(draft) ?? { name, scratch: scratchOf(name), interpreted: new Map() };
    this.sessions.set(draft, session);
    return session;
  }
}

function refuseUnusable({ command, timeout_s = 0 }: Static<typeof Parameters>): void {
  const invalid = (message: string) => new DrydockError("shell.invalid", message);
  if (!command.replace("&", "").trim()) throw invalid("The command is empty. Give a bash command line.");
  if (command.includes("\0")) throw invalid("The command holds a NUL character, which no shell accepts. Remove it.");
  if (timeout_s < 0 || timeout_s > MAX_TIMEOUT_S) throw invalid(`timeout_s is in seconds, from 1 to ${MAX_TIMEOUT_S}.`);
}
