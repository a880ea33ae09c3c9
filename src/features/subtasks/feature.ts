import fs from "node:fs/promises";
import { Type } from "@sinclair/typebox";
import type { ChatStore } from "../../chat/chat-store.ts";
import type { Feature, ParentAgent } from "../../chat/feature.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { Delegation, delegatesOf } from "./delegation.ts";
import { jobsOf } from "./job-controls.ts";
import { memoryPlace } from "./places.ts";

const DESCRIPTION_CHARS = 80;

const DELEGATE = {
  name: "delegate",
  label: { icon: "type-hierarchy-sub", doing: "Delegating", done: "Delegated", subject: ["task"] },
};

export const subtasks: Feature = {
  toolsForRun: subtaskTools,
  labels: [DELEGATE],
  commands: {
    adopt: {
      description: "Take a subtask's draft that was kept aside, by its id, and review it",
      task: async (chat, id) => jobsOf(chat).adoptTask(id),
    },
  },
  jobs: jobsOf,
  betweenRounds: (chat) => jobsOf(chat).report(),
  hasNews: (chat) => jobsOf(chat).collect(),
  afterTask: (chat) => jobsOf(chat).releaseDiscarded(),
  mounts: ({ workspace, options }) =>
    options.settings().acceptanceMemory === false
      ? []
      : [{ name: "@rules/acceptance", dir: memoryPlace(workspace.storageDir).shown }],
  clearStatistics: ({ workspace }) => fs.rm(memoryPlace(workspace.storageDir).dir, { recursive: true, force: true }),
};

/** `delegate`, and the tool that waits for its background jobs. All the rest loads at their first call. */
function subtaskTools(chat: ChatStore, parent: ParentAgent): Tool[] {
  const profiles = delegatesOf(parent.profile, parent.library);
  if (profiles.length === 0) return [];
  // Not listed: `lean` and `guided`, which stand in for `code`, and `tutor`, since a subagent has no quiz.
  const offered = profiles.filter(
    ({ name, origin }, index) => index === 0 || !["lean", "guided", "tutor"].includes(name) || origin !== "built-in",
  );
  const lines = offered.map(({ name, description }) => `${name}: ${description.slice(0, DESCRIPTION_CHARS)}`);
  return [
    defineTool({
      ...DELEGATE,
      description: `Give a subagent a self-contained task; calls in one reply run in parallel. Its work joins your draft if it passes acceptance. write: globs it may change. Profiles:\n${lines.join("\n")}`,
      parameters: Delegation,
      effect: "draft",
      concurrent: true,
      timeoutMs: Number.POSITIVE_INFINITY,
      async run(args, context) {
        const { delegate } = await import("./delegate.ts");
        return delegate(args, context, parent, await jobsOf(chat).scheduler());
      },
    }),
    defineTool({
      name: "jobs",
      description: "Report on background jobs. With wait, first wait until those in ids (default: all) have ended.",
      loadable: "wait for background subtasks",
      parameters: Type.Object({ wait: Type.Optional(Type.Boolean()), ids: Type.Optional(Type.Array(Type.String())) }),
      effect: "host",
      timeoutMs: Number.POSITIVE_INFINITY,
      async run(args, context) {
        const { reportJobs } = await import("./report-jobs.ts");
        return reportJobs(args, context, await jobsOf(chat).scheduler());
      },
    }),
  ];
}
