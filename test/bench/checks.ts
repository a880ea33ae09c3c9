// What running a command as a check adds to it in a large git workspace, on each back end.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { Checks } from "../../src/publish/checks/checks.ts";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { Approvals } from "../../src/storage/approvals.ts";
import { fileName, sourceTree } from "./support/fixtures.ts";
import { alternate, compare, timed } from "./support/measure.ts";
import { openDraft } from "./support/open-draft.ts";

const FILES = 50_000;
const RUNS = 5;
const COMMANDS = { nothing: "true", short: "sleep 1", status: "git status" };

const project = sourceTree(FILES, { inGit: true });
for (const setting of ["auto", "copy"]) {
  const draft = await openDraft(project);
  const { workspace } = draft;
  const approvals = new Approvals(workspace.storageDir);
  const sandbox = new Sandbox({ workspace, approvals, env: process.env, settings: () => ({ sandbox: setting }) });
  const checks = new Checks({ workspace, approvals, sandbox, env: async () => process.env });
  const entries = Object.entries(COMMANDS).map(([name, command]) => [name, { command, confined: true }]);
  const { run } = await checks.load({ sources: { project: JSON.stringify(Object.fromEntries(entries)) } });
  const options = { draft, signal: new AbortController().signal, ask: async () => ({ kind: "accept" }) };
  await draft.writeBytes(fileName(100), Buffer.from("changed\n"));
  await run("status", options);

  for (const [name, command] of Object.entries(COMMANDS)) {
    const { direct, check } = await alternate(RUNS, {
      direct: () => timed(() => execSync(command, { cwd: project })),
      check: () => timed(async () => assert.equal((await run(name, options)).result.status, "passed")),
    });
    compare(
      `A check of "${command}" among ${FILES} files on the ${(await sandbox.status()).backEnd}, and directly`,
      check,
      direct,
    );
  }
  await checks.dispose();
  await sandbox.dispose();
}
