import fs from "node:fs";
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, finish, toolResults } from "../support/scripted-model.ts";

test("real commands work on the draft until one review, and a real command can save the user's typing first", async () => {
  const editor = await openEditor({
    files: { "package.json": "{}\n", "lib/package.json": '{"name":"lib","version":"1.0.0"}\n', "notes.txt": "saved\n" },
    script: [
      calls(["shell", { command: "jq -r .name lib/package.json; node -p '6 * 7'; cat notes.txt; sleep 600" }]),
      calls(["shell", { command: "npm install ./lib --offline --no-audit" }]),
      calls(["commit", { message: "Depend on lib" }]),
      calls(["run_command", { command: "cat notes.txt > copy.txt" }]),
      calls(finish),
    ],
  });
  await editor.type("notes.txt", 1, "typed ");
  await editor.send("Add the library, and copy my notes");
  await editor.panel.getByText("typed saved").waitFor();
  await editor.screenshot("shell-running");
  await editor.button("Stop this command").click();

  await editor.button("Accept all").waitFor();
  expect(editor.disk.read("package.json")).toBe("{}\n");
  await editor.command("Drydock: Open Terminal in Draft");
  await editor.inTerminal(`node -p "'found ' + require('lib/package.json').version"`, "found 1.0.0");
  await editor.button("Accept all").click();

  await editor.button("Save and run").waitFor();
  await editor.screenshot("shell-install-offer");
  await editor.button("Install").click();
  await expect.poll(() => fs.existsSync(editor.disk.at("node_modules/.package-lock.json"))).toBe(true);
  await editor.button("Save and run").click();
  await editor.panel.getByText("All done.").first().waitFor();
  await editor.screenshot("command-changes");

  const [stopped, , , command] = toolResults(editor.model.requests.at(-1));
  expect(stopped).toMatch(/lib\n42\ntyped saved\nThe user stopped it/);
  expect(command).toContain("copy.txt");
  expect(editor.disk.read("copy.txt")).toBe("typed saved\n");

  await editor.command("Drydock: Doctor");
  await editor.page.getByText("Confinement: bubblewrap").first().waitFor();
  await editor.screenshot("doctor");
});
