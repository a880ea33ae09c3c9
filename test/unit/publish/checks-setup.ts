import { onTestFinished } from "vitest";
import { Checks } from "../../../src/publish/checks/checks.ts";
import { Sandbox } from "../../../src/sandbox/sandbox.ts";
import { Approvals } from "../../../src/storage/approvals.ts";
import { runFacts } from "../../support/run-facts.ts";
import { workspaceWith } from "../../support/workspace.ts";

/** A workspace with these checks (none for undefined), and a user who gives `user.answer` to every request. */
export async function checksWith(entries, files = {}, options = {}) {
  const text = typeof entries === "string" ? entries : JSON.stringify(entries);
  const world = await workspaceWith({ ...(entries && { ".drydock/checks.json": text }), ...files }, options);
  const approvals = new Approvals(world.workspace.storageDir);
  const env = { ...process.env };
  // The copy needs no self-test, so it serves wherever the back end does not matter.
  const settings = () => ({ sandbox: options.backEnd === "overlay" ? "auto" : "copy" });
  const sandbox = new Sandbox({ workspace: world.workspace, approvals, env, settings });
  const checks = new Checks({ workspace: world.workspace, approvals, sandbox, env: async () => env });
  onTestFinished(() => Promise.all([checks.dispose(), sandbox.dispose()]));
  const load = () => checks.load({ chat: "chat" });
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
    load,
    sandbox,
    signal,
    approvals,
    env,
    user,
    events,
    put: (file, content) => world.draft.writeBytes(file, Buffer.from(content)),
    async run(name = "test", more = {}) {
      const outcome = await (await load()).run(name, { draft: world.draft, ask, signal, ...more });
      return { ...outcome, status: outcome.result.status };
    },
    context: async () => ({
      draft: world.draft,
      checks: await load(),
      ask,
      signal,
      recall: () => undefined,
      output() {},
      ...facts,
    }),
  };
}
