import fs from "node:fs";
import { expect, test } from "vitest";
import { cast, gate } from "../support/cast.ts";
import { openPanel } from "../support/panel.ts";
import { calls, read } from "../support/scripted-model.ts";

const FILE = ".drydock/rules/memory.md";
const [EXTRACTOR, AUDITOR] = ["Propose facts", "Audit the facts"];
const submit = (result) => calls(["submit", { summary: "Here.", result }]);
const FACTS = [
  { fact: "Prices are stored in cents.", source: "price.js:1" },
  { fact: "Prices are in dollars.", source: "price.js:2" },
  { fact: "There is a cache.", source: "cache.js:3" },
];
const PNPM = { fact: "Use pnpm, never npm.", source: "we always use pnpm" };
const LINE = "- Prices are stored in cents. (`price.js:1`)\n";

test("project memory is turned on, reviewed across a reload, read by the next chat, and added to after a run", async () => {
  const hold = gate();
  const verdicts = [
    { number: 1, keep: true },
    { number: 2, keep: false, reason: "the code says cents" },
  ];
  const script = cast({
    parent: [{ text: "In cents." }, calls(read("price.js")), { text: "It is 250 cents." }],
    [AUDITOR]: [submit({ verdicts }), submit({ verdicts })],
    [EXTRACTOR]: [{ ...submit({ facts: FACTS }), hold }, submit({ facts: [FACTS[0], PNPM] })],
  });
  const { panel, disk, page, ...editor } = await openPanel({
    files: { "price.js": "// Prices are whole cents.\nexport const price = 250;\n" },
    settings: { "drydock.review": "auto" },
    script,
  });
  await editor.send("How are prices stored?");
  await editor.ended("In cents.");
  await editor.send("/remember ");
  await panel.getByRole("alert").getByText("Project memory is off").waitFor();
  await editor.screenshot("memory-off");

  await editor.button("Turn on").click();
  const setting = (vscode) => vscode.workspace.getConfiguration().get("drydock.projectMemory");
  await expect.poll(() => editor.host(setting)).toBe("manual");
  await editor.button("Send").click();
  await expect.poll(() => script.seen[EXTRACTOR]).toHaveLength(1);
  await editor.screenshot("memory-working");
  hold.open();
  await editor.button("Accept all").waitFor();
  await panel.getByText(/the auditor kept 1 of 2.*the code says cents/s).waitFor();
  await editor.expectAccessible();
  await editor.screenshot("memory-review");
  await editor.command("Drydock: Show Log");
  const log = page.locator(".part.panel");
  await log.getByText(/Memory:.1.offered/).waitFor();
  expect(await log.innerText()).not.toContain("dollars");
  expect(fs.existsSync(disk.at(FILE))).toBe(false);

  await editor.reload();
  await editor.openPanel();
  await editor.button("Accept all").click();
  await expect.poll(() => fs.existsSync(disk.at(FILE)) && disk.read(FILE).split("\n\n").at(-1)).toBe(LINE);
  const kept = disk.read(FILE);

  await editor.host((vscode) => vscode.workspace.getConfiguration().update("drydock.projectMemory", "auto", true));
  await editor.command("Drydock: New Chat");
  await editor.conversation.waitFor({ state: "detached" });
  await editor.send("What is the price? We always use pnpm, by the way.");
  await editor.button("Accept all").click();
  await expect.poll(() => disk.read(FILE)).toBe(`${kept}- Use pnpm, never npm. (the user)\n`);
  expect(script.seen.parent[1].messages[0].content).toContain(LINE);
  await editor.screenshot("memory-auto");
  await editor.button("Undo").click();
  await expect.poll(() => disk.read(FILE)).toBe(kept);
});
