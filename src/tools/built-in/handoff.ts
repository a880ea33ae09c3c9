import { Type } from "@sinclair/typebox";
import type { Library } from "../../library/library.ts";
import { widens } from "../../library/profile-rules.ts";
import { approve } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { matchKnown } from "../repair/known-value.ts";
import { defineTool, type Tool } from "../tool.ts";

export function handoffTool(library: Library, hasPendingJobs: () => boolean): Tool {
  const names = library.profiles.map(({ name }) => name);
  const lines = library.profiles.map(({ name, description }) => `${name}: ${description}`);
  return defineTool({
    name: "handoff",
    description: `Pass this run and its draft to another profile, with a brief of what it is to do.\n${lines.join("\n")}`,
    loadable: "pass the run to another profile",
    parameters: Type.Object({ profile: Type.String(), brief: Type.String() }),
    effect: "control",
    async run({ profile, brief }, { run, ask }) {
      const target = library.profile(matchKnown(profile, names) ?? profile);
      if (target.name === run.profile.name) {
        throw new DrydockError("handoff.same", `You are already the ${target.name} profile. Go on with the task.`);
      }
      if (hasPendingJobs()) {
        throw new DrydockError(
          "handoff.pending",
          "Subtasks are still running. Wait for them, then call this tool again.",
        );
      }
      if (widens(run.profile, target)) {
        if (run.unattended) {
          throw new DrydockError(
            "handoff.widens",
            `The ${target.name} profile may do more than ${run.profile.name}, which --yes does not approve. End with your brief; the user can go on with --continue --profile ${target.name}.`,
          );
        }
        await approve(ask, `handoff:${target.name}`, {
          kind: "approval",
          topic: "handoff",
          title: `Continue as ${target.name}, which may do more than ${run.profile.name}?`,
          subject: target.name,
          note: brief,
          choices: [{ id: "once", label: "Hand over" }],
        });
      }
      return { text: `You now work as the ${target.name} profile. Your brief: ${brief}`, handoff: target.name };
    },
  });
}
