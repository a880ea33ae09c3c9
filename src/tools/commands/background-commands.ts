import { setTimeout as delay } from "node:timers/promises";
import { Type } from "@sinclair/typebox";
import { logged } from "../../platform/log.ts";
import { type BackgroundCommand, type ServerPort, stateOf } from "../../protocol/background.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { RunningProcess } from "../../sandbox/processes/process.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { serversOf, untilListening, whyNoServer } from "../../sandbox/servers.ts";
import type { Command, SandboxTree } from "../../sandbox/tree.ts";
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
const SHOWN_CHARS = 4000;
/** Looking for ports costs a scan of the processes, so it slows down as a command grows older. */
const PORT_POLL_MS = { first: 500, last: 10_000 };

/** A command to start. */
interface Launch {
  chat: string;
  command: string;
  /** It runs on the draft, and so cannot write to the workspace. */
  onDraft: boolean;
  start(onOutput: (text: string) => void): RunningProcess;
  servers(process: RunningProcess): Promise<ServerPort[]>;
}

interface DraftPlace {
  sandbox: Sandbox;
  tree: SandboxTree;
  loopback: string;
}

interface Entry extends Launch, BackgroundCommand {
  process: RunningProcess;
  /** Resolves once the entry has its exit code. */
  ended: Promise<void>;
  /** What it printed last, once it has ended and until that is read. */
  unread: string;
  /** The model has heard that it ended. */
  reported?: boolean;
  /** The user has taken it off the dock. */
  dismissed?: boolean;
}

/** Commands that outlast their call, such as dev servers. A chat sees only its own. */
export class BackgroundCommands {
  /** `ended` is a command that has just ended by itself, after the call that started it. */
  onChange = (_chat: string, _ended?: BackgroundCommand): void => {};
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
      const own = this.of(chatId);
      const listing = own.map(headline).join("\n") || "This chat has no background commands.";
      if (id === undefined && !stop) return { text: listing };
      const entry = own.find((candidate) => candidate.id === id);
      if (!entry) throw new DrydockError("command.unknown", `Give the id of a background command.\n${listing}`);
      if (stop) await end(entry);
      else await linger(entry, (wait_s ?? 0) * 1000, signal);
      return { text: await this.takeReport(entry) };
    },
  });

  /** For the dock. */
  list(chat: string): BackgroundCommand[] {
    return this.of(chat)
      .filter(({ dismissed }) => !dismissed)
      .map(({ id, command, onDraft, exitCode, output, ports }) => ({ id, command, onDraft, exitCode, output, ports }));
  }

  /** Whether one of the chat's may still be writing to the workspace. */
  hasRunning(chat: string): boolean {
    return this.of(chat).some((entry) => !entry.onDraft && isRunning(entry));
  }

  /** Throws if no more may start. */
  checkRoom(): void {
    if (this.entries.filter(isRunning).length < MAX_RUNNING) return;
    throw new DrydockError(
      "command.too_many",
      `${MAX_RUNNING} background commands are running already, counting those of other chats. Stop one with ${BACKGROUND_TOOL} first, or ask the user to stop another chat's.`,
    );
  }

  /** `exitCode` is undefined if it is still running after a first look. */
  async add(launch: Launch): Promise<{ id: number; text: string; exitCode?: number | null }> {
    let isInCall = true;
    const process = launch.start((text) => {
      entry.output = (entry.output + text).slice(-SHOWN_CHARS);
      this.onChange(entry.chat);
    });
    const ended = process.done.then(({ exitCode, output, leftRunning }) => {
      const left = `\nIt left ${leftRunning.join(", ")} running, which was ended with it. Leave out the &.`;
      Object.assign(entry, { exitCode, ports: [], unread: output + (leftRunning.length > 0 ? left : "") });
      this.onChange(entry.chat, isInCall || exitCode === null ? undefined : entry);
    });
    const entry: Entry = { ...launch, process, ended, id: ++this.lastId, unread: "", output: "", ports: [] };
    const stale = this.entries.filter((other) => !isRunning(other)).slice(0, -MAX_ENDED);
    this.entries = [...this.entries.filter((other) => !stale.includes(other)), entry];
    this.onChange(entry.chat);
    this.watchPorts(entry).catch(logged("Looking for a background command's ports"));
    await linger(entry, FIRST_LOOK_MS);
    const text = await this.takeReport(entry);
    isInCall = false;
    return { id: entry.id, text, exitCode: entry.exitCode };
  }

  /** Starts a command in a tree of the sandbox, which is closed when it ends. `loopback` is the tree's `chat`. */
  addOnDraft(
    { chat, command, sandbox, tree, loopback }: Pick<Launch, "chat" | "command"> & DraftPlace,
    toRun: Command,
  ): ReturnType<BackgroundCommands["add"]> {
    return this.add({
      ...{ chat, command, onDraft: true },
      start(onOutput) {
        // Many servers take the address to bind from HOST, and some would open a browser.
        const process = tree.start({ ...toRun, env: { ...toRun.env, HOST: "127.0.0.1", BROWSER: "none" }, onOutput });
        // Listing the ports also gives up those that it had forwarded.
        process.done
          .then(() => tree.close())
          .then(() => sandbox.ports(loopback))
          .catch(logged("Ending a background command"));
        return process;
      },
      servers: (process) => serversOf(process, { sandbox, tree, chat: loopback }),
    });
  }

  /** The ports of the chat's running commands, or of the one with this id. */
  async servers(chat: string, id?: number): Promise<ServerPort[]> {
    const running = this.of(chat).filter((entry) => isRunning(entry) && (id ?? entry.id) === entry.id);
    return (await Promise.all(running.map((entry) => this.refreshPorts(entry)))).flat();
  }

  /** Waits until a command of the chat listens, on `port` if that is given. Throws `server.absent`, saying why not. */
  async waitForServer(
    chat: string,
    { id, port, seconds, signal }: { id?: number; port?: number; seconds: number; signal: AbortSignal },
  ): Promise<ServerPort> {
    const candidates = this.of(chat).filter((each) => (id ?? each.id) === each.id);
    const entry = candidates.findLast(isRunning) ?? candidates.at(-1);
    if (!entry) throw new DrydockError("server.absent", "This chat has no server. Start one in the background first.");
    const matching = async () =>
      (await this.servers(chat, id)).filter((server) => !port || [server.port, server.local].includes(port));
    // A command that listens already is not going to open the port that is asked for.
    const patience = entry.ports.length > 0 ? 0 : seconds;
    const [found] = await untilListening(matching, { ended: entry.ended, seconds: patience, signal });
    if (found) return found;
    const others = (await this.servers(chat)).map((server) => server.port);
    const why =
      others.length > 0 && port
        ? `Port ${port} is not one of this chat's servers, which listen on ${others.join(", ")}.`
        : `There is no server from "${entry.command}". ${whyNoServer(entry, seconds)}\n${entry.output.trimEnd()}`;
    throw new DrydockError("server.absent", why.trimEnd());
  }

  /** What the model has yet to hear: the commands that ended while it was not looking. */
  takeNews(chat: string): Promise<string[]> {
    const ended = this.of(chat).filter((entry) => !isRunning(entry) && !entry.reported);
    return Promise.all(ended.map((entry) => this.takeReport(entry)));
  }

  /** Stops a command that is running, and takes one that has ended off the dock. */
  async close(chat: string, id: number): Promise<void> {
    const entry = this.of(chat).find((each) => each.id === id);
    if (!entry) return;
    if (isRunning(entry)) return end(entry);
    entry.dismissed = true;
    this.onChange(chat);
  }

  /** Stops a chat's commands, or every chat's. */
  async stopAll(chat?: string): Promise<void> {
    await Promise.all((chat ? this.of(chat) : this.entries).map(end));
  }

  private of(chat: string): Entry[] {
    return this.entries.filter((entry) => entry.chat === chat);
  }

  private async watchPorts(entry: Entry): Promise<void> {
    for (let ms = PORT_POLL_MS.first; isRunning(entry); ms = Math.min(ms * 1.2, PORT_POLL_MS.last)) {
      await linger(entry, ms);
      await this.refreshPorts(entry);
    }
  }

  private async refreshPorts(entry: Entry): Promise<ServerPort[]> {
    const ports = isRunning(entry) ? await entry.servers(entry.process) : [];
    if (isRunning(entry) && JSON.stringify(ports) !== JSON.stringify(entry.ports)) {
      entry.ports = ports;
      this.onChange(entry.chat);
    }
    return entry.ports;
  }

  private async takeReport(entry: Entry): Promise<string> {
    const places = (await this.refreshPorts(entry)).map(({ port, local, exposed }) => {
      const warning = exposed ? " Other machines can reach it too. Restart it bound to 127.0.0.1." : "";
      return `\nThe user reaches port ${port} at http://localhost:${local}.${warning}`;
    });
    const output = ((await entry.process.takeOutput()) + entry.unread).trimEnd();
    Object.assign(entry, { unread: "", reported: !isRunning(entry) });
    return `${headline(entry)}\n${output || "(no new output)"}${places.join("")}`;
  }
}

function isRunning(entry: Entry): boolean {
  return entry.exitCode === undefined;
}

async function end(entry: Entry): Promise<void> {
  await entry.process.stop();
  await entry.ended;
}

/** Waits for that long, or until the command ends. */
async function linger(entry: Entry, ms: number, signal?: AbortSignal): Promise<void> {
  const waited = delay(ms, undefined, { signal, ref: false }).catch((error: unknown) => {
    if (!signal?.aborted) throw error;
  });
  await Promise.race([entry.ended, waited]);
}

function headline(entry: Entry): string {
  return `Background command ${entry.id} ${stateOf(entry)}: ${entry.command}`;
}
