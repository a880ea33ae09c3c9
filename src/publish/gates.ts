import { reasonOf } from "../protocol/ask.ts";
import type { CheckResult } from "../protocol/checks.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Answer } from "../protocol/requests.ts";
import type { ToolContext } from "../tools/tool.ts";

const WITHOUT_DRAFT: Partial<Record<CheckResult["status"], string>> = {
  passed: "It passes without your draft.",
  failed: "It also fails without your draft.",
};

/**
 * Returns once every gate has passed on the tree that committing the draft would give, or the user has overridden
 * them. The first failure on a tree goes to the model. If the model insists on that same tree, the user decides.
 */
export async function passGates(context: ToolContext): Promise<void> {
  const { checks, run, draft, ask, signal, output, emit } = context;
  if (checks.gates.length === 0 || run.gatesOverridden()) return;
  const tree = await run.treeOf(draft).catch(() => "");
  const key = `gate:${tree}`;
  const decided = context.recall(key);
  if (decided) return obey(decided, context);

  const earlier = [...run.checkResults(), ...(run.lastCommitChecks() ?? [])].filter((result) => result.tree === tree);
  const latest = (name: string) =>
    earlier.find((result) => result.name === name && !result.args && result.definition === checks.definitionOf(name));
  const due = checks.gates.filter((name) => latest(name)?.status !== "passed");
  for (const name of due) await checks.approve(name, { draft, ask });

  const failures: { name: string; text: string; baseline?: string }[] = [];
  for (const name of checks.gates) {
    const known = latest(name);
    if (known?.status === "passed") {
      // The draft changed and came back to this tree.
      if (known.stale) emit({ type: "check.changed", result: { ...known, stale: false } });
      continue;
    }
    const { result, text } = await checks.run(name, { draft, ask, signal, output });
    emit({ type: "check.changed", result: { ...result, gate: true } });
    if (result.status === "passed") continue;
    const compare = result.status === "failed" && draft.changes.length > 0;
    const baseline = compare ? await checks.baseline(name, signal) : undefined;
    failures.push({ name, text, baseline: baseline && WITHOUT_DRAFT[baseline] });
  }
  if (failures.length === 0) return;

  const summary = failures.map(({ name, baseline }) => `The gate "${name}" did not pass. ${baseline ?? ""}`.trim());
  if (failures.every(({ name }) => latest(name)?.gate)) {
    const answer = await ask(key, {
      kind: "approval",
      topic: "gate",
      title: "Go on although gates do not pass?",
      subject: failures.map(({ name }) => name).join(", "),
      note: summary.join("\n").replaceAll("your draft", "the draft"),
      choices: [{ id: "override", label: "Override for this run" }],
    });
    return obey(answer, context);
  }
  const state = draft.changes.length > 0 ? "Nothing was committed; the draft is kept." : "The run cannot end yet.";
  const next =
    "Fix the cause and try again. If you cannot, try again unchanged, and the user decides whether to override.";
  const lines = [...summary, `${state} ${next}`, ...failures.map(({ text }) => `\n${text}`)];
  throw new DrydockError("gate.failed", lines.join("\n"));
}

function obey(answer: Answer, { emit }: ToolContext): void {
  if (answer.kind !== "accept") {
    const message = "A gate does not pass, and the user did not override it. Fix the cause, or ask them what to do.";
    throw new DrydockError("gate.failed", message + reasonOf(answer));
  }
  emit({ type: "gates.overridden" });
}
