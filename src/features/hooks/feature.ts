import type { Feature } from "../../chat/feature.ts";
import type { Hooks } from "./hooks.ts";
import type { HooksHost } from "./run-hook.ts";

export type { HooksHost };

/** Runs hooks in Claude Code's format. The code for that loads only in a workspace that has some. */
export function hooks(host: HooksHost): Feature {
  let loading: Promise<Hooks> | undefined;
  const load = () => (loading ??= import("./hooks.ts").then(({ Hooks }) => new Hooks(host)));
  return {
    hooks: {
      wrapCall: async (call, context, run) =>
        context.library.hooks.length > 0 ? (await load()).wrapCall(call, context, run) : run(call.args),
      beforeRequest: async (agent) =>
        agent.library.hooks.length > 0 ? (await load()).beforeRequest(agent) : undefined,
      beforeEnd: async (agent, ending) =>
        agent.library.hooks.length > 0 ? (await load()).beforeEnd(agent, ending) : undefined,
    },
  };
}
