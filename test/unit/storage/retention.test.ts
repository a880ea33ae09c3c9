import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { hashOf } from "../../../src/storage/blobs.ts";
import { engineWith } from "../../support/engine.ts";
import { calls, commit, edit, write } from "../../support/scripted-model.ts";

const DAY_MS = 24 * 60 * 60 * 1000;
const large = (version) => `version ${version}\n${"padding\n".repeat(8000)}`;
const step = (from) => edit("large.txt", `version ${from}`, `version ${from + 1}`);
const discard = ["commit", { message: "Drop", discard: true }];
const stopsHere = { status: 401 };
const messagesOf = (chat) => chat.store.transcript.events.filter(({ type }) => type === "user.message");

function storedVersions(chat) {
  const blobs = fs.readdirSync(path.join(chat.store.folder.dir, "blobs"));
  return Array.from({ length: 10 }, (_, n) => n).filter((n) => blobs.includes(hashOf(large(n))));
}

function daysPass(days) {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + days * DAY_MS });
  onTestFinished(() => vi.useRealTimers());
}

test("a chat keeps only the drafts that the user can go back to, and each of them comes back", async () => {
  const script = [calls(step(0), step(1), step(2)), stopsHere, calls(step(3), step(4), step(5)), calls(discard)];
  const { run, chat, engine, open } = await engineWith({ files: { "large.txt": large(0) }, script });
  await run("First");
  await run("Second");
  expect(storedVersions(chat)).toEqual([0, 3, 6]);

  daysPass(400);
  await engine.freeSpace();
  const reopened = await (await open()).chat(chat.id);
  const drafted = async () => String((await reopened.draft.versions("large.txt")).after);
  await reopened.restoreDraft();
  await reopened.idle();
  expect(await drafted()).toBe(large(6));
  await reopened.restore(messagesOf(reopened)[1].seq, "both");
  expect(await drafted()).toBe(large(3));
});

test("a large message, a version that the review names, and one that was just stored again are not collected", async () => {
  const message = "word ".repeat(20_000);
  const script = [calls(step(0), step(1), step(2), step(3)), stopsHere];
  const { run, chat, engine, open } = await engineWith({ files: { "large.txt": large(0) }, script });
  await run(message);
  const { blobs, dir } = chat.store.folder;
  daysPass(2);
  for (const version of [1, 2, 3]) await blobs.put(Buffer.from(large(version)));
  fs.writeFileSync(path.join(dir, "notes.json"), JSON.stringify({ content: hashOf(large(1)) }));
  await blobs.put(Buffer.from(large(2)));
  await engine.freeSpace();
  expect(storedVersions(chat)).toEqual([0, 1, 2, 4]);
  expect(messagesOf(await (await open()).chat(chat.id))[0].text).toBe(message);
});

test("a deleted chat's commits can be undone, in its fork for good and otherwise until they are old", async () => {
  const script = [calls(write("forked.txt", "x\n"), commit), { text: "Done." }];
  const { run, chat, engine, disk } = await engineWith({ script });
  await run();
  const fork = await chat.fork();
  const { commits } = engine.workspace;
  const log = (name) =>
    commits.record({ chat: "gone", message: name, files: [{ path: name, before: null, after: Buffer.from(name) }] });
  const old = await log("old.txt");
  for (let n = 0; n < 20; n++) await log(`${n}.txt`);
  await engine.deleteChat(chat.id);
  expect(await commits.list()).toHaveLength(22);

  daysPass(31);
  expect(await engine.freeSpace()).toBeGreaterThan(0);
  await expect(engine.undo(old.id)).rejects.toMatchObject({ code: "commit.unknown" });
  expect(fs.existsSync(path.join(engine.workspace.storageDir, "commits", "blobs", hashOf("old.txt")))).toBe(false);
  const [shown] = fork.store.state.commits.keys();
  expect([(await engine.undo(shown)).kind, disk.has("forked.txt")]).toEqual(["done", false]);
  expect(await commits.list()).toHaveLength(21);
});
