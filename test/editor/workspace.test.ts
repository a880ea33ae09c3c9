import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish } from "../support/scripted-model.ts";

test("works across two folders, one of them a link, and recovers from a crash in the middle of a commit", async () => {
  const editor = await openEditor({
    files: {
      "both.code-workspace": JSON.stringify({ folders: [{ path: "web" }, { path: "api" }] }),
      "web/a.txt": "one\n",
      "elsewhere/src/b.txt": "first\nsecond\nthird\n",
    },
    links: { api: "elsewhere" },
    open: "both.code-workspace",
    script: [
      { text: "Look at `src/b.txt:2`, and add:\n\n```\n$HOME $1\n```" },
      calls(edit("web/a.txt", "one", "ONE"), edit("api/src/b.txt", "first", "FIRST"), commit, finish),
    ],
  });
  const { panel, disk } = editor;
  await editor.send("Where should it go?");
  await panel.getByText("src/b.txt:2").first().click();
  const cursor = (vscode) => {
    const active = vscode.window.activeTextEditor;
    return active && `${active.document.uri.fsPath}:${active.selection.active.line + 1}`;
  };
  await expect.poll(() => editor.host(cursor)).toBe(`${disk.at("api/src/b.txt")}:2`);
  await panel.locator("pre").first().hover();
  await editor.button(/^Insert/).click();
  await expect.poll(async () => (await editor.buffer("api/src/b.txt")).text).toMatch(/^first\n\$HOME \$1\n?second/);
  await editor.host((vscode) => vscode.commands.executeCommand("workbench.action.files.revert"));

  await editor.send("Shout");
  await editor.button("Accept all").waitFor();
  await editor.host((_vscode, last) => {
    const fs = process.getBuiltinModule("node:fs");
    const { renameSync } = fs;
    fs.renameSync = (from, to) => (to === last ? process.kill(process.pid, "SIGKILL") : renameSync(from, to));
  }, disk.at("web/a.txt"));
  await editor.button("Accept all").click();

  await editor.notification("was interrupted during the commit").waitFor();
  expect([disk.read("web/a.txt"), disk.read("api/src/b.txt")]).toEqual(["one\n", "first\nsecond\nthird\n"]);
  await editor.button("Review draft").waitFor();
  await editor.screenshot("recovered");
  await editor.button("Review draft").click();
  await editor.button("Accept all").click();
  await editor.button("Undo").waitFor();
  expect(disk.read("web/a.txt")).toBe("ONE\n");
  await expect.poll(() => editor.buffer("api/src/b.txt")).toEqual({ text: "FIRST\nsecond\nthird\n", unsaved: false });
});
