import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openPanel } from "../support/panel.ts";
import { installDir } from "../support/scratch.ts";
import { calls, promptText, read, toolResults, write } from "../support/scripted-model.ts";

test("the input gathers context, recalls prompts and keeps unsent text", async () => {
  const { page, panel, message, button, model, ended, ...editor } = await openPanel({
    files: {
      "notes/anchor.txt": "ANCHOR TEXT\n",
      "open.txt": "open\n",
      "dragged.txt": "DRAGGED TEXT\n",
      "typed.txt": "TYPED TEXT\n",
      "sphere.txt": "LOOSE TEXT\n",
    },
    script: [{ text: "Seen." }, { text: "Seen again." }],
  });
  await editor.openFile("open.txt");
  await button("Remove open.txt").click();
  await message.pressSequentially("Look at @anch");
  await panel.getByRole("option", { name: /^anchor\.txt/, selected: true }).waitFor();
  await editor.expectAccessible();
  await message.press("Enter");
  await button("Remove notes/anchor.txt").waitFor();

  const transfer = (kind, { name, type, base64, uri }) =>
    message.evaluate(
      (input, [kind, name, type, base64, uri]) => {
        const data = new DataTransfer();
        if (uri) data.setData("text/uri-list", uri);
        else data.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name, { type }));
        const init = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
        input.dispatchEvent(kind === "paste" ? new ClipboardEvent(kind, init) : new DragEvent(kind, init));
      },
      [kind, name, type, base64, uri],
    );
  const png = fs.readFileSync(path.join(installDir, "media/icon.png"), "base64");
  await transfer("paste", { name: "shot.png", type: "image/png", base64: png });
  await button("Remove shot.png").click();
  await transfer("drop", { name: "log.txt", base64: btoa("DROPPED TEXT") });
  await transfer("drop", {
    uri: await editor.host((vscode, at) => vscode.Uri.file(at).toString(), editor.disk.at("dragged.txt")),
  });
  await button("Remove dragged.txt").waitFor();
  await transfer("drop", { name: "program.exe", base64: btoa("\0\0") });
  await panel.getByRole("alert").getByText("program.exe is neither").waitFor();

  editor.disk.write("notes/anchor.txt", "ANCHOR TEXT, AS IT IS NOW\n");
  await message.dispatchEvent("keydown", { key: "Enter", isComposing: true });
  expect(await message.inputValue()).toBe("Look at @anchor.txt ");
  await message.press("Enter");
  await ended("Seen.");
  const prompt = promptText(model.requests[0]);
  for (const text of ["ANCHOR TEXT, AS IT IS NOW", "DROPPED TEXT", "DRAGGED TEXT"]) expect(prompt).toContain(text);
  expect(prompt).not.toContain("open.txt");

  await message.press("ArrowUp");
  expect(await message.inputValue()).toBe("Look at @anchor.txt ");
  await message.press("ArrowDown");
  await page.keyboard.type("half a thought");
  await editor.reload();
  await editor.openPanel();
  await panel.getByText("Seen.").waitFor();
  expect(await message.inputValue()).toBe("half a thought");

  // A path in full attaches its file, and Enter sends a word that only loosely matches one.
  await message.fill("Compare @typed.txt, and @see");
  await message.press("Enter");
  await ended("Seen again.");
  expect(promptText({ messages: model.requests[1].messages.slice(-1) })).toMatch(
    /@see[\s\S]*TYPED TEXT|TYPED TEXT[\s\S]*@see/,
  );
  expect(promptText(model.requests[1])).not.toContain("LOOSE TEXT");

  await panel.getByRole("article", { name: "You said" }).last().hover();
  await button("Fork from here").last().click();
  await button("Remove typed.txt").waitFor();
  expect(await message.inputValue()).toBe("Compare @typed.txt, and @see");
});

test("a run can be steered, queued behind and stopped, and leaves a reader in peace", async () => {
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  const paragraphs = (word) => Array.from({ length: 60 }, (_, n) => `${word} ${n}`).join("\n\n");
  const { page, panel, message, button, model, ended, conversation, ...editor } = await openPanel({
    files: { "a.txt": "a\n" },
    script: [
      { text: paragraphs("Early"), ...calls(write("new.txt", "streamed line\n")), hold: first.promise },
      { text: paragraphs("Late"), ...calls(read("a.txt")) },
      { text: "Still going", hold: second.promise },
      calls(["ask_user", { question: "Which colours?", options: ["Red", "Green", "Blue"], multi_select: true }]),
      { text: "Coloured." },
    ],
  });
  await editor.send("Start");
  await conversation.getByText("streamed line").waitFor();
  await editor.send("Go left");
  await button("Edit").click();
  await panel.getByRole("textbox", { name: "Queued text" }).fill("Go right");
  await page.keyboard.press("Enter");
  await message.fill("Never mind");
  await message.press("Alt+Enter");
  await panel.getByRole("listitem").filter({ hasText: "Never mind" }).getByRole("button", { name: "Withdraw" }).click();
  await editor.expectAccessible();

  await conversation.hover();
  await page.mouse.wheel(0, -600);
  await button("Scroll to the end").waitFor();
  await editor.type("a.txt", 1, "typing");
  const position = async () => (await conversation.getByText("Early 30", { exact: true }).boundingBox()).y;
  const before = await position();
  first.resolve();
  await panel.getByRole("region", { name: "Draft" }).getByText("new.txt").waitFor();
  await expect.poll(() => model.requests.length).toBe(3);
  await page.keyboard.type(" on");
  await expect.poll(async () => (await editor.buffer("a.txt")).text).toBe("typing ona\n");
  expect(await position()).toBe(before);
  expect(promptText(model.requests[1])).toContain("Go right");
  expect(promptText(model.requests[2])).not.toMatch(/Go left|Never mind/);

  await button("Scroll to the end").click();
  await conversation.getByText("Still going").waitFor();
  await message.press("Escape");
  await ended("This reply was stopped");
  second.resolve();
  await button("Discard").click();
  await button("Bring back").waitFor();
  await panel.getByRole("region", { name: "Draft" }).waitFor({ state: "detached" });

  await button("Retry").click();
  await panel.getByRole("checkbox", { name: "Red" }).waitFor();
  await editor.expectAccessible();
  await editor.host((vscode) => vscode.commands.executeCommand("workbench.view.explorer"));
  await page
    .locator(".activitybar")
    .getByRole("tab", { name: /A chat needs you/ })
    .waitFor();
  await page.locator(".statusbar").getByText("Drydock needs you").click();
  await page.locator(".statusbar").getByText("Drydock needs you").waitFor({ state: "hidden" });
  for (const name of ["Red", "Blue"]) await panel.getByRole("checkbox", { name }).click();
  await button("Answer").click();
  await ended("Coloured.");
  expect(toolResults(model.requests[4]).at(-1)).toMatch(/Red[\s\S]+Blue/);
  expect(editor.disk.has("new.txt")).toBe(false);
});

test("without a model, the panel leads to one and keeps what was typed", async () => {
  const { panel, message, button, choose, ended, ...editor } = await openPanel({
    settings: { "drydock.model": "" },
    script: [{ status: 503, headers: { "retry-after": "2" } }, { status: 401, message: "Bad key" }, { text: "Hello." }],
  });
  await panel.getByText("Choose a model to begin").waitFor();
  await editor.expectAccessible();
  await editor.send("Hello?");
  await panel.getByRole("alert").getByRole("button", { name: "Select model" }).waitFor();
  expect(await message.inputValue()).toBe("Hello?");
  await choose(/^Model:/, /scripted/);
  await button("Model: test/scripted").waitFor();
  await button("Send").click();
  await panel.getByText(/Retrying in \d s/).waitFor();
  await button("Set API key").waitFor();
  await editor.expectAccessible();
  await button("Retry").click();
  await ended("Hello.");
  await panel
    .getByText(/tokens · cost unknown/)
    .last()
    .waitFor();
});
