import type { Agent } from "../../agent/agent.ts";
import type { Ending } from "../../agent/ending.ts";
import { textOf } from "../../agent/stuck.ts";
import type { Feature } from "../../chat/feature.ts";
import { isSmallWindow } from "../../library/small-window.ts";
import { NO_TOOLS } from "../../models/failures.ts";
import { byEnding } from "./path-endings.ts";
import { plainIntent } from "./task.ts";

const GUIDED = "guided";

/** Help for weak models: guided mode, in which the host decides every step, and a head start in the tool loop. */
export const guided: Feature = {
  hooks: {
    profileFor: ({ isSmall, lacksTools }) => (isSmall || lacksTools ? GUIDED : undefined),
    driver(agent) {
      if (!isGuided(agent)) return undefined;
      return async () => new (await import("./driver.ts")).Driver(agent).next();
    },
    takeOver(agent, ending) {
      if (!cannotCallTools(agent, ending)) return undefined;
      agent.emit({ type: "notice", text: "This model does not call tools, so the chat goes on in guided mode." });
      return GUIDED;
    },
    async beforeRequest(agent) {
      const isSmall = isSmallWindow(agent.contextWindow) || agent.model.client.isSmall;
      if (isSmall && agent.name === "main" && !isGuided(agent)) await (await import("./briefing.ts")).brief(agent);
    },
    wrapCall: byEnding,
  },
};

function isGuided({ name, run }: Agent): boolean {
  return name === "main" && run.profile.name === GUIDED;
}

/** The server refuses tools, or a model that has never made a call writes one out, or the code that it should apply. */
function cannotCallTools({ transcript, toolbox, contextWindow }: Agent, ending: Ending): boolean {
  if (ending.status === "failed")
    return ending.failure.code === "model.rejected" && NO_TOOLS.test(ending.failure.message);
  const { callIds, run, conversation } = transcript.state;
  if (ending.status !== "completed" || callIds.size > 0 || !isSmallWindow(contextWindow)) return false;
  const reply = textOf(run?.rounds.at(-1));
  const message = conversation.events.findLast((event) => event.type === "user.message")?.text ?? "";
  const namesTool = toolbox.existing.some((name) => name.includes("_") && reply.includes(name));
  return plainIntent(message) === "change" && (namesTool || reply.includes("```"));
}
