import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, read, toolResults } from "../support/scripted-model.ts";

const NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split(" ").join("\n").concat("\n");

test("edits an unsaved document in its buffer, and merges what is typed during the review", async () => {
  const editor = await openEditor({
    files: { "list.txt": NUMBERS },
    script: [calls(read("list.txt")), calls(edit("list.txt", "six", "SIX"), commit), calls(finish)],
  });
  await editor.type("list.txt", 1, "typed first ");
  await editor.send("Shout the sixth");
  await editor.button("Accept all").waitFor();
  expect(toolResults(editor.model.requests[1])[0]).toContain("typed first one");

  await editor.type("list.txt", 7, "typed later ");
  await editor.button("Accept all").click();
  await editor.panel.getByText("All done.").first().waitFor();
  const typed = `typed first ${NUMBERS.replace("seven", "typed later seven")}`;
  expect(await editor.buffer("list.txt")).toEqual({ text: typed.replace("six", "SIX"), unsaved: true });
  expect(editor.disk.read("list.txt")).toBe(NUMBERS);

  await editor.button("Undo").first().click();
  await expect.poll(() => editor.buffer("list.txt")).toEqual({ text: typed, unsaved: true });
});

test("commits the proposal as the user edited it, in the file's encoding, beside their own change", async () => {
  const cp1251 = (text) =>
    Buffer.from(
      text.replace(/[А-я]/g, (letter) => String.fromCharCode(letter.charCodeAt(0) - 0x350)),
      "latin1",
    );
  const original = `да\n${NUMBERS}`.replaceAll("\n", "\r\n");
  const editor = await openEditor({
    files: { "list.txt": cp1251(original) },
    settings: { "files.encoding": "windows1251" },
    script: [calls(edit("list.txt", "six", "шесть"), commit), calls(finish)],
  });
  await editor.send("Translate the sixth");
  await editor.button("Accept all").waitFor();
  await editor.openDiff("list.txt");
  await editor.diff.before.getByText("да", { exact: true }).waitFor();
  await editor.diff.after.getByText("шесть").click();
  await editor.page.keyboard.press("End");
  await editor.page.keyboard.insertText(" раз");
  await editor.page.locator(".tab.dirty").waitFor();
  editor.disk.write("list.txt", cp1251(`${original}thirteen\r\n`));
  await editor.screenshot("edited-proposal");

  await editor.button("Accept all").click();
  await editor.panel.getByText("All done.").first().waitFor();
  expect(editor.disk.bytes("list.txt")).toEqual(cp1251(`${original.replace("six", "шесть раз")}thirteen\r\n`));
  expect(toolResults(editor.model.requests[1])[1]).toMatch(/user edited your proposal[\s\S]*\+шесть раз/);
});

test("keeps a review and its diff through a reload, then commits only the accepted hunk", async () => {
  const editor = await openEditor({
    files: { "list.txt": NUMBERS },
    script: [calls(edit("list.txt", "two", "TWO"), edit("list.txt", "eleven", "ELEVEN"), commit), calls(finish)],
  });
  await editor.send("Shout two of them");
  await editor.button("Accept all").waitFor();
  await editor.openDiff("list.txt");
  await editor.diff.after.getByText("ELEVEN").waitFor();

  await editor.reload();
  await editor.diff.after.getByText("ELEVEN").waitFor();
  await editor.button("Accept all").waitFor();
  expect(editor.model.requests).toHaveLength(1);
  await editor.panel.getByRole("checkbox", { name: "Include hunk 2 of list.txt" }).click();
  await editor.screenshot("hunk-review");
  await editor.button(/^Accept/).click();
  await editor.panel.getByText("All done.").first().waitFor();
  expect(editor.disk.read("list.txt")).toBe(NUMBERS.replace("two", "TWO"));
  expect(toolResults(editor.model.requests[1])[2]).toMatch(/rejected these hunks[\s\S]*\+ELEVEN/);
});
