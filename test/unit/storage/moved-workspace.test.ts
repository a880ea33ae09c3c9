import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { storedParts } from "../../../src/storage/usage.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { engineWith } from "../../support/engine.ts";
import { scratch } from "../../support/scratch.ts";
import { calls, commit, edit } from "../../support/scripted-model.ts";
import { intercepting, isWrite } from "../workspace/intercept.ts";

const FILES = { "a.txt": "old\n", "b.txt": "old\n" };

/** A workspace with a chat and a commit of a.txt, and a way to open any folder with the same home. */
async function usedWorkspace() {
  const script = [calls(edit("a.txt", "old", "new"), commit), { text: "Done." }];
  const rig = await engineWith({ files: FILES, script });
  await rig.run();
  const home = path.resolve(rig.engine.workspace.storageDir, "../..");
  const openAt = (dir) => Workspace.open({ folders: [{ name: path.basename(dir), path: dir }], home });
  return { ...rig, openAt, elsewhere: scratch().at("renamed") };
}

async function crashInCommit({ chat, disk, engine }) {
  await chat.draft.edit("a.txt", [{ oldText: "new", newText: "newer" }]);
  await chat.draft.edit("b.txt", [{ oldText: "old", newText: "newer" }]);
  const die = (name) => {
    if (isWrite(name) && disk.read("a.txt") === "newer\n") throw Object.assign(new Error("dead"), { code: "EIO" });
  };
  await chat.store.hold(() => {});
  const publish = () => chat.draft.commit({ chat: chat.id, message: "Both" });
  await expect(intercepting(die, publish)).rejects.toMatchObject({ code: "commit.unsettled" });
  fs.rmSync(path.join(engine.workspace.storageDir, "commits", "lock"), { recursive: true });
}

test("chats, undo history and an interrupted commit follow a renamed workspace", async () => {
  const rig = await usedWorkspace();
  const { disk, chat, openAt, elsewhere } = rig;
  await crashInCommit(rig);
  fs.renameSync(disk.dir, elsewhere);
  const moved = await openAt(elsewhere);
  const read = (name) => fs.readFileSync(path.join(elsewhere, name), "utf8");
  expect(moved.recovered.join()).toMatch(/was moved from.*have followed it.*rolled it back/);
  expect([fs.readdirSync(elsewhere), read("a.txt"), read("b.txt")]).toEqual([Object.keys(FILES), "new\n", "old\n"]);
  expect(fs.readdirSync(path.join(moved.storageDir, "chats"))).toEqual([chat.id]);
  expect([(await moved.commits.undo()).kind, read("a.txt")]).toEqual(["done", "old\n"]);
  expect((await openAt(elsewhere)).recovered).toEqual([]);
});

test("a copy, or a folder made after the workspace was deleted, takes nothing over", async () => {
  const { disk, openAt, elsewhere } = await usedWorkspace();
  fs.cpSync(disk.dir, elsewhere, { recursive: true });
  expect(await (await openAt(elsewhere)).commits.list()).toEqual([]);
  fs.rmSync(disk.dir, { recursive: true });
  fs.mkdirSync(`${elsewhere}-2`);
  const other = await openAt(`${elsewhere}-2`);
  expect([await other.commits.list(), fs.existsSync(other.storageDir)]).toEqual([[], false]);
  expect(await storedParts(other.storage)).toMatchObject([{ label: `Workspace ${disk.dir} (no longer there)` }]);
});

test("a fresh clone at the same path keeps the history, and hears that the earlier folder may hold half a commit", async () => {
  const rig = await usedWorkspace();
  const { disk, openAt, elsewhere } = rig;
  await crashInCommit(rig);
  fs.renameSync(disk.dir, elsewhere);
  for (const [name, text] of Object.entries(FILES)) disk.write(name, text);
  const clone = await openAt(disk.dir);
  expect([clone.recovered[0], disk.read("a.txt")]).toEqual([expect.stringContaining("half of that commit"), "old\n"]);
  expect(await clone.commits.list()).toHaveLength(1);
});

test("a move to a path that has storage of its own overwrites neither, and says where the other is", async () => {
  const { disk, engine, openAt, elsewhere } = await usedWorkspace();
  fs.mkdirSync(elsewhere);
  await (await openAt(elsewhere)).storage.sign();
  fs.renameSync(disk.dir, elsewhere);
  expect((await openAt(elsewhere)).recovered.join()).toContain(`put ${engine.workspace.storageDir} in the place of`);
});
