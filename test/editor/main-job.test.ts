import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, read, toolResults } from "../support/scripted-model.ts";

const GREET = 'export function greet(name) {\n  return "Helo, " + name;\n}\n';

test("searches, reads and edits in a draft, then shows the diff, commits and undoes", async () => {
  const editor = await openEditor({
    files: { "src/greet.js": GREET },
    script: [
      { text: "I will look for the typo.", ...calls(["search_files", { query: "Helo" }]) },
      calls(read("src/greet.js")),
      calls(edit("src/greet.js", "Helo", "Hello")),
      calls(commit),
      calls(finish),
    ],
  });
  const { page, panel, disk, model } = editor;
  await editor.send("Fix the typo in the greeting");
  await editor.button("Accept all").waitFor();
  expect(toolResults(model.requests[1])[0]).toContain("src/greet.js");
  expect(toolResults(model.requests[2])[1]).toContain("export function greet");
  expect(disk.read("src/greet.js")).toBe(GREET);

  await editor.openDiff("src/greet.js");
  await editor.diff.before.getByText("Helo,").waitFor();
  await editor.diff.after.getByText("Hello,").waitFor();
  await editor.screenshot("main-review");

  await editor.button("Accept all").click();
  await panel.getByText("All done.").first().waitFor();
  expect(disk.read("src/greet.js")).toBe(GREET.replace("Helo", "Hello"));
  await page.getByRole("tab", { name: /greet\.js \(Draft\)/ }).waitFor({ state: "detached" });
  await editor.screenshot("main-committed");

  await editor.button("Undo").first().click();
  await expect.poll(() => disk.read("src/greet.js")).toBe(GREET);
  await editor.command("Drydock: Redo Last Undone Commit");
  await expect.poll(() => disk.read("src/greet.js")).toContain("Hello");

  // An undo that would overwrite the user's own edit changes nothing, and offers a diff.
  disk.write("src/greet.js", GREET.replace("Helo", "Howdy"));
  await editor.command("Drydock: Undo Last Commit");
  await editor.notification("src/greet.js").getByRole("button", { name: "Show Diff" }).click();
  await editor.diff.before.getByText("Helo,").waitFor();
  await editor.diff.after.getByText("Howdy,").waitFor();
  expect(disk.read("src/greet.js")).toContain("Howdy");

  await editor.command("Drydock: Show Log");
  await page.locator(".part.panel").getByText("Run completed").waitFor();
});

test("says that a folder is needed, and offers to open one", async () => {
  const editor = await openEditor({ open: false });
  await editor.openPanel();
  await editor.panel
    .getByText(/open a folder/i)
    .first()
    .waitFor();
  await editor.command("Drydock: Undo Last Commit");
  await editor.notification("No folder is open").getByRole("button", { name: "Open Folder" }).waitFor();
  await editor.screenshot("no-folder");
});
