import fs from "node:fs";
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, toolResults } from "../support/scripted-model.ts";

const SUM = "exports.sum = (a, b) => a - b;\n";
const workspaces = {
  "package.json": JSON.stringify({
    private: true,
    workspaces: ["packages/*"],
    scripts: { test: "node packages/app/test.js" },
  }),
  "packages/maths/package.json": JSON.stringify({ name: "maths" }),
  "packages/maths/index.js": SUM,
  "packages/app/package.json": JSON.stringify({ name: "app", dependencies: { maths: "*" } }),
  "packages/app/test.js": 'require("node:assert").equal(require("maths").sum(2, 3), 5, "2 and 3 should make 5");\n',
  ".gitignore": "node_modules\n",
  ".drydock/checks.json": JSON.stringify({ test: { command: "npm test", gate: true } }),
};

test("a gate turns back a wrong edit in a monorepo, and the right one is green before it is accepted", async () => {
  const file = "packages/maths/index.js";
  const editor = await openEditor({
    files: workspaces,
    links: { "node_modules/maths": "packages/maths" },
    script: [
      calls(edit(file, "a - b", "a * b"), commit),
      calls(edit(file, "a * b", "a + b"), commit),
      calls(finish),
      calls(edit(file, "a + b", "b + a"), ["check", { name: "test" }], commit),
      calls(finish),
    ],
  });
  const { disk, panel, model } = editor;
  await editor.send("Make the tests pass");
  await editor
    .button(/^(Allow|Run)/)
    .first()
    .click();
  await editor.button("Accept all").waitFor();
  expect(toolResults(model.requests[1])[1]).toContain("2 and 3 should make 5");
  expect(disk.read(file)).toBe(SUM);
  await panel
    .getByText(/test.*passed/i)
    .last()
    .waitFor();
  await editor.screenshot("gate-passed");

  await editor.command("Drydock: Open Terminal in Draft");
  await editor.inTerminal(`node -p "'sum is ' + require('maths').sum(20, 22)"`, "sum is 42");
  await editor.screenshot("draft-terminal");

  const stale = panel.getByRole("region", { name: "Review" }).getByText("stale");
  expect(await stale.count()).toBe(0);
  await editor.type("packages/app/test.js", 2, "// more");
  await stale.waitFor();

  await editor.button("Accept all").click();
  await panel.getByText("All done.").first().waitFor();
  expect(disk.read(file)).toContain("a + b");

  await editor.command("Drydock: Review Approvals");
  await editor.pick("npm test");
  await editor.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  await editor.notification("Revoked").waitFor();
  await editor.command("Drydock: Review Approvals");
  await editor.notification("Nothing is always allowed").waitFor();

  await editor.command("Drydock: Show Storage");
  await editor.page.locator(".quick-input-widget").getByText("Undo history").waitFor();
  await editor.screenshot("storage");
  await editor.pick("Free unused space");
  await editor.notification("Freed").waitFor();

  // Without checks.json the script is found, runs without asking, and becomes a gate in one click.
  fs.rmSync(disk.at(".drydock/checks.json"));
  await editor.send("Swap the terms");
  await editor.button("Accept all").click();
  await panel.getByText("All done.").nth(1).waitFor();
  await editor.screenshot("gate-offer");
  await editor.button("Make a gate").click();
  await panel.getByText("Require test before each commit").waitFor();
  await editor.screenshot("gate-made");
  expect(JSON.parse(disk.read(".drydock/checks.json")).test).toMatchObject({ gate: true, confined: true });
  expect(await editor.button("Make a gate").count()).toBe(0);
});
