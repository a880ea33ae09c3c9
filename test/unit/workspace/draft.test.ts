import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";

const edit = (draft, file, oldText, newText) => draft.edit(file, [{ oldText, newText }]);
const read = (draft, file, range = {}) => draft.readText(file, range, 10_000);
const text = async (draft, file) => (await read(draft, file)).text;
const LINES = "one\ntwo\nthree\nfour\nfive\n";

describe("following the user", () => {
  test("keeps lines saved before a read, and between the review and the click", async () => {
    const { draft, disk, commit } = await workspaceWith({ "a.txt": "one\ntwo\n" });
    await edit(draft, "a.txt", "one", "ONE");
    disk.write("a.txt", "one\n2\n");
    expect(await text(draft, "a.txt")).toBe("ONE\n2\n");
    expect(await draft.refresh()).toEqual([]);
    disk.write("a.txt", "one\n2\nthree\n");
    await commit();
    expect([disk.read("a.txt"), draft.changes]).toEqual(["ONE\n2\nthree\n", []]);
  });

  test("commits and undoes in an unsaved document, and leaves the disk alone", async () => {
    const { draft, disk, editor, commit, workspace } = await workspaceWith({ "a.txt": "one\n" });
    editor.type("a.txt", "one\ntwo\n");
    await edit(draft, "a.txt", "two", "TWO");
    editor.type("a.txt", "zero\none\ntwo\n");
    await commit();
    expect([editor.text("a.txt"), disk.read("a.txt")]).toEqual(["zero\none\nTWO\n", "one\n"]);
    await workspace.commits.undo();
    expect([editor.text("a.txt"), disk.read("a.txt")]).toEqual(["zero\none\ntwo\n", "one\n"]);
  });

  test("does not bring back typing that the user threw away", async () => {
    const { draft, disk, editor, commit } = await workspaceWith({ "a.txt": "one\ntwo\n" });
    editor.type("a.txt", "one\ntwo\nscribble\n");
    await edit(draft, "a.txt", "one", "ONE");
    editor.close("a.txt");
    await commit();
    expect(disk.read("a.txt")).toBe("ONE\ntwo\n");
  });

  test("tries again when the user types during the commit", async () => {
    const { draft, disk, editor, commit } = await workspaceWith({ "a.txt": "one\n", "b.txt": "b\n" });
    editor.type("a.txt", "one\ntwo\n");
    await edit(draft, "a.txt", "one", "ONE");
    await edit(draft, "b.txt", "b", "B");
    const { replace } = editor.buffers;
    editor.buffers.replace = (...args) => {
      editor.buffers.replace = replace;
      editor.type("a.txt", "one\ntwo\nthree\n");
      return replace(...args);
    };
    await commit();
    expect([editor.text("a.txt"), disk.read("b.txt")]).toEqual(["ONE\ntwo\nthree\n", "B\n"]);
  });

  test("an overlap refuses the commit, keeps the other hunks and blocks until the file is read", async () => {
    const { draft, disk, commit, reopen } = await workspaceWith({ "a.txt": LINES, "b.txt": "b\n" });
    await draft.edit("a.txt", [
      { oldText: "one", newText: "ONE" },
      { oldText: "five", newText: "FIVE" },
    ]);
    await edit(draft, "b.txt", "b", "B");
    disk.write("a.txt", LINES.replace("one", "mine"));
    expect(await commit()).toMatchObject({
      kind: "conflict",
      files: [{ path: "a.txt", message: expect.stringContaining("+ONE") }],
    });
    const later = await reopen();
    expect([(await later.commit()).kind, disk.read("b.txt")]).toEqual(["conflict", "b\n"]);
    expect((await read(later.draft, "a.txt")).notice).toContain("+ONE");
    await later.commit();
    expect([disk.read("a.txt"), disk.read("b.txt")]).toEqual(["mine\ntwo\nthree\nfour\nFIVE\n", "B\n"]);
  });

  test("a conflict met by a search keeps the file listed until the model is told", async () => {
    const { draft, disk } = await workspaceWith({ "a.txt": "one\n" });
    await edit(draft, "a.txt", "one", "ONE");
    disk.write("a.txt", "mine\n");
    expect((await draft.overlay()).size).toBe(0);
    expect(draft.changes).toHaveLength(1);
    await expect(edit(draft, "a.txt", "ONE", "1")).rejects.toThrow(/not in the file[\s\S]*was dropped/);
    expect(draft.changes).toEqual([]);
  });

  test.each([
    ["deletes", (disk) => fs.rmSync(disk.at("a.txt"))],
    ["renames", (disk) => fs.renameSync(disk.at("a.txt"), disk.at("b.txt"))],
  ])("does not bring back a file that the user %s", async (_, act) => {
    const { draft, disk, commit } = await workspaceWith({ "a.txt": LINES });
    await edit(draft, "a.txt", "one", "ONE");
    act(disk);
    expect([(await commit()).kind, disk.has("a.txt")]).toEqual(["conflict", false]);
    await expect(read(draft, "a.txt")).rejects.toThrow("deleted or renamed");
    expect((await commit()).kind).toBe("empty");
  });

  test.each([
    ["the same file", (disk) => disk.write("dir/a.txt", "mine\n"), "dir/a.txt"],
    ["a folder in its place", (disk) => disk.write("dir/a.txt/x", "mine\n"), "dir/a.txt/x"],
    ["a file in its folder's place", (disk) => disk.write("dir", "mine\n"), "dir"],
  ])("gives way when the user creates %s", async (_, act, theirs) => {
    const { draft, disk, commit } = await workspaceWith();
    await draft.writeText("dir/a.txt", "drafted\n");
    act(disk);
    expect([(await commit()).kind, disk.read(theirs)]).toEqual(["conflict", "mine\n"]);
    await read(draft, "dir/a.txt").catch(() => {});
    expect((await commit()).kind).toBe("empty");
  });

  test("does not delete a file that the user has changed or is typing in", async () => {
    const { draft, disk, editor, commit } = await workspaceWith({ "a.txt": "a\n", "b.txt": "b\n" });
    await draft.remove("a.txt");
    editor.type("a.txt", "a\nmine\n");
    expect([(await commit()).kind, disk.has("a.txt")]).toEqual(["conflict", true]);
    await expect(draft.remove("a.txt")).rejects.toMatchObject({ code: "commit.unsaved" });
  });

  test("carries an edit across a branch switch, and drops one that the branch already has", async () => {
    const { draft, disk, commit } = await workspaceWith({ "a.txt": LINES, "b.txt": "b\n" });
    await edit(draft, "a.txt", "two", "TWO");
    await edit(draft, "b.txt", "b", "B");
    disk.write("a.txt", "header\r\none\r\ntwo\r\nthree\r\n");
    disk.write("b.txt", "B\n");
    expect((await commit()).commit.files.map(({ path }) => path)).toEqual(["a.txt"]);
    expect(disk.read("a.txt")).toBe("header\r\none\r\nTWO\r\nthree\r\n");
  });
});

describe("replacing a file", () => {
  test("needs all of it to have been read, in any number of ranges", async () => {
    const { draft } = await workspaceWith({ "a.txt": LINES });
    await read(draft, "a.txt", { startLine: 3 });
    await expect(draft.writeText("a.txt", "new\n")).rejects.toMatchObject({ code: "write.unread" });
    await read(draft, "a.txt", { lineCount: 2 });
    await draft.writeText("a.txt", "new\n");
    expect(await text(draft, "a.txt")).toBe("new\n");
  });

  test("keeps what the user added since the read, through later edits, writes and restarts", async () => {
    const { draft, disk, reopen } = await workspaceWith({ "a.txt": "one\ntwo\nthree\n" });
    await read(draft, "a.txt");
    disk.write("a.txt", "one\ntwo\nthree\nmine\n");
    await draft.writeText("a.txt", "1\ntwo\nthree\n");
    await edit(draft, "a.txt", "two", "2");
    const later = await reopen();
    await later.draft.writeText("a.txt", "I\nII\nthree\n");
    await later.commit();
    expect(disk.read("a.txt")).toBe("I\nII\nthree\nmine\n");
  });

  test("is refused over the user's change, deletion or undo", async () => {
    const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "a\n", "b.txt": "b\n", "c.txt": "c\n" });
    for (const file of ["a.txt", "b.txt", "c.txt"]) await read(draft, file);
    await draft.writeText("c.txt", "new\n");
    await commit();
    await workspace.commits.undo();
    disk.write("a.txt", "mine\n");
    fs.rmSync(disk.at("b.txt"));
    for (const file of ["a.txt", "b.txt", "c.txt"]) {
      await expect(draft.writeText(file, "new\n"), file).rejects.toMatchObject({ code: "write.stale" });
    }
    expect((await draft.writeText("b.txt", "new\n")).created).toBe(true);
  });

  test("works again after a discard", async () => {
    const { draft } = await workspaceWith({ "a.txt": "a\n" });
    await read(draft, "a.txt");
    for (const _ of [1, 2]) {
      draft.discard();
      await draft.writeText("a.txt", "new\n");
      await draft.writeText("b.txt", "new\n");
    }
    expect(draft.changes).toHaveLength(2);
  });

  test("keeps the encoding and line endings, appends without a read, and refuses placeholders", async () => {
    const { draft, disk, commit } = await workspaceWith({
      "a.txt": Buffer.from("caf\xe9\r\nx\r\n", "latin1"),
      "b.txt": "b\r\n",
    });
    await read(draft, "a.txt");
    await expect(draft.writeText("a.txt", "// ... rest of the code unchanged\n")).rejects.toMatchObject({
      code: "edit.placeholder",
    });
    await draft.writeText("a.txt", "café\nthé\n");
    await draft.writeText("b.txt", "c\n", { append: true });
    await commit();
    expect([disk.bytes("a.txt").toString("latin1"), disk.read("b.txt")]).toEqual([
      "caf\xe9\r\nth\xe9\r\n",
      "b\r\nc\r\n",
    ]);
  });

  test("from the shell merges what changed since the bytes were read", async () => {
    const { draft, disk } = await workspaceWith({ "a.txt": "one\ntwo\n" });
    const { bytes: base } = await draft.readBytes("a.txt");
    disk.write("a.txt", "one\ntwo\nmine\n");
    await expect(draft.remove("a.txt", { base })).rejects.toMatchObject({ code: "write.stale" });
    await draft.writeBytes("a.txt", Buffer.from("1\ntwo\n"), { base });
    expect(await text(draft, "a.txt")).toBe("1\ntwo\nmine\n");
  });
});

describe("review", () => {
  test("rejects files and hunks, even after the user has typed elsewhere", async () => {
    const { draft, disk, commit } = await workspaceWith({ "a.txt": LINES });
    await draft.edit("a.txt", [
      { oldText: "one", newText: "ONE" },
      { oldText: "five", newText: "FIVE" },
    ]);
    await draft.writeText("b.txt", "b\n");
    const [first] = await draft.hunks("a.txt");
    disk.write("a.txt", LINES.replace("three", "mine"));
    await draft.refresh();
    await expect(draft.reject([{ path: "b.txt" }, { path: "a.txt", hunks: ["nope"] }])).rejects.toMatchObject({
      code: "hunk.unknown",
    });
    const rejected = await draft.reject([{ path: "a.txt", hunks: [first.id] }, { path: "b.txt" }]);
    expect(rejected).toMatchObject([
      { path: "a.txt", whole: false, hunks: [{ id: first.id }] },
      { path: "b.txt", whole: true },
    ]);
    await commit();
    expect([disk.read("a.txt"), disk.has("b.txt")]).toEqual(["one\ntwo\nmine\nfour\nFIVE\n", false]);
  });

  test("commits the user's edit of a proposal, and tells of it once, also after a restart", async () => {
    const { draft, disk, reopen } = await workspaceWith({ "a.txt": "one\n" });
    await edit(draft, "a.txt", "one", "ONE");
    await draft.amend("a.txt", Buffer.from("One\n"));
    const later = await reopen();
    expect(await later.draft.takeAmendments()).toMatchObject([{ path: "a.txt", hunks: [{ lines: ["-ONE", "+One"] }] }]);
    expect(await later.draft.takeAmendments()).toEqual([]);
    await later.commit();
    expect(disk.read("a.txt")).toBe("One\n");
  });

  test("an edit that is taken back leaves no change", async () => {
    const { draft } = await workspaceWith({ "a.txt": "one\n" });
    await edit(draft, "a.txt", "one", "ONE");
    await edit(draft, "a.txt", "ONE", "one");
    await draft.writeText("b.txt", "b");
    await draft.remove("b.txt");
    expect(draft.changes).toEqual([]);
  });
});

describe("history", () => {
  test("drops a change whose commit the journal missed, even if it was undone since", async () => {
    const { draft, commit, patches, reopen, workspace } = await workspaceWith({ "a.txt": "one\n" });
    await edit(draft, "a.txt", "one", "ONE");
    const { commit: made } = await commit();
    await workspace.commits.undo();
    patches.pop();
    const later = await reopen();
    expect(await later.draft.dropPublished("another chat")).toEqual([]);
    expect(await later.draft.dropPublished("chat")).toMatchObject([{ id: made.id }]);
    expect(later.draft.changes).toEqual([]);
  });

  test("goes back to an earlier state, which a restart keeps", async () => {
    const { draft, commit, patches, reopen, workspace } = await workspaceWith();
    await draft.writeText("a.txt", "a\n");
    const earlier = [...patches];
    await commit();
    await workspace.commits.undo();
    await draft.writeText("b.txt", "b\n");
    draft.restore(earlier);
    const later = await reopen();
    await later.draft.dropPublished("chat");
    expect(later.draft.changes).toEqual([{ path: "a.txt", kind: "added", added: 1, removed: 0 }]);
  });
});

describe("child drafts", () => {
  const childOf = (draft, scopes = []) => draft.child({ scopes, onPatch() {} });

  test("see the parent, stay apart until absorbed, and merge with each other and the user", async () => {
    const { draft, disk, commit } = await workspaceWith({ "a.txt": LINES, "old.txt": "x" });
    await edit(draft, "a.txt", "one", "ONE");
    const [left, right] = [childOf(draft), childOf(draft)];
    await Promise.all([
      edit(left, "a.txt", "ONE\ntwo", "ONE\nTWO"),
      edit(right, "a.txt", "three", "THREE"),
      right.remove("old.txt"),
    ]);
    expect(await text(draft, "a.txt")).toBe(LINES.replace("one", "ONE"));
    disk.write("a.txt", `${LINES}mine\n`);
    expect(await Promise.all([draft.absorb(left), draft.absorb(right)])).toEqual([
      { kind: "merged", paths: ["a.txt"] },
      { kind: "merged", paths: ["a.txt", "old.txt"] },
    ]);
    await commit();
    expect([disk.read("a.txt"), disk.has("old.txt")]).toEqual(["ONE\nTWO\nTHREE\nfour\nfive\nmine\n", false]);
  });

  test("give nothing to the parent while one file overlaps", async () => {
    const { draft } = await workspaceWith({ "a.txt": "one\n" });
    const child = childOf(draft);
    await edit(child, "a.txt", "one", "child");
    await child.writeText("b.txt", "b\n");
    await edit(draft, "a.txt", "one", "parent");
    expect((await draft.absorb(child)).kind).toBe("conflict");
    expect(draft.changes).toHaveLength(1);
    await edit(child, "a.txt", "parent", "both");
    await draft.absorb(child);
    expect([await text(draft, "a.txt"), await text(draft, "b.txt")]).toEqual(["both\n", "b\n"]);
  });

  test("are never wider than the parent, cannot commit, and pass on what is protected", async () => {
    const { draft } = await workspaceWith();
    draft.configure({ scopes: [{ write: [".vscode"] }], mounts: [] });
    const child = childOf(draft, [{ write: ["**"] }]);
    await expect(child.writeText("a.txt", "x")).rejects.toMatchObject({ code: "path.out_of_scope" });
    await child.writeText(".vscode/tasks.json", "{}");
    await expect(child.commit({ chat: "chat", message: "x" })).rejects.toMatchObject({ code: "draft.child" });
    await draft.absorb(child);
    expect(draft.protectedPaths()).toEqual([".vscode/tasks.json"]);
  });
});

test.each([
  ["hidden", (disk) => disk.write(".drydockignore", "a.txt\n")],
  [
    "a link",
    (disk) => {
      fs.renameSync(`${disk.dir}/a.txt`, `${disk.dir}/moved.txt`);
      fs.symlinkSync("moved.txt", `${disk.dir}/a.txt`);
    },
  ],
])("a conflict in a file that is now %s is told once, and does not block the rest for ever", async (_, change) => {
  const { draft, disk, commit } = await workspaceWith({ "a.txt": "one\n", "b.txt": "one\n" });
  for (const file of ["a.txt", "b.txt"]) await edit(draft, file, "one", "ONE");
  disk.write("a.txt", "mine\n");
  change(disk);
  expect(await draft.refresh()).toMatchObject([{ path: "a.txt", message: expect.stringContaining("+ONE") }]);
  await commit();
  expect([disk.read("a.txt"), disk.read("b.txt")]).toEqual(["mine\n", "ONE\n"]);
});

test("a path that ends in a slash does not become a file", async () => {
  const { draft } = await workspaceWith({});
  await expect(draft.writeText("new/", "")).rejects.toMatchObject({ code: "path.directory" });
});
