import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";
import { snapshot } from "./snapshot.ts";

const edit = (draft, file, oldText, newText) => draft.edit(file, [{ oldText, newText }]);
const modeOf = (disk, file) => fs.statSync(disk.at(file)).mode & 0o777;
const LINES = "one\ntwo\nthree\nfour\nfive\n";

describe.skipIf(process.platform === "win32")("what a file is besides its bytes", () => {
  test("modes stay, follow the user's chmod, and come back with a deleted file", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.sh": "a\n", "bin/b.sh": "b\n", "c.sh": "c\n" });
    fs.chmodSync(disk.at("bin/b.sh"), 0o700);
    fs.chmodSync(disk.at("bin"), 0o750);
    await edit(draft, "a.sh", "a", "A");
    await draft.remove("bin/b.sh");
    await draft.writeBytes("c.sh", Buffer.from("c\n"), { mode: 0o755 });
    fs.chmodSync(disk.at("a.sh"), 0o751);
    const before = snapshot(disk.dir);
    await commit();
    expect([modeOf(disk, "a.sh"), modeOf(disk, "c.sh"), disk.has("bin")]).toEqual([0o751, 0o755, false]);
    await workspace.commits.undo();
    expect(snapshot(disk.dir)).toEqual(before);
  });

  test("hard and soft links stay links", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "long line\n", "b.txt": "b\n" });
    fs.linkSync(disk.at("a.txt"), disk.at("hard.txt"));
    fs.symlinkSync("b.txt", disk.at("soft.txt"));
    await edit(draft, "a.txt", "long line", "A");
    await edit(draft, "soft.txt", "b", "B");
    await commit();
    expect([disk.read("hard.txt"), disk.read("b.txt"), fs.readlinkSync(disk.at("soft.txt"))]).toEqual([
      "A\n",
      "B\n",
      "b.txt",
    ]);
    await workspace.commits.undo();
    expect(disk.read("hard.txt")).toBe("long line\n");
  });

  test("the same change to two names of one file is made once, and two different ones are refused", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": LINES });
    fs.linkSync(disk.at("a.txt"), disk.at("b.txt"));
    for (const file of ["a.txt", "b.txt"]) await edit(draft, file, "one", "ONE");
    await commit();
    expect(disk.read("b.txt")).toBe(LINES.replace("one", "ONE"));
    await workspace.commits.undo();
    await edit(draft, "a.txt", "one", "1");
    await edit(draft, "b.txt", "two", "2");
    await expect(commit()).rejects.toThrow("a.txt and b.txt are hard links");
    expect(disk.read("a.txt")).toBe(LINES);
  });

  test("deleting or replacing a link spares its target, and undo brings the link back", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "a\n" });
    for (const link of ["gone", "replaced"]) fs.symlinkSync("a.txt", disk.at(link));
    const before = snapshot(disk.dir);
    await draft.remove("gone");
    await draft.remove("replaced");
    await draft.writeText("replaced", "file\n");
    await commit();
    expect([disk.has("gone"), disk.read("replaced"), disk.read("a.txt")]).toEqual([false, "file\n", "a\n"]);
    await workspace.commits.undo();
    expect(snapshot(disk.dir)).toEqual(before);
  });

  test("a read-only file refuses the whole commit or undo, for root too, and the draft is kept", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "a\n", "b.txt": "b\n" });
    await edit(draft, "a.txt", "a", "A");
    await edit(draft, "b.txt", "b", "B");
    fs.chmodSync(disk.at("b.txt"), 0o444);
    await expect(commit()).rejects.toThrow("b.txt is read-only");
    expect([disk.read("a.txt"), draft.changes.length]).toEqual(["a\n", 2]);
    fs.chmodSync(disk.at("b.txt"), 0o644);
    await commit();
    fs.chmodSync(disk.at("b.txt"), 0o444);
    await expect(workspace.commits.undo()).rejects.toThrow("b.txt is read-only");
    expect(disk.read("a.txt")).toBe("A\n");
  });
});

describe("undo and redo", () => {
  test("work by commit, file and hunk, around the user's later edits", async () => {
    const { draft, disk, commit, reopen } = await workspaceWith({ "a.txt": LINES });
    await draft.edit("a.txt", [
      { oldText: "one", newText: "ONE" },
      { oldText: "five", newText: "FIVE" },
    ]);
    await draft.writeText("new/b.txt", "b\n");
    const { id } = (await commit()).commit;
    disk.write("a.txt", disk.read("a.txt").replace("three", "mine"));
    const { commits } = (await reopen()).workspace;
    const [, last] = await commits.hunks(id, "a.txt");

    expect((await commits.undo(id, [{ path: "a.txt", hunks: [last.id] }])).commit.state).toBe("partly-undone");
    expect(disk.read("a.txt")).toBe("ONE\ntwo\nmine\nfour\nfive\n");
    expect((await commits.hunks(id, "a.txt")).map(({ undone }) => undone)).toEqual([undefined, true]);
    await commits.undo(id, [{ path: "new/b.txt" }]);
    expect(disk.has("new")).toBe(false);
    expect((await commits.undo()).commit.state).toBe("undone");
    expect(await commits.undo()).toEqual({ kind: "nothing" });
    await commits.redo(id, [{ path: "a.txt", hunks: [last.id] }]);
    expect(disk.read("a.txt")).toBe("one\ntwo\nmine\nfour\nFIVE\n");
    expect((await commits.redo()).commit.state).toBe("applied");
    expect([disk.read("a.txt"), disk.read("new/b.txt")]).toEqual(["ONE\ntwo\nmine\nfour\nFIVE\n", "b\n"]);
  });

  test("an overlap changes nothing and names the files", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "a\n", "b.txt": "b\n", "d.txt": "d\n" });
    await edit(draft, "a.txt", "a", "A");
    await edit(draft, "b.txt", "b", "B");
    await draft.writeText("c.txt", "c\n");
    await draft.remove("d.txt");
    await commit();
    for (const file of ["b.txt", "c.txt", "d.txt"]) disk.write(file, "mine\n");
    const before = snapshot(disk.dir);
    expect(await workspace.commits.undo()).toEqual({ kind: "conflict", paths: ["b.txt", "c.txt", "d.txt"] });
    expect(snapshot(disk.dir)).toEqual(before);
  });

  test("spare what the user put in a created folder", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ ".gitignore": "*.log\n" });
    await draft.writeText("new/a.txt", "a\n");
    await commit();
    disk.write("new/ignored.log", "mine\n");
    await workspace.commits.undo();
    expect(fs.readdirSync(disk.at("new"))).toEqual(["ignored.log"]);
  });

  test("turn a file into a folder and back", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ a: "file\n", "b/deep/c.txt": "c\n" });
    const before = snapshot(disk.dir);
    await draft.remove("a");
    await draft.writeText("a/inner.txt", "inner\n");
    await draft.remove("b/deep/c.txt");
    await draft.writeText("b", "now a file\n");
    await commit();
    expect([disk.read("a/inner.txt"), disk.read("b")]).toEqual(["inner\n", "now a file\n"]);
    await workspace.commits.undo();
    expect(snapshot(disk.dir)).toEqual(before);
  });

  test("take back several commits in one step, and what a command changed", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "one\n" });
    await edit(draft, "a.txt", "one", "two");
    const first = (await commit()).commit;
    disk.write("a.txt", "three\n");
    const files = [{ path: "a.txt", before: Buffer.from("two\n"), after: Buffer.from("three\n") }];
    const second = await workspace.commits.record({ chat: "chat", message: "Format", files });
    expect((await workspace.commits.undo(first.id)).kind).toBe("conflict");
    expect(await workspace.commits.undoAll([first.id, second.id])).toEqual({ kind: "done" });
    expect(disk.read("a.txt")).toBe("one\n");
    await workspace.commits.redo();
    expect(disk.read("a.txt")).toBe("two\n");
  });
});

describe("the commit log", () => {
  async function committed() {
    const made = await workspaceWith({ "a.txt": "a\n", "untouched.txt": "x\n" });
    await edit(made.draft, "a.txt", "a", "A");
    await made.commit();
    const at = (name) => path.join(made.workspace.storageDir, "commits", name);
    return {
      ...made,
      log: at("log.jsonl"),
      blobs: () => fs.readdirSync(at("blobs")).map((name) => at(`blobs/${name}`)),
    };
  }

  test("stores only the touched files, and a deleted chat's recent commit can still be undone", async () => {
    const { workspace, blobs, disk } = await committed();
    await workspace.commits.collectGarbage();
    expect(blobs()).toHaveLength(2);
    await workspace.commits.undo();
    expect(disk.read("a.txt")).toBe("a\n");
  });

  test("drops a torn last line", async () => {
    const { log, reopen, disk } = await committed();
    fs.appendFileSync(log, '{"type":"undo","id":"ab');
    await (await reopen()).workspace.commits.undo();
    expect([disk.read("a.txt"), (await (await reopen()).workspace.commits.list())[0].state]).toEqual(["a\n", "undone"]);
  });

  test("from a newer version is left alone", async () => {
    const { log, reopen } = await committed();
    const newer = fs.readFileSync(log, "utf8").replace('"version":1', '"version":99');
    fs.writeFileSync(log, newer);
    const { workspace } = await reopen();
    expect(workspace.recovered).toEqual([expect.stringContaining("newer version")]);
    await expect(workspace.commits.undo()).rejects.toMatchObject({ code: "storage.newer_version" });
    expect(fs.readFileSync(log, "utf8")).toBe(newer);
  });

  test("never puts a damaged blob into the workspace", async () => {
    const { workspace, blobs, disk } = await committed();
    for (const blob of blobs()) fs.writeFileSync(blob, "?\n");
    await expect(workspace.commits.undo()).rejects.toMatchObject({ code: "storage.damaged" });
    expect(disk.read("a.txt")).toBe("A\n");
  });
});
