import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Mirrors } from "../../../../src/sandbox/mirror/mirrors.ts";
import { Workspace } from "../../../../src/workspace/workspace.ts";
import { scratch } from "../../../support/scratch.ts";
import { contents, link, mirrorsWith } from "./mirror-setup.ts";

const bytes = (text) => Buffer.from(text);

describe("syncing", () => {
  test("holds the draft over unsaved documents over the disk", async () => {
    const w = await mirrorsWith({ "a.txt": "a", "b.txt": "b", "old/c.txt": "c", ".gitignore": ".env", ".env": "K=1" });
    w.editor.type("b.txt", "typed");
    await w.draft.writeBytes("new/run.sh", bytes("true"), { mode: 0o755 });
    await w.draft.remove("old/c.txt");
    const mirror = await w.use();
    expect(fs.readdirSync(mirror.at("")).sort()).toEqual([".env", ".gitignore", "a.txt", "b.txt", "new"]);
    expect([mirror.read("b.txt"), fs.statSync(mirror.at("new/run.sh")).mode & 0o777]).toEqual(["typed", 0o755]);
  });

  test("rewrites only what differs, also in a new process", async () => {
    const w = await mirrorsWith({ "same.txt": "same", "changed.txt": "one" });
    const first = await w.use();
    const before = fs.statSync(first.at("same.txt")).ctimeMs;
    w.disk.write("changed.txt", "two");
    await (await new Mirrors(w.workspace).open(new Map(), "check")).release();
    expect([fs.statSync(first.at("same.txt")).ctimeMs, first.read("changed.txt")]).toEqual([before, "two"]);
  });

  test("notices a change that keeps the size and the time, on either side", async () => {
    const w = await mirrorsWith({ "a.txt": "aaa", "b.txt": "bbb" });
    for (const name of ["a.txt", "b.txt"]) fs.utimesSync(w.disk.at(name), 1000, 1000);
    const mirror = await w.use();
    await new Promise((resolve) => setTimeout(resolve, 20));
    for (const file of [w.disk.at("a.txt"), mirror.at("b.txt")]) {
      fs.writeFileSync(file, "xxx");
      fs.utimesSync(file, 1000, 1000);
    }
    expect(contents((await w.use()).at(""))).toEqual({ "a.txt": "xxx", "b.txt": "bbb" });
  });

  test("equals the tree after any mix of changes to the disk, the draft and the mirror", async () => {
    const w = await mirrorsWith({ keep: "keep" });
    const file = fc.constantFrom("a", "a/b", "a/b/c", "d", "d/e");
    const step = fc.tuple(fc.constantFrom("disk", "mirror", "draft"), file, fc.constantFrom("1", "2", null));
    let mirror = await w.use();
    const property = fc.asyncProperty(fc.array(step, { maxLength: 5 }), async (steps) => {
      w.draft.discard();
      for (const [where, name, text] of steps.filter(([where]) => where !== "draft")) {
        force(where === "disk" ? w.disk.dir : mirror.at(""), name, text);
      }
      for (const [, name, text] of steps.filter(([where]) => where === "draft")) {
        await (text ? w.draft.writeBytes(name, bytes(text)) : w.draft.remove(name)).catch(() => {});
      }
      const expected = contents(w.disk.dir);
      for (const [name, state] of await w.draft.overlay()) expected[path.normalize(name)] = state?.bytes.toString();
      mirror = await w.use();
      expect(contents(mirror.at(""))).toEqual(expected);
    });
    await fc.assert(property, { seed: 7, numRuns: 60 });
  });

  test("writes through no link that a command left behind", async () => {
    const w = await mirrorsWith({ "dir/a.txt": "a", "b.txt": "b", "c.txt": "c" });
    const outside = scratch({ "a.txt": "mine", "b.txt": "mine", "c.txt": "mine" });
    const mirror = await w.use();
    for (const name of ["dir", "b.txt", "c.txt"]) fs.rmSync(mirror.at(name), { recursive: true });
    link(outside.dir, mirror.at("dir"));
    link(outside.dir, mirror.at("litter/link"));
    link(outside.at("b.txt"), mirror.at("b.txt"));
    fs.linkSync(outside.at("c.txt"), mirror.at("c.txt"));
    await w.draft.writeBytes("c.txt", bytes("drafted"));
    expect(contents((await w.use()).at(""))).toEqual({ "dir/a.txt": "a", "b.txt": "b", "c.txt": "drafted" });
    expect(Object.values(contents(outside.dir))).toEqual(["mine", "mine", "mine"]);
  });

  test("points links into the workspace at the mirror, and copies a linked file from outside", async () => {
    const w = await mirrorsWith({ "src/a.txt": "old" });
    const outside = scratch({ "shared.env": "mine" });
    link("src", w.disk.at("relative"));
    link(w.disk.at("src"), w.disk.at("absolute"));
    link(w.disk.at("src"), outside.at("back"));
    link(outside.at("back"), w.disk.at("roundabout"));
    link(outside.at("shared.env"), w.disk.at("shared.env"));
    link("loop", w.disk.at("loop"));
    await w.draft.writeBytes("src/a.txt", bytes("new"));
    const mirror = await w.use();
    expect(["relative", "absolute", "roundabout"].map((dir) => mirror.read(`${dir}/a.txt`))).toEqual(
      Array(3).fill("new"),
    );
    fs.writeFileSync(mirror.at("shared.env"), "overwritten");
    expect(outside.read("shared.env")).toBe("mine");
  });

  test("leaves out caches, and ignored data past the limit", async () => {
    const w = await mirrorsWith({
      ".gitignore": ".cache\ndata\n",
      ".cache/x": "",
      "src/__pycache__/a.pyc": "",
      "target/CACHEDIR.TAG": "",
      "build/CMakeCache.txt": "",
      "data/big": "",
    });
    fs.truncateSync(w.disk.at("data/big"), 2 ** 30 + 1);
    const mirror = await w.use();
    expect(Object.keys(contents(mirror.at("")))).toEqual([".gitignore"]);
    expect(mirror.leftOut.map((entry) => entry.path)).toEqual([w.disk.at("data/big")]);
  });

  test("keeps the folders of a multi-root workspace in their places", async () => {
    const w = await mirrorsWith({ "apps/web/a": "", "lib/b": "old", "other/c": "" }, { roots: ["apps/web", "lib"] });
    await w.draft.writeBytes("lib/b", bytes("new"));
    const mirror = await w.use();
    expect([fs.readFileSync(`${mirror.at("apps/web")}/../../lib/b`, "utf8"), mirror.has("other")]).toEqual([
      "new",
      false,
    ]);
  });

  test("does not copy its own storage when that is inside the workspace", async () => {
    const disk = scratch({ "a.txt": "a" });
    const mirrors = new Mirrors(
      await Workspace.open({ folders: [{ name: "p", path: disk.dir }], home: disk.at("home") }),
    );
    const before = await mirrors.treeOf(new Map());
    const mirror = await mirrors.open(new Map(), "check");
    await mirror.release();
    await mirrors.dispose();
    expect([fs.readdirSync(mirror.paths.path(disk.dir)), mirror.tree]).toEqual([["a.txt"], before]);
  });

  test("gives git a repository of its own", async () => {
    const w = await mirrorsWith({ "a.txt": "old\n" });
    const git = (cwd, ...args) =>
      execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], {
        cwd,
        stdio: "pipe",
      }).toString();
    for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) git(w.disk.dir, ...args);
    const before = contents(w.disk.dir);
    await w.draft.writeBytes("a.txt", bytes("new\n"));
    const mirror = await w.use();
    expect(git(mirror.at(""), "diff")).toContain("+new");
    git(mirror.at(""), "commit", "-am", "Second");
    expect(contents(w.disk.dir)).toEqual(before);
    expect(git((await w.use()).at(""), "log", "--format=%s")).toBe("First\n");
  });
});

describe("the tree", () => {
  test("is that of the draft once the draft is committed", async () => {
    const w = await mirrorsWith({ "a.txt": "a", "gone/b.txt": "b" });
    const empty = await w.tree();
    await w.draft.writeBytes("a.txt", bytes("A"));
    await w.draft.writeBytes("new/c.sh", bytes("c"), { mode: 0o755 });
    await w.draft.remove("gone/b.txt");
    const drafted = await w.tree();
    expect([drafted === empty, (await w.use()).tree]).toEqual([false, drafted]);
    await w.commit();
    expect(await w.tree()).toBe(drafted);
  });

  test.each([
    ["another file", true, (w) => w.disk.write("a.txt", "b")],
    ["an unsaved document", true, (w) => w.editor.type("a.txt", "b")],
    ["an ignored file", true, (w) => w.disk.write(".env", "K=2")],
    ["an installed package", true, (w) => w.disk.write("node_modules/x/index.js", "")],
    ["a mode", true, (w) => fs.chmodSync(w.disk.at("a.txt"), 0o755)],
    ["a file saved unchanged", false, (w) => w.disk.write("a.txt", "a")],
    ["an ignored log", false, (w) => w.disk.write("dev.log", "more")],
    ["a cache", false, (w) => w.disk.write("node_modules/.cache/x", "")],
  ])("%s changes it: %s", async (_, changes, change) => {
    const w = await mirrorsWith({ "a.txt": "a", ".gitignore": ".env\n*.log" });
    const before = await w.tree();
    change(w);
    expect((await w.tree()) !== before).toBe(changes);
  });
});

describe("sharing", () => {
  test("gives each user a mirror, and makes a fifth check wait", async () => {
    const w = await mirrorsWith({ "a.txt": "a" });
    const held = await Promise.all([1, 2, 3, 4].map(() => w.open()));
    const terminal = await w.open("terminal");
    expect(new Set([...held, terminal].map((mirror) => mirror.at(""))).size).toBe(5);
    await expect(new Mirrors(w.workspace).open(new Map(), "check", AbortSignal.timeout(150))).rejects.toThrow();
    const waiting = w.use();
    await held[2].release();
    expect((await waiting).at("")).toBe(held[2].at(""));
    await Promise.all([...held, terminal].map((mirror) => mirror.release()));
  });

  test("removes old mirrors of any workspace, but not what their links lead to", async () => {
    const w = await mirrorsWith({ "a.txt": "a" });
    const [old, recent] = ["old", "recent"].map((name) => w.home.at(`workspaces/${name}/mirrors/check-0`));
    for (const dir of [old, recent]) link(w.disk.dir, path.join(dir, "link"));
    fs.utimesSync(old, 1000, 1000);
    await w.use();
    await expect.poll(() => fs.existsSync(old)).toBe(false);
    expect([fs.existsSync(recent), w.disk.read("a.txt")]).toEqual([true, "a"]);
  });
});

/** Makes a file, or removes it for null, whatever is in the way. */
function force(top, name, text) {
  let dir = top;
  for (const part of name.split("/").slice(0, -1)) {
    dir = path.join(dir, part);
    if (fs.existsSync(dir) && !fs.statSync(dir).isDirectory()) fs.rmSync(dir);
    fs.mkdirSync(dir, { recursive: true });
  }
  fs.rmSync(path.join(top, name), { recursive: true, force: true });
  if (text) fs.writeFileSync(path.join(top, name), text);
}
