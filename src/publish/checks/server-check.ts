import { randomUUID } from "node:crypto";
import { secretFilter } from "../../sandbox/processes/secret-values.ts";
import { serversOf, untilListening, whyNoServer } from "../../sandbox/servers.ts";
import type { ChecksOptions } from "./check.ts";
import type { CommandJob, Verdict } from "./command-check.ts";
import { inputsOf } from "./command-inputs.ts";
import { leavesCopy } from "./copy-escapes.ts";
import type { DraftView } from "./draft-view.ts";

const OUTPUT_CHARS = 2000;
/** Without a `timeout_s` below it, a server gets this long to listen. */
const MAX_START_S = 120;

/** Starts a server on the view's files, loads pages from it in a browser, and ends both. */
export async function runServerCheck(
  job: CommandJob & { pages: string[] },
  view: DraftView,
  { sandbox, loadPages }: ChecksOptions,
): Promise<Verdict> {
  const { command, confined, env, signal } = job;
  const id = await sandbox.treeOf(view.overlay, signal);
  // Under a name of its own it has its own loopback, and does not follow the chat's draft.
  const name = `server-check-${randomUUID()}`;
  try {
    const tree = await sandbox.open({
      ...{ confined, signal, scratch: name, chat: name, purpose: "background", installsOf: job.chat },
      files: view.overlay,
      visible: confined ? await view.visibility() : undefined,
    });
    const culprit = tree.backEnd === "copy" && leavesCopy(command, await inputsOf(command, view), view, tree, env.HOME);
    if (culprit) {
      const text = `It was not run: ${culprit} names the workspace by its absolute path, so it would serve the user's files.`;
      return { status: "unverified", tree: id, text };
    }
    const server = tree.start({ command, cwd: view.root.path, env, signal, onOutput: job.output });
    const servers = () => serversOf(server, { sandbox, tree, chat: name });
    const seconds = Math.min(job.timeoutS, MAX_START_S);
    const isUp = (await untilListening(servers, { ended: server.done, seconds, signal })).length > 0;
    const { problems, notes } = isUp ? await loadPages(job.pages, servers, signal) : { problems: undefined, notes: [] };
    await server.stop();
    signal.throwIfAborted();
    const ended = await server.done;
    const passed = problems?.length === 0;
    const lines = [
      problems?.map(({ path, message }) => `${path}: ${message}`) ??
        `The server did not start. ${whyNoServer(ended, seconds)}`,
      passed && `These pages loaded cleanly: ${job.pages.join(", ")}`,
      notes,
      !passed && [
        `The server's output ends:\n${ended.output.slice(-OUTPUT_CHARS).toWellFormed()}`,
        ...tree.explain(ended.output),
      ],
    ];
    const withoutSecrets = await secretFilter(sandbox, view.workspace, env);
    return {
      status: passed ? "passed" : "failed",
      tree: id,
      text: withoutSecrets(lines.flat().filter(Boolean).join("\n").trimEnd()),
    };
  } finally {
    await sandbox.endChat(name, { forget: true });
  }
}
