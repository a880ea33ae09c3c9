import path from "node:path";
import { Type } from "@sinclair/typebox";
import { TIME_LIMIT_S } from "../../sandbox/interpreter/limits.ts";
import { ShellWorkers } from "../../sandbox/interpreter/shell-workers.ts";
import type { Scratch } from "../../sandbox/interpreter/stage.ts";
import type { Draft } from "../../workspace/draft.ts";
import { defineTool, type Tool } from "../tool.ts";

/** The `shell` tool, and the threads that it runs scripts in. */
export class ShellTools {
  readonly tools: Tool[];
  private readonly workers: ShellWorkers;
  private readonly scratches = new WeakMap<Draft, Scratch>();

  constructor({ installDir, timeLimitS = TIME_LIMIT_S }: { installDir: string; timeLimitS?: number }) {
    this.workers = new ShellWorkers(path.join(installDir, "dist", "shell.worker.js"));
    const shell = defineTool({
      name: "shell",
      description:
        "Sandboxed bash on the draft: coreutils (mv, rm), sed, awk, jq, node (QuickJS). No host programs or network.",
      parameters: Type.Object({ command: Type.String() }),
      effect: "draft",
      timeoutMs: Number.POSITIVE_INFINITY,
      run: async ({ command }, context) => {
        const { runScript } = await import("../../sandbox/interpreter/run-script.ts");
        const scratch: Scratch = this.scratches.get(context.draft) ?? new Map();
        this.scratches.set(context.draft, scratch);
        // Stop ends the script at once; what it had written by then must still reach the draft whole.
        return context.shield(runScript(command, context, { workers: this.workers, scratch, timeLimitS }));
      },
    });
    this.tools = [shell];
  }

  dispose(): Promise<void> {
    return this.workers.dispose();
  }
}
