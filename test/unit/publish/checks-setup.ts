import { onTestFinished } from "vitest";
import { Checks } from "../../../src/publish/checks/checks.ts";
import { Approvals } from "../../../src/storage/approvals.ts";
import { runFacts } from "../../support/run-facts.ts";
import { workspaceWith } from "../../support/workspace.ts";

/** A workspace with these checks (none for undefined), and a user who gives `user.answer` to every request. */
export async function checksWith(entries, files = {}, options = {}) {
  const text = typeof entries === "string" ? entries : JSON.stringify(entries);
  const world = await workspaceWith({ ...(entries && { ".drydock/checks.json": text }), ...files }, options);
  const approvals = new Approvals(world.workspace.storageDir);
  const env = { ...process.env };
  const checks = new Checks({ workspace: world.workspace, approvals, env: async () => env });
  onTestFinished(() => checks.dispose());
  const user = { answer: { kind: "accept" }, asked: [] };
  const ask = async (_key, request) => {
    user.asked.push(request);
    return user.answer;
  };
  const signal = new AbortController().signal;
  const events = [];
  const facts = runFacts(events, { treeOf: (draft) => checks.treeOf(draft) });
  return {
    ...world,
    checks,
    approvals,
    env,
    user,
    events,
    put: (file, content) => world.draft.writeBytes(file, Buffer.from(content)),
    async run(name = "test", more = {}) {
      const outcome = await (await checks.load()).run(name, { draft: world.draft, ask, signal, ...more });
      return { ...outcome, status: outcome.result.status };
    },
    context: async () => ({
      draft: world.draft,
      checks: await checks.load(),
      ask,
      signal,
      recall: () => undefined,
      output() {},
      ...facts,
    }),
  };
}
