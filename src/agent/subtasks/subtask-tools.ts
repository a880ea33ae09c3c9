import { type Static, Type } from "@sinclair/typebox";
import type { Library } from "../../library/library.ts";
import { isListed } from "../../library/profile-rules.ts";
import { Acceptance, type Profile } from "../../protocol/profile.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import type { Board } from "./board.ts";
import type { Parent } from "./job-host.ts";

const DESCRIPTION_CHARS = 80;

const Delegation = Type.Object({
  task: Type.String(),
  profile: Type.Optional(Type.String()),
  write: Type.Optional(Type.Array(Type.String())),
  background: Type.Optional(Type.Boolean()),
  // A misspelt term must not quietly weaken the contract.
  acceptance: Type.Optional(Type.Object(Acceptance.properties, { additionalProperties: false })),
});
export type Delegation = Static<typeof Delegation>;

/** The profiles that `parent` may start, its default first. */
export function delegatesOf(parent: Profile, library: Library): Profile[] {
  const allowed = library.profiles.filter(({ name }) => isListed(parent.delegates, name));
  return allowed.toSorted((a, b) => Number(b.name === "code") - Number(a.name === "code"));
}

/** `delegate`, and the tool that waits for its background jobs. All the rest loads at their first call. */
export function subtaskTools(parent: Parent, board: () => Promise<Board>): Tool[] {
  const profiles = delegatesOf(parent.profile, parent.library);
  if (profiles.length === 0) return [];
  // No choices worth their words: `lean` is `code` for a small window, and a subagent has no quiz to tutor with.
  const offered = profiles.filter(
    ({ name, origin }, index) => index === 0 || !["lean", "tutor"].includes(name) || origin !== "built-in",
  );
  const lines = offered.map(({ name, description }) => `${name}: ${description.slice(0, DESCRIPTION_CHARS)}`);
  return [
    defineTool({
      name: "delegate",
      description: `Give a subagent a self-contained task; calls in one reply run in parallel. Its work joins your draft if it passes acceptance. write: globs it may change. Profiles:\n${lines.join("\n")}`,
      parameters: Delegation,
      effect: "draft",
      concurrent: true,
      timeoutMs: Number.POSITIVE_INFINITY,
      async run(args, context) {
        const { delegate } = await import("./delegate.ts");
        return delegate(args, context, parent, await board());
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
        return reportJobs(args, context, await board());
      },
    }),
  ];
}
