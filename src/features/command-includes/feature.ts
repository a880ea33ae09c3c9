import type { Agent } from "../../agent/agent.ts";
import type { Feature } from "../../chat/feature.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { EventOf } from "../../protocol/events.ts";
import { callForHost } from "../../tools/pipeline.ts";
import { resultLimit, spill } from "../../tools/spill.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";

type Include = NonNullable<EventOf<"user.message">["includes"]>[number];

const TOPIC = "include:";
/** The includes of one message share the room of this many results. */
const RESULTS_PER_MESSAGE = 3;

/**
 * Gives the model a slash command's `@file` and `` !`command` ``. They go through `read_file` and `shell`, so that a
 * repository's command can do no more than the model could, and asks where the model's call would.
 */
export const commandIncludes: Feature = {
  hooks: {
    async beforeRequest(agent) {
      const { events } = agent.transcript.state.conversation;
      const recent = events.slice(
        Math.max(
          0,
          events.findLastIndex(({ type }) => type === "reply"),
        ),
      );
      const done = new Set(recent.flatMap((event) => (event.type === "note" ? event.topic : [])));
      for (const { seq, includes = [] } of recent.filter((event) => event.type === "user.message")) {
        const limit = Math.floor(resultLimit(agent.contextWindow) * Math.min(1, RESULTS_PER_MESSAGE / includes.length));
        for (const [index, include] of includes.entries()) {
          const topic = `${TOPIC}${seq}:${index}`;
          const result = done.has(topic) ? undefined : await resultOf(include, agent, limit);
          if (!result) continue;
          const name = include.kind === "file" ? `@${include.label}` : `\`${include.label}\``;
          const text = `[${name}]\n${await spill(agent.redact(result.text), limit, agent.outputDir)}`;
          const label = result.code ? `${name}: ${result.text.trim().split("\n").at(-1)}` : `Included ${name}.`;
          agent.emit({ type: "note", topic, text, label });
        }
      }
    },
  },
};

/** Undefined for an `@word` that names no file. */
async function resultOf({ kind, value }: Include, agent: Agent, limit: number) {
  try {
    if (kind === "command") return await callForHost("shell", { command: value }, agent, limit);
    const stat = (await agent.draft.locate(value).catch(unlessRefused))?.stat;
    if (!stat && !/[./]/.test(value)) return undefined;
    return await callForHost(stat?.kind === "directory" ? "list_files" : "read_file", { path: value }, agent, limit);
  } catch (error) {
    agent.signal.throwIfAborted();
    if (!(error instanceof DrydockError)) throw error;
    return { code: error.code, text: error.message };
  }
}
