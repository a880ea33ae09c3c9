import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, promptText, write } from "../support/scripted-model.ts";

const name = (n) => `src/part${String(n).padStart(2, "0")}.py`;
/** A file of 24 lines, of which those in `changed` are as the draft has them. */
const text = (n, ...changed) =>
  Array.from({ length: 24 }, (_, at) => `v${n}_${at + 1} = "${changed.includes(at + 1) ? "new" : "old"}"\n`).join("");
const change = (n, line) => edit(name(n), `v${n}_${line} = "old"`, `v${n}_${line} = "new"`);
const PARTS = Array.from({ length: 26 }, (_, n) => n);

/** Presses keys, and waits until the cursor rests on this side of a diff at `path:line`. */
function keyboardOf({ page, host }) {
  const place = (vscode) => {
    const editor = vscode.window.activeTextEditor;
    return `${editor?.document.uri.path.slice(1)}:${editor?.selection.active.line + 1}`;
  };
  return async (keys, at) => {
    for (const key of keys.split(" ").filter(Boolean)) await page.keyboard.press(key);
    if (!at) return;
    await expect.poll(() => host(place)).toBe(at);
    // The extension host knows of a move that it makes before the window does.
    await page
      .locator(".statusbar")
      .getByText(`Ln ${at.split(":")[1]},`)
      .waitFor();
  };
}

test("reviews 30 files by keyboard alone, with a round of comments and a reload in the middle", async () => {
  const editor = await openEditor({
    files: {
      ...Object.fromEntries(PARTS.map((n) => [name(n), text(n)])),
      "tools/old-name.py": text(90),
      "tools/unused.py": "unused()\n",
      "tools/logo.bin": Buffer.from([0, 1, 2]),
    },
    script: [
      calls(
        ...PARTS.flatMap((n) => [change(n, 3), change(n, 20)]),
        write("tools/added.py", "added()\n"),
        ["shell", { command: "cd tools; mv old-name.py renamed.py; rm unused.py; printf x >> logo.bin" }],
        commit,
      ),
      calls(change(2, 12), commit),
      calls(finish),
    ],
  });
  const { page, panel, disk, model } = editor;
  const press = keyboardOf(editor);
  const status = (words) => page.locator(".statusbar").getByText(words).waitFor();
  await editor.send("Renew the values");
  await status("0 of 30 viewed");
  await editor.button("Accept all").waitFor();

  await press("Control+k y", `${name(0)}:3`);
  await press("Alt+y", `${name(0)}:20`);
  await press("Alt+n", `${name(1)}:3`);
  await press("Shift+Alt+n", `${name(2)}:3`);
  await press("Alt+k", `${name(1)}:20`);
  await press("Alt+j", `${name(2)}:3`);
  await press("Alt+m");
  await page.locator(".comment-form .monaco-editor.focused").waitFor();
  await page.keyboard.type("Line 12 needs it too");
  await press("Control+Enter");
  await status("2 of 30 viewed · 2 dropped · 1 comment");
  await editor.screenshot("review-keys-comment");
  await press("Alt+j Alt+j", `${name(3)}:3`);
  // The editor has what is typed beside a dropped hunk, and the hunk stays out.
  await press("Alt+n", `${name(3)}:20`);
  await status("3 dropped");
  await press("Alt+k", `${name(3)}:3`);
  await press("End Enter", `${name(3)}:4`);
  await page.keyboard.type("# mine");
  await press("Control+s");
  await status("2 dropped");

  await editor.reload();
  await status("3 of 30 viewed · 2 dropped · 1 comment");
  expect(await panel.getByRole("checkbox", { name: `Include ${name(1)}` }).getAttribute("aria-checked")).toBe("false");
  await panel.getByText("Line 12 needs it too").waitFor();
  await press("", `${name(0)}:3`);
  await press("Control+k y");
  await press("Shift+Alt+j", `${name(3)}:4`);
  await press("Shift+Alt+Enter");
  await page.getByText("Anything to add to your comment?").waitFor();
  await press("Enter");

  await page.getByRole("tab", { name: /Since Last Look \(1 file/ }).waitFor();
  await press("", `${name(2)}:12`);
  expect(promptText(model.requests[1])).toMatch(/part02\.py:3[\s\S]*Line 12 needs it too/);
  await editor.screenshot("review-keys-since");
  await press("Alt+y");
  await status("2 of 29 viewed");
  await press("Control+k y", `${name(3)}:4`);
  await press("Shift+Alt+y", `${name(4)}:3`);
  await press("Alt+j Alt+j", `${name(5)}:3`);
  await press("Alt+n", `${name(5)}:20`);
  await press("Alt+y", `${name(6)}:3`);
  // Faster than the editor moves: each key must still act on the hunk that the one before led to.
  await press(
    PARTS.slice(6)
      .map((n) => (n % 2 ? "Alt+n Alt+y" : "Alt+j Alt+j"))
      .join(" "),
    "tools/added.py:1",
  );
  await press("Alt+y", "tools/logo.bin:1");
  await press("Alt+n", "tools/renamed.py:1");
  await press("Alt+n", "tools/unused.py:1");
  await editor.screenshot("review-keys-kinds");
  await press("Alt+y");
  await status("29 of 29 viewed");
  await press("Alt+Enter");
  await panel.getByText("All done.").waitFor();

  const expected = PARTS.map((n) => (n > 3 && n % 2 ? text(n, 20) : text(n, 3, 20)));
  expected.splice(0, 4, text(0, 3), text(1), text(2, 3, 12, 20), text(3, 20).replace('_3 = "old"\n', "$&# mine\n"));
  expect(PARTS.map((n) => disk.read(name(n)))).toEqual(expected);
  const tools = ["added.py", "old-name.py", "renamed.py", "unused.py"].filter((file) => disk.has(`tools/${file}`));
  expect(tools).toEqual(["added.py", "old-name.py"]);
  expect(disk.bytes("tools/logo.bin")).toEqual(Buffer.from([0, 1, 2]));
  await page.getByRole("tab", { name: /Drydock Review/ }).waitFor({ state: "detached" });
});
