import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, finish, toolResults } from "../support/scripted-model.ts";

test("the sandbox runs in the packaged extension, and a command can save the user's typing first", async () => {
  const editor = await openEditor({
    files: { "a.json": '{"n":1}\n', "notes.txt": "saved\n" },
    script: [
      calls(["shell", { command: "jq .n a.json; node -p '6 * 7'; cat notes.txt" }]),
      calls(["run_command", { command: "cat notes.txt > copy.txt" }]),
      calls(finish),
    ],
  });
  await editor.type("notes.txt", 1, "typed ");
  await editor.send("Copy my notes");
  await editor.button("Save and run").waitFor();
  await editor.screenshot("command-approval");
  await editor.button("Save and run").click();
  await editor.panel.getByText("All done.").first().waitFor();
  await editor.screenshot("command-changes");

  const [sandbox, command] = toolResults(editor.model.requests.at(-1));
  expect(sandbox).toMatch(/^1\n42\ntyped saved\n/);
  expect(command).toBe("Exit code 0.\nIt changed copy.txt.");
  expect(editor.disk.read("copy.txt")).toBe("typed saved\n");
});
