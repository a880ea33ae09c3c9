import fs from "node:fs/promises";
import type { ChatStore } from "../chat/chat-store.ts";
import type { Feature } from "../chat/feature.ts";
import { decodeUserText } from "../library/user-files.ts";
import { logged } from "../platform/log.ts";
import { type BackgroundCommand, type ServerPort, stateOf } from "../protocol/background.ts";
import { DrydockError } from "../protocol/errors.ts";
import { packageManagerOf, parseManifest, scriptsOf } from "../publish/checks/found-checks.ts";
import { secretFilter } from "../sandbox/processes/secret-values.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { BackgroundCommands } from "../tools/commands/background-commands.ts";
import { scratchOf } from "../tools/shell/shell-tools.ts";
import { elide } from "../tools/spill.ts";
import { joinPath } from "../workspace/paths/roots.ts";

/** A server's output reaches the dock at most this often. */
const SHOW_MS = 200;
const DEV_SCRIPTS = ["dev", "serve", "start"];
const START_S = 60;
const NEWS_BYTES = 3000;

interface Options {
  background: BackgroundCommands;
  sandbox: Sandbox;
  env(): Promise<NodeJS.ProcessEnv>;
  /** A chat that is open. */
  chat(id: string): ChatStore | undefined;
}

/** Brings a chat's background commands to the user and the model, and starts the draft's dev server for the user. */
export class DevServers {
  /** The chats whose dock has an update on its way. */
  private readonly showing = new Set<string>();
  /** By chat, so that a second click on "Try it" starts no second server. */
  private readonly starting = new Map<string, Promise<ServerPort>>();

  /** Tells the model of the commands that have ended since it last looked. */
  readonly feature: Feature = {
    betweenRounds: async (chat) => {
      const { background, sandbox, env } = this.options;
      for (const report of await background.takeNews(chat.id)) {
        const withoutSecrets = await secretFilter(sandbox, chat.services.workspace, await env());
        chat.emit({ type: "note", topic: "background", text: elide(withoutSecrets(report), NEWS_BYTES) });
      }
    },
  };

  constructor(private readonly options: Options) {
    options.background.onChange = (chat, ended) => this.changed(chat, ended);
  }

  /** The command that "Try it" would run, if the drafted project has a script for a dev server. */
  async devCommand({ draft }: ChatStore): Promise<string | undefined> {
    const [root] = draft.workspace.files.roots.all;
    if (!root) return undefined;
    const file = joinPath(root.prefix, "package.json");
    const drafted = (await draft.overlay()).get(file);
    const bytes = drafted === undefined ? await draft.workspace.read(file) : drafted?.bytes;
    const manifest = parseManifest(bytes ? await decodeUserText(bytes) : "");
    const script = DEV_SCRIPTS.find((name) => scriptsOf(manifest).has(name));
    return script && `${packageManagerOf(manifest, await fs.readdir(root.path))} run ${script}`;
  }

  /** A server that shows the draft: one that is running, or else the dev script's. One that never listens is stopped. */
  serveDraft(chat: ChatStore, signal: AbortSignal): Promise<ServerPort> {
    const { starting } = this;
    const server = starting.get(chat.id) ?? this.findOrStart(chat, signal).finally(() => starting.delete(chat.id));
    starting.set(chat.id, server);
    return server;
  }

  private async findOrStart(chat: ChatStore, signal: AbortSignal): Promise<ServerPort> {
    const { background, sandbox, env } = this.options;
    const command = await this.devCommand(chat);
    const running = background.list(chat.id).filter(({ onDraft, exitCode }) => onDraft && exitCode === undefined);
    const known = running.find((each) => each.command === command) ?? running.find(({ ports }) => ports.length > 0);
    if (known) return background.waitForServer(chat.id, { id: known.id, seconds: START_S, signal });
    if (!command)
      throw new DrydockError("server.absent", `package.json has no script named ${DEV_SCRIPTS.join(", ")}.`);
    background.checkRoom();
    const tree = await sandbox.open({
      ...{ files: await chat.draft.overlay(), visible: await chat.draft.visibility(), confined: true },
      ...{ scratch: scratchOf(chat.id), chat: chat.id, installsOf: chat.id, purpose: "background" },
    });
    const { id } = await background.addOnDraft(
      { chat: chat.id, command, sandbox, tree, loopback: chat.id },
      { command, env: await env() },
    );
    return background.waitForServer(chat.id, { id, seconds: START_S, signal }).catch(async (error: unknown) => {
      await tree.close();
      throw error;
    });
  }

  private changed(id: string, ended?: BackgroundCommand): void {
    const chat = this.options.chat(id);
    if (!chat) return;
    if (ended) {
      const text = `The background command ${stateOf(ended)}: ${ended.command}`;
      chat.ifFree(() => chat.emit({ type: "notice", text })).catch(logged("Reporting a background command's exit"));
    }
    if (this.showing.has(id)) return;
    this.showing.add(id);
    setTimeout(() => {
      this.showing.delete(id);
      chat.transcript.live({ type: "live.background", commands: this.options.background.list(id) });
    }, SHOW_MS).unref();
  }
}
