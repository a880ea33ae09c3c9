import type { Engine } from "../../app/engine.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { readOpenFile } from "../../tools/providers/draft-files.ts";
import { outsideTools } from "../../tools/providers/outside-tools.ts";
import { WebviewProvider } from "../../tools/providers/webview/webview-provider.ts";
import type { ToolContext } from "../../tools/tool.ts";
import { connectView } from "../webview-tools/connect-view.ts";
import type { Contribution, Contributions } from "./contributions.ts";
import type { HostToolContext, ReadContext } from "./drydock.d.ts";
import { lmTools } from "./lm-tools.ts";

/** Gives the engine the tools of the panel, of other extensions and of `vscode.lm`. */
export function connectContributions(contributions: Contributions, engine: Engine, warn: (text: string) => void): void {
  const { approvals, preview } = engine;
  const webviews = new WebviewProvider(approvals);
  engine.addProvider(webviews);
  engine.addProvider(lmTools(approvals));

  function connect(contribution: Contribution): () => void {
    switch (contribution.kind) {
      case "skills":
        return engine.addSkillDirs([contribution.dir]);
      case "check":
        return engine.checks.register(contribution.name, async (options) => contribution.check(readContext(options)));
      case "tool": {
        const { source, tool } = contribution;
        const { name, description, parameters, effect = "host", timeoutMs } = tool;
        const run = (args: unknown, context: ToolContext) => tool.run(args as never, toolContext(context, effect));
        const declared = [{ source, name, description, parameters, effect, timeoutMs, run }];
        return engine.addProvider({ source, tools: async ({ notify }) => outsideTools(declared, approvals, notify) });
      }
      case "webview": {
        const { source, frame } = contribution;
        const { view, disconnect } = connectView(frame);
        const remove = webviews.add(view, source);
        if (source === undefined) preview.views.add(view);
        return () => {
          disconnect();
          remove();
          preview.views.delete(view);
        };
      }
    }
  }

  contributions.connectWith((contribution) => {
    try {
      return connect(contribution);
    } catch (error) {
      warn(`An extension's ${contribution.kind} is left out. ${messageOf(error)}`);
      return () => {};
    }
  });
}

function readContext({ draft, signal }: Pick<ToolContext, "draft" | "signal">): ReadContext {
  return {
    signal,
    changedPaths: draft.changes.map(({ path }) => path),
    readFile: async (path) => Uint8Array.from((await readOpenFile(draft, path)).bytes),
  };
}

function toolContext(context: ToolContext, effect: string): HostToolContext {
  return {
    ...readContext(context),
    progress: (text) => context.output(`${text}\n`),
    async writeFile(path, content) {
      context.signal.throwIfAborted();
      if (effect === "read") {
        throw new DrydockError("path.read_only", 'A tool whose effect is "read" cannot write. Declare it as "draft".');
      }
      await context.draft.writeBytes(path, Buffer.from(content));
    },
  };
}
