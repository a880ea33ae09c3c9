import { existsSync } from "node:fs";
import path from "node:path";
import { Type } from "@sinclair/typebox";
import { secretFilter } from "../../sandbox/processes/secret-values.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { defineTool, type Tool } from "../tool.ts";
import { BackgroundCommands } from "./background-commands.ts";

/** `run_command`, and the tool that reads and stops what it started in the background. */
export class CommandTools {
  readonly tools: Tool[];
  readonly background = new BackgroundCommands();
  private readonly closing = new AbortController();
  private readonly calls = new Set<Promise<unknown>>();

  /** `env` gives the user's environment without Drydock's provider keys. */
  constructor(options: { approvals: Approvals; sandbox: Sandbox; env(): Promise<NodeJS.ProcessEnv> }) {
    const host = { ...options, background: this.background, closing: this.closing.signal };
    const runCommand = defineTool({
      name: "run_command",
      label: { icon: "terminal", doing: "Running", done: "Ran", subject: ["command"] },
      description: `Run a ${process.platform === "win32" ? "PowerShell " : ""}command as the user, on their real files, with approval and no stdin. Commits the draft first, unless it only reads. Use background for servers.`,
      parameters: Type.Object({
        command: Type.String(),
        cwd: Type.Optional(Type.String()),
        timeout_s: Type.Optional(Type.Number()),
        background: Type.Optional(Type.Boolean()),
      }),
      effect: "host",
      subagents: "never",
      loadable: "act as the user, with approval: git writes, deploys",
      standsInFor: "shell",
      timeoutMs: Number.POSITIVE_INFINITY,
      run: (args, context) => {
        const call = import("./run-command.ts").then((module) => module.runCommand(args, context, host));
        this.calls.add(call);
        return call.finally(() => this.calls.delete(call));
      },
    });
    this.tools = [runCommand, this.background.tool].map((tool) => ({
      ...tool,
      async run(args, context) {
        const output = await tool.run(args, context);
        const withoutSecrets = await secretFilter(options.sandbox, context.draft.workspace, await options.env());
        return { ...output, text: withoutSecrets(output.text) };
      },
    }));
  }

  hasRunning(chat: string): boolean {
    return this.background.hasRunning(chat);
  }

  /** Ends every process that these tools started. */
  async dispose(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.calls, this.background.stopAll()]);
  }
}

/** Makes the changes of a command that a crash interrupted undoable. With none, it costs one look at the disk. */
export async function recoverCommands(workspace: Workspace): Promise<void> {
  if (!existsSync(path.join(workspace.storageDir, "commands"))) return;
  await (await import("./change-recorder.ts")).recordAbandoned(workspace);
}
