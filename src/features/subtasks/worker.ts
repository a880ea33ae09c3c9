import { Type } from "@sinclair/typebox";
import { callsOf } from "../../agent/acceptance.ts";
import type { Transcript } from "../../agent/transcript.ts";
import type { ChatStore } from "../../chat/chat-store.ts";
import { allowsTool, isListed } from "../../library/profile-rules.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { Profile } from "../../protocol/profile.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { BUILT_IN, type ToolSource } from "../../tools/toolbox.ts";
import type { SubtaskSpec } from "./contract.ts";
import { WORK } from "./places.ts";
import { type JobScope, Subagent } from "./subagent.ts";

const submitTool = defineTool({
  name: "submit",
  description: "Hand in your finished work. summary: what you did or found. result: the JSON value asked for, if any.",
  parameters: Type.Object({ summary: Type.String(), result: Type.Optional(Type.Unknown()) }),
  effect: "control",
  run: async ({ summary, result }) => ({ text: "Submitted.", end: { summary, value: result } }),
});

/** The agent that does a subtask's work, in a draft over the chat's as that is now limited. */
export function workerFor(job: JobScope): Subagent {
  const { chat, spec, signal, takeTurn } = job;
  const { parent, model, write } = spec;
  const skills = parent.library.skills
    .map(({ name }) => name)
    .filter((name) => isListed(parent.profile.skills, name) && isListed(spec.profile.skills, name));
  // What may not run real commands may not have a subagent run them through the shell either.
  const deny = [...spec.profile.tools.deny, ...(allowsTool(parent.profile, "run_command") ? [] : ["run_command"])];
  const profile = { ...spec.profile, skills, tools: { ...spec.profile.tools, deny } };
  const over = chat.draft;
  const mounts = over.mounts.filter(({ name }) => !name.startsWith("@skills/") || skills.includes(name.slice(8)));
  return new Subagent(job, {
    kind: "subagent",
    name: WORK,
    profile,
    model,
    tools: toolsFor(spec, chat),
    endTool: submitTool,
    over,
    scopes: [profile, { write }],
    mounts,
    header: [`Role: subagent (${profile.name})`, "Phase: work", `Output paths: ${outputPaths(spec)}`],
    signal,
    beforeRequest: takeTurn,
  });
}

/** The task, and how it will be judged. */
export function briefOf({ task, contract: { schemas, checks, review, maxTurns } }: SubtaskSpec): string {
  const terms = [
    ...schemas.map((schema) => `The result that you submit must satisfy this JSON Schema: ${JSON.stringify(schema)}`),
    checks.length > 0 && `After you submit, the host runs these checks on your draft: ${checks.join(", ")}.`,
    review && "A reviewer then reads your work.",
    `You have at most ${maxTurns} replies${review ? ", shared with the reviewer" : ""}.`,
  ];
  return `${task}\n\n${terms.filter(Boolean).join("\n")}`;
}

export function artifactsOf(transcript: Transcript): string[] {
  const written = callsOf(transcript).flatMap(({ result: { detail } }) =>
    detail && "path" in detail ? (detail.path ?? []) : [],
  );
  return [...new Set(written.filter((path) => path.startsWith("@artifacts/")))];
}

export function picturesOf(transcript: Transcript): Job["pictures"] {
  const renders = callsOf(transcript).flatMap(({ result: { detail, images = [] } }) =>
    detail?.kind === "picture" ? [[detail.path, images] as const] : [],
  );
  return renders.length > 0 ? [...new Map(renders).values()].flat() : undefined;
}

function toolsFor({ profile, parent }: SubtaskSpec, chat: ChatStore): ToolSource[] {
  const usable = ({ name, effect, subagents }: Tool) =>
    effect !== "control" && subagents !== "never" && (subagents !== "if-named" || names(profile, name));
  return [
    { source: BUILT_IN, tools: chat.services.tools.filter(usable) },
    ...parent.provided.map(({ source, tools }) => ({
      source,
      tools: tools.filter(({ name }) => names(profile, name)),
    })),
  ];
}

function names({ tools }: Profile, name: string): boolean {
  return (tools.allow ?? []).some((entry) => !/^(!|\*+$)/.test(entry) && isListed([entry], name));
}

function outputPaths({ write, profile, parent }: SubtaskSpec): string {
  const lists = [write, profile.write, parent.profile.write].filter((list) => list !== undefined);
  if (lists.some((list) => list.length === 0)) return "@artifacts/ only; the project is read-only";
  const distinct = [...new Set(lists.map((list) => list.join(", ")))];
  return `${distinct.join(" within ") || "any file of the project"}; @artifacts/`;
}
