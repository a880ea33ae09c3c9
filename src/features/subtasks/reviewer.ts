import { type Static, Type } from "@sinclair/typebox";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Profile } from "../../protocol/profile.ts";
import { named } from "../../publish/publish.ts";
import { readFileTool } from "../../tools/built-in/read-file.ts";
import { elide, resultLimit } from "../../tools/spill.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";
import { BUILT_IN } from "../../tools/toolbox.ts";
import type { Draft } from "../../workspace/draft.ts";
import { formatHunks } from "../../workspace/text/hunks.ts";
import { type JobScope, Subagent } from "./subagent.ts";

const DEFAULT_TURNS = 8;
const DEFAULT_TIMEOUT_S = 600;

const PROFILE: Profile = {
  name: "reviewer",
  description: "Judges a subtask's work",
  origin: "built-in",
  prompt: "",
  replacesPrompt: true,
  tools: {
    allow: ["list_files", "search_files", "read_file"],
    deny: [],
    descriptions: { read_file: "Read a text file, image or PDF." },
    // A reviewer reads files whole, and a small model fills in every range that it is offered.
    omit: ["line_count", "start_char", "max_chars", "pages"],
  },
  write: [],
  skills: [],
};

const Issue = Type.Object({
  path: Type.Optional(Type.String()),
  code: Type.Optional(Type.String()),
  message: Type.String(),
});
const Verdict = Type.Object({
  accepted: Type.Boolean(),
  issues: Type.Optional(Type.Array(Type.Union([Type.String(), Issue]))),
});
type Verdict = Static<typeof Verdict>;

/** Has a fresh, read-only agent judge the job's latest submission. Returns its objections; throws if it has no verdict. */
export async function review(job: JobScope, work: Draft, name: string): Promise<Problem[]> {
  const { chat, spec, card } = job;
  const { reviewerTurns = DEFAULT_TURNS, reviewerTimeout = DEFAULT_TIMEOUT_S } = chat.services.options.settings();
  const model = await spec.parent.access.forRole("reviewer", spec.parent.model);
  const maxChars = resultLimit(model.client.model.contextWindow);
  const reading = await Reading.of(work, card.job.artifacts, maxChars);
  const clock = AbortSignal.timeout(reviewerTimeout * 1000);
  let turns = 0;

  const reviewer: Subagent = new Subagent(job, {
    kind: "reviewer",
    name,
    profile: PROFILE,
    model,
    tools: [{ source: BUILT_IN, tools: chat.services.tools.map((tool) => reading.watch(tool)) }],
    endTool: verdictTool(reading),
    over: work,
    scopes: [PROFILE],
    mounts: work.mounts.map((mount) => ({ ...mount, writable: false })),
    header: ["Role: reviewer", "Phase: review", "Output paths: none"],
    signal: AbortSignal.any([job.signal, clock]),
    beforeRequest() {
      if (++turns > reviewerTurns) {
        throw new DrydockError("review.turn_limit", `No verdict in ${reviewerTurns} turns (drydock.reviewerTurns).`);
      }
      job.takeTurn();
      reading.show(reviewer);
    },
  });
  try {
    const { value } = await reviewer.run(await briefOf(job, work, reading, maxChars));
    return objectionsOf(value as Verdict);
  } catch (error) {
    if (!clock.aborted) throw error;
    throw new DrydockError("review.timeout", `No verdict in ${reviewerTimeout} s (drydock.reviewerTimeout).`);
  } finally {
    await reviewer.close();
    card.update({ records: reviewer.finalRecords });
  }
}

/** Which of the changed files the reviewer has yet to see. A read counts once a request has carried its result. */
class Reading {
  private readonly opened = new Set<string>();

  /** `unread` says of each file whether it fits one result, and so must be read whole. */
  private constructor(readonly unread: Map<string, boolean>) {}

  static async of(work: Draft, artifacts: string[], maxChars: number): Promise<Reading> {
    const unread = new Map<string, boolean>();
    const texts = work.changes.filter(({ kind, binary }) => kind !== "deleted" && !binary).map(({ path }) => path);
    for (const path of [...texts, ...artifacts]) {
      const { stat } = await work.locate(path);
      if (stat) unread.set(path, texts.includes(path) && stat.size <= maxChars / 2);
    }
    return new Reading(unread);
  }

  watch(tool: Tool): Tool {
    if (tool.name !== readFileTool.name) return tool;
    const run: Tool["run"] = async (args, context) => {
      const output = await tool.run(args, context);
      for (const path of output.paths ?? []) this.opened.add(path);
      return output;
    };
    return { ...tool, run };
  }

  show({ transcript }: Subagent): void {
    const seen = transcript.events.flatMap((event) => (event.type === "draft.changed" ? (event.patch.seen ?? []) : []));
    for (const [path, whole] of this.unread) {
      if (whole ? seen.some((file) => file.path === path) : this.opened.has(path)) this.unread.delete(path);
    }
  }
}

function verdictTool({ unread }: Reading): Tool {
  return defineTool({
    name: "verdict",
    description: "End the review. If you do not accept the work, give each fault that must be fixed in issues.",
    parameters: Verdict,
    effect: "control",
    async run(verdict, { nameOf }) {
      if (verdict.accepted && unread.size > 0) {
        throw new DrydockError(
          "review.unread",
          `You cannot accept what you have not read. Call ${nameOf("read_file")} on all of ${named([...unread.keys()])}, and give your verdict in a later reply.`,
        );
      }
      return { text: "Recorded.", end: { summary: verdict.accepted ? "Accepted." : "Not accepted.", value: verdict } };
    },
  });
}

function objectionsOf({ accepted, issues = [] }: Verdict): Problem[] {
  if (accepted) return [];
  const given = issues.length > 0 ? issues : ["The reviewer did not accept the work. Compare it with the task again."];
  return given.map((issue) => {
    const {
      path = "",
      code,
      message,
    } = typeof issue === "string" ? ({ message: issue } as Static<typeof Issue>) : issue;
    return { path, code: code || "review.issue", message };
  });
}

async function briefOf({ spec, card }: JobScope, work: Draft, reading: Reading, maxChars: number): Promise<string> {
  const { summary, result, checks } = card.job;
  const diffs: string[] = [];
  for (const { path, kind, binary } of work.changes) {
    const plain = kind !== "added" && !binary && !(await work.locate(path)).secret;
    diffs.push(`${path} (${kind})${plain ? `\n${formatHunks(await work.hunks(path))}` : ""}`);
  }
  return [
    `<task>\n${spec.task}\n</task>`,
    `<claim>\n${summary}${result ? `\nResult: ${result}` : ""}\n</claim>`,
    `<changes>\n${elide(diffs.join("\n"), maxChars / 2) || "No file of the project was changed."}\n</changes>`,
    checks.length > 0 && `These checks passed: ${checks.map(({ name }) => name).join(", ")}.`,
    reading.unread.size > 0 && `First call read_file on: ${[...reading.unread.keys()].join(", ")}`,
  ]
    .filter(Boolean)
    .join("\n");
}
