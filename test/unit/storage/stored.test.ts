import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { ended, engineWith } from "../../support/engine.ts";
import { installDir } from "../../support/scratch.ts";
import { promptText } from "../../support/scripted-model.ts";

// Each version's folder holds the same story: a run that committed, then one that waits for its review.
const stored = path.join(installDir, "test", "fixtures", "stored");

test.each(fs.readdirSync(stored))("a chat stored by %s opens, goes on and is undone", async (version) => {
  const { engine, open, disk, model } = await engineWith({ yes: false });
  fs.cpSync(path.join(stored, version, "project"), disk.dir, { recursive: true });
  fs.cpSync(path.join(stored, version, "storage"), engine.workspace.storageDir, { recursive: true });
  const later = await open();
  expect(await later.chats()).toMatchObject([{ title: "Raise the price." }]);

  const chat = await later.latestChat();
  await chat.answer(chat.state.requests[0].id, { kind: "accept" }, { model: "test/scripted" });
  expect([(await ended(chat)).status, disk.read("notes/why.txt")]).toEqual(["completed", "Beans cost more.\n"]);
  expect(promptText(model.requests[0])).toMatch(/Raise the price\..*price=1.*Say why\./s);

  expect([(await later.undo()).kind, (await later.undo()).kind]).toEqual(["done", "done"]);
  expect([disk.has("notes"), disk.bytes("menu.txt").toString("latin1")]).toEqual([false, "caf\xe9\r\nprice=1\r\n"]);
});
