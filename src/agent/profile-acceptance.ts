import type { Problem } from "../protocol/checks.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { CallHost } from "../tools/context.ts";
import { elide, resultLimit } from "../tools/spill.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { textOf } from "./conclude-main.ts";
import type { RoleModel } from "./model-access.ts";
import { submissionOf } from "./submission.ts";
import { DEFAULT_REPAIRS, problemLines } from "./subtasks/reports.ts";
import type { Transcript } from "./transcript.ts";

const FAILURE_CHARS = 1500;

// A profile's `acceptance.checks` also hold when it is the main agent. All of them gate its commits, and the host's own
// rules, which look at more than the draft, also judge the answer with which it ends.

export function withProfileGates(host: CallHost, transcript: Transcript, model: RoleModel): CallHost {
  const { name, acceptance } = host.run.profile;
  const own = acceptance?.checks ?? [];
  if (own.length === 0) return host;
  for (const check of own) refuseAbsent(check, name, host.checks());
  return {
    ...host,
    checks() {
      const checks = host.checks();
      return {
        ...checks,
        gates: [...new Set([...checks.gates, ...own])],
        run: (check, options) => checks.run(check, { submission: workSoFar(transcript, model, ""), ...options }),
      };
    },
  };
}

/** Sends an ending that fails back for repair. The count of repairs starts again at each resume. */
export function concludeAccepted(
  conclude: AgentSetup["conclude"],
  { host, transcript, model }: Pick<AgentSetup, "host" | "transcript" | "model">,
): AgentSetup["conclude"] {
  const { checks: own = [], max_repairs: maxRepairs = DEFAULT_REPAIRS } = host.run.profile.acceptance ?? {};
  let repairs = 0;
  return async (round) => {
    const ending = await conclude(round);
    const rules = own.filter((name) => !host.checks().names.includes(name));
    if (ending?.status !== "completed" || rules.length === 0 || host.run.gatesOverridden()) return ending;

    const submission = workSoFar(transcript, model, `${textOf(round)}\n${ending.summary ?? ""}`);
    const options = { draft: host.draft, submission, signal: host.signal, ask: host.requests().ask };
    const problems: Problem[] = [];
    for (const name of rules) {
      const { result, text, problems: found } = await host.checks().run(name, options);
      if (result.status === "error" || result.status === "unverified") throw new DrydockError("acceptance.error", text);
      problems.push(...found);
    }
    if (problems.length === 0) return ending;
    const list = problemLines(problems).join("\n");
    if (repairs++ >= maxRepairs) {
      const lead = "The result did not pass the host's checks, and no repairs are left. Retry to allow more.";
      throw new DrydockError("acceptance.failed", `${lead}\n${elide(list, FAILURE_CHARS)}`);
    }
    host.emit({
      type: "note",
      topic: "acceptance",
      text: `The host's checks did not accept this:\n${elide(list, resultLimit(host.contextWindow))}\nFix these problems, then give your whole answer again.`,
      label: `That did not pass ${rules.join(", ")}, and went back for repair ${repairs} of ${maxRepairs}.`,
    });
    return undefined;
  };
}

function workSoFar(transcript: Transcript, model: RoleModel, summary: string) {
  const task = transcript.current.findLast((event) => event.type === "user.message")?.text ?? "";
  return submissionOf(transcript, model, { task, summary, result: undefined, delegated: false });
}

function refuseAbsent(check: string, profile: string, checks: CheckSet): void {
  try {
    checks.definitionOf(check);
  } catch {
    throw new DrydockError(
      "contract.invalid",
      `The ${profile} profile's acceptance names the check "${check}", which this project lacks. Add it, or choose another profile.`,
    );
  }
}
