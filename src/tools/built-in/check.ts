import { Type } from "@sinclair/typebox";
import { type CheckOutcome, refuseUnknown } from "../../publish/checks/checks.ts";
import { matchKnown } from "../repair/known-value.ts";
import { defineTool } from "../tool.ts";

export const checkTool = defineTool({
  name: "check",
  label: { icon: "beaker", doing: "Checking", done: "Checked", subject: ["name"], otherwise: "the draft" },
  description: "Run a named check (default: all) on the draft, without committing. args: test files or filters.",
  parameters: Type.Object({ name: Type.Optional(Type.String()), args: Type.Optional(Type.Array(Type.String())) }),
  effect: "host",
  timeoutMs: Number.POSITIVE_INFINITY,
  async run({ name, args }, { checks, draft, ask, signal, output, emit }) {
    const known = name ? matchKnown(name, checks.names) : undefined;
    const names = known ? [known] : name && name !== "all" ? [name] : checks.names;
    if (names.length === 0) refuseUnknown(name, names);
    const conflicts = await draft.refresh();
    for (const each of names) await checks.approve(each, { draft, ask });

    const outcomes: CheckOutcome[] = [];
    for (const each of names) {
      const outcome = await checks.run(each, { draft, args, ask, signal, output });
      emit({ type: "check.changed", result: outcome.result });
      outcomes.push(outcome);
    }
    const results = outcomes.map(({ result }) => result);
    const notPassed = results.find(({ status }) => status !== "passed");
    return {
      text: [...conflicts.map(({ message }) => message), ...outcomes.map(({ text }) => text)].join("\n\n"),
      detail: { kind: "checks", results },
      ...(notPassed && { code: `check.${notPassed.status}` }),
    };
  },
});
