import { expect, test } from "vitest";
import { cast, delegate, gate, submit } from "../support/cast.ts";
import { openEditor } from "../support/editor.ts";
import { calls, commit, finish, promptText, toolResults, write } from "../support/scripted-model.ts";

const valid = (path) => ({ json: { path, schema: { type: "object", required: ["hello"] } } });
const files = { ".drydock/checks.json": JSON.stringify({ french: valid("fr.json"), german: valid("de.json") }) };
const hello = (word) => `{ "hello": "${word}" }\n`;
const never = new Promise(() => {});

test("of three parallel subtasks, one is accepted, one repaired and one aborted", async () => {
  const repair = gate();
  const script = cast({
    parent: [
      calls(
        delegate("Translate the greeting into French", { checks: ["french"] }),
        delegate("Translate the greeting into German", { checks: ["german"] }),
        delegate("Translate the greeting into Welsh"),
      ),
      calls(commit, finish),
    ],
    French: [calls(write("fr.json", hello("Bonjour")), submit)],
    German: [
      calls(write("de.json", "{}\n"), submit),
      { ...calls(write("de.json", hello("Hallo")), submit), hold: repair },
    ],
    Welsh: [calls(write("cy.json", hello("Helo"))), { hold: never }],
  });
  const editor = await openEditor({ files, script });
  const { panel, disk, page } = editor;
  const card = (word) => panel.getByRole("region", { name: new RegExp(`^Subtask: .*${word}`) });
  const dock = panel.getByRole("region", { name: "Subtasks", exact: true });

  await editor.send("Translate the greeting");
  await card("French").getByText("Passed first time.").waitFor();
  await dock.getByText("repairing").waitFor();
  await dock.getByText("write_file cy.json").waitFor();
  await editor.screenshot("subtasks-working");

  await editor.button(/^Abort .*Welsh/).click();
  await card("Welsh").getByText("aborted").waitFor();
  repair.open();
  await card("German").getByText("Passed after 1 repair.").waitFor();
  await editor.button("Accept all").click();
  await panel.getByText("All done.").first().waitFor();
  expect([disk.read("fr.json"), disk.read("de.json"), disk.has("cy.json")]).toEqual([
    hello("Bonjour"),
    hello("Hallo"),
    false,
  ]);
  expect(toolResults(script.seen.parent[1])[2]).toContain("aborted");
  expect(await dock.count()).toBe(0);

  await card("German")
    .getByRole("button", { name: /2 turns/ })
    .click();
  await card("German").getByRole("button", { name: "work/prompt.md" }).click();
  await page.locator(".view-lines").getByText("subagent (code)").waitFor();
  await card("Welsh").getByRole("button", { name: "cy.json", exact: true }).click();
  await editor.diff.after.getByText("Helo").waitFor();
  await editor.screenshot("subtasks-ended");

  await card("Welsh").getByRole("button", { name: "Adopt" }).click();
  await editor.button("Accept all").click();
  await expect.poll(() => disk.has("cy.json")).toBe(true);
});

test("a race is compared side by side, and a reload interrupts a background job", async () => {
  const script = cast({
    parent: [calls(delegate("Take forever", undefined, { background: true })), { text: "It is running." }],
    forever: [{ hold: never }],
    quick: [calls(write("fr.json", hello("Salut")), submit)],
    sloppy: [calls(write("fr.json", "{}\n"), submit), calls(submit), calls(submit)],
  });
  const editor = await openEditor({ files, script });
  const { panel, disk, model } = editor;
  const endpoints = [{ id: "test", baseUrl: model.url, models: ["scripted", "quick", "sloppy"] }];
  await editor.host(
    (vscode, value) => vscode.workspace.getConfiguration().update("drydock.endpoints", value, true),
    endpoints,
  );
  await editor.send("/race --checks french Translate the greeting");
  await editor.pick("quick");
  await editor.pick("sloppy");
  await editor.page.locator(".quick-input-widget").getByRole("button", { name: "OK" }).click();
  const entrant = (name) => panel.getByRole("region", { name: `test/${name}` });
  await entrant("sloppy").getByText("Rejected after 2 repairs.").waitFor();
  await entrant("quick").getByText("french passed").waitFor();
  await editor.resizePanel(620);
  await editor.screenshot("subtasks-race");
  await entrant("quick").getByRole("button", { name: "Keep this one" }).click();
  await editor.button("Accept all").click();
  await expect.poll(() => disk.has("fr.json") && disk.read("fr.json")).toBe(hello("Salut"));

  await editor.send("Start the slow one");
  await panel.getByText("It is running.").first().waitFor();
  await editor.reload();
  await editor.openPanel();
  await panel.getByText("Drydock closed while it was working.").waitFor();
  await editor.send("Any news?");
  await expect.poll(() => script.seen.parent.length).toBe(3);
  expect(promptText(script.seen.parent[2])).toContain("was interrupted");
});
