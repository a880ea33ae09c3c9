import { setTimeout as delay } from "node:timers/promises";
import { Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";
import type { RunningProcess } from "../../sandbox/processes/process.ts";
import type { ForwardedPort } from "../../sandbox/tree.ts";
import { defineTool, type Tool } from "../tool.ts";

export const BACKGROUND_TOOL = "background_command";

/** Enough for a few servers and watchers. A model that wants more is starting the same one again and again. */
const MAX_RUNNING = 8;
/** Each ended command holds on to its unread output. */
const MAX_ENDED = 8;
/** Long enough to see a command that fails at once do so. */
const FIRST_LOOK_MS = 500;
/** Within the time that the pipeline gives a tool. */
const MAX_WAIT_S = 25;

/** A command that has just been started. */
interface Started {
  chat: string;
  command: string;
  process: RunningProcess;
  /** It runs on the draft, and so cannot write to the workspace. */
  onDraft?: boolean;
  /** Where the user reaches the chat's servers, if they have a loopback of their own. */
  ports?(): Promise<ForwardedPort[]>;
}

interface Entry extends Started {
  id: number;
  /** What it printed last, once it has ended and until that is read. */
  unread: string;
  /** Undefined while it runs. */
  exitCode?: number | null;
}

/** Commands that outlast their call, such as dev servers. A chat sees only its own. */
export class BackgroundCommands {
  private entries: Entry[] = [];
  private lastId = 0;

  readonly tool: Tool = defineTool({
    name: BACKGROUND_TOOL,
    description: "Read a background command's new output, or stop it. Without id, lists them.",
    parameters: Type.Object({
      id: Type.Optional(Type.Integer()),
      stop: Type.Optional(Type.Boolean()),
      wait_s: Type.Optional(Type.Number({ minimum: 0, maximum: MAX_WAIT_S })),
    }),
    effect: "host",
    subagents: "never",
    loadable: "read or stop a background command",
    run: async ({ id, stop, wait_s }, { chatId, signal }) => {
      const own = this.entries.filter((entry) => entry.chat === chatId);
      const listing = own.map(headline).join("\n") || "This chat has no background commands.";
      if (id === undefined && !stop) return { text: listing };
      const entry = own.find((candidate) => candidate.id === id);
      if (!entry) throw new DrydockError("command.unknown", `Give the id of a background command.\n${listing}`);
      if (stop) await entry.process.stop();
      else await linger(entry, (wait_s ?? 0) * 1000, signal);
      return { text: await takeReport(entry) };
    },
  });

  /** Whether one of the chat's may still be writing to the workspace. */
  hasRunning(chat: string): boolean {
    return this.entries.some((entry) => entry.chat === chat && !entry.onDraft && entry.exitCode === undefined);
  }

  /** Throws if no more may start. */
  checkRoom(): void {
    if (this.entries.filter((entry) => entry.exitCode === undefined).length < MAX_RUNNING) return;
    throw new DrydockError(
      "command.too_many",
      `${MAX_RUNNING} background commands are running already. Stop one with ${BACKGROUND_TOOL} first.`,
    );
  }

  /** `exitCode` is undefined if it is still running after a first look. */
  async add(started: Started): Promise<{ text: string; exitCode?: number | null }> {
    const stale = this.entries.filter((entry) => entry.exitCode !== undefined).slice(0, -MAX_ENDED);
    const entry: Entry = { ...started, id: ++this.lastId, unread: "" };
    void entry.process.done.then(({ exitCode, output, leftRunning }) => {
      entry.exitCode = exitCode;
      entry.unread = `${output}${leftRunning.length > 0 ? `\nIt left ${leftRunning.join(", ")} running, which was ended with it. Leave out the &.` : ""}`;
    });
    this.entries = [...this.entries.filter((other) => !stale.includes(other)), entry];
    await linger(entry, FIRST_LOOK_MS);
    return { text: await takeReport(entry), exitCode: entry.exitCode };
  }

  async stopAll(): Promise<void> {
    await Promise.all(this.entries.map((entry) => entry.process.stop()));
  }
}

/** Waits for that long, or until the command ends. */
async function linger(entry: Entry, ms: number, signal?: AbortSignal): Promise<void> {
  const waited = delay(ms, undefined, { signal, ref: false }).catch((error: unknown) => {
    if (!signal?.aborted) throw error;
  });
  await Promise.race([entry.process.done, waited]);
}

function headline({ id, command, exitCode }: Entry): string {
  const state = exitCode === undefined ? "is running" : exitCode === null ? "was stopped" : `exited with ${exitCode}`;
  return `Background command ${id} ${state}: ${command}`;
}

async function takeReport(entry: Entry): Promise<string> {
  const output = ((await entry.process.takeOutput()) + entry.unread).trimEnd();
  entry.unread = "";
  const ports = entry.exitCode === undefined ? ((await entry.ports?.()) ?? []) : [];
  const places = ports.map(({ port, local }) => `\nThe user reaches port ${port} at http://localhost:${local}.`);
  return `${headline(entry)}\n${output || "(no new output)"}${places.join("")}`;
}
