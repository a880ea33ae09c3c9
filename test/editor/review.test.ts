import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, finish, promptText, read, toolResults } from "../support/scripted-model.ts";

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
  await editor.panel.getByText("Not saved", { exact: true }).waitFor();
  expect(toolResults(editor.model.requests[2]).at(-1)).toContain("only in the user's unsaved editor tabs");
  await editor.button("Save").click();
  await editor.panel.getByText("Committed", { exact: true }).waitFor();
  expect(editor.disk.read("list.txt")).toBe(typed.replace("six", "SIX"));
  await editor.type("list.txt", 12, "typed last ");

  await editor.button("Undo").first().click();
  await expect
    .poll(() => editor.buffer("list.txt"))
    .toEqual({ text: typed.replace("twelve", "typed last twelve"), unsaved: true });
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

test("refines an edit in place, settles conflicts, and loses nothing to a reload or a rejection", async () => {
  const editor = await openEditor({ files: { "list.txt": NUMBERS } });
  const { page, panel, disk, model, button, message, host } = editor;
  const shout = (word) => edit("list.txt", word, word.toUpperCase());
  const proposal = (text) => editor.diff.after.getByText(text, { exact: true });
  const tab = page.getByRole("tab", { name: /list\.txt \(Draft\)/ });

  // Edit Selection, a refinement and Accept, with the panel closed throughout.
  model.play(calls(shout("two"), commit), calls(edit("list.txt", "TWO", "TWO!"), commit), calls(finish));
  await editor.openFile("list.txt");
  await page.locator(".view-lines").getByText("two").dblclick();
  await page.keyboard.press("Control+k");
  await page.keyboard.press("g");
  await editor.answer("What should change?", "shout");
  await proposal("TWO").waitFor();
  await page.locator(".statusbar").getByText("refines").waitFor();
  await page.keyboard.press("Control+k");
  await page.keyboard.press("g");
  await editor.answer("Refine list.txt:2", "louder");
  await proposal("TWO!").waitFor();
  expect(promptText(model.requests[1])).toMatch(/shout[\s\S]*list\.txt:2: .*louder/);
  await editor.notification("Drydock is working").waitFor({ state: "detached" });
  await editor.screenshot("inline-edit");
  await page.keyboard.press("Alt+Enter");
  await tab.waitFor({ state: "detached" });
  const edited = NUMBERS.replace("two", "TWO!");
  await expect.poll(() => [disk.read("list.txt"), model.requests.length]).toEqual([edited, 3]);
  expect(await page.locator("iframe.webview").count()).toBe(0);

  // A chat that waits out of sight keeps its badge and its choices, and the new one is still the one shown.
  model.play(calls(shout("five"), shout("eight"), shout("eleven"), commit), { text: "Hello." });
  await editor.send("Shout three more");
  await panel.getByRole("checkbox", { name: "Include hunk 3 of list.txt" }).click();
  await panel.getByRole("textbox", { name: "Reason" }).fill("Not the last");
  await message.fill("Meant for the first chat");
  await editor.command("Drydock: New Chat");
  await expect.poll(() => message.inputValue()).toBe("");
  await editor.send("Hello?");
  await panel.getByText("Hello.").first().waitFor();
  await editor.reload();
  await panel.getByText("Hello.").first().waitFor();
  await page.locator(".statusbar").getByText("Drydock needs you").click();
  await button("Accept selected").waitFor();
  expect(await panel.getByRole("textbox", { name: "Reason" }).inputValue()).toBe("Not the last");
  expect(await message.inputValue()).toBe("Meant for the first chat");

  // The user changes a line that the draft changes too.
  const mine = edited.replace("five", "cinq");
  disk.write("list.txt", mine);
  await panel.getByText("You and Drydock changed the same lines of list.txt.").waitFor();
  await editor.openDiff("list.txt");
  await editor.diff.before.getByText("cinq").waitFor();
  await proposal("FIVE").waitFor();
  await editor.screenshot("conflict");
  model.play(calls(finish));
  await button("Accept the rest").click();
  await tab.waitFor({ state: "detached" });
  await expect.poll(() => model.requests.length).toBe(6);
  expect(disk.read("list.txt")).toBe(mine.replace("eight", "EIGHT"));
  expect(toolResults(model.requests[5]).at(-1)).toMatch(/rejected these hunks[\s\S]*\+ELEVEN[\s\S]*Not the last/);

  // Rejecting closes a proposal that has unsaved edits, and they come back with the draft.
  model.play(calls(read("list.txt")), calls(shout("three"), commit), { text: "As you wish." });
  await editor.send("And the third");
  await button("Accept all").waitFor();
  await editor.openDiff("list.txt");
  await proposal("THREE").click();
  await page.keyboard.press("End");
  await page.keyboard.insertText("?");
  await page.locator(".tab.dirty").waitFor();
  await button("Reject").click();
  await tab.waitFor({ state: "detached" });
  await button("Bring back").click();
  await button("Review").click();
  await page.getByRole("tab", { name: /Drydock Review/ }).waitFor();
  await button("Accept all").click();
  await expect.poll(() => disk.read("list.txt")).toBe(mine.replace("eight", "EIGHT").replace("three", "THREE?"));
  expect(await host((vscode) => vscode.workspace.textDocuments.filter(({ isDirty }) => isDirty).length)).toBe(0);
});
