import fs from "node:fs";
import { expect, test } from "vitest";
import { MIN_FILES } from "../../../../src/sandbox/copy/stat-cache.ts";
import { link, sandboxWith } from "../../../support/sandbox.ts";
import { scratch } from "../../../support/scratch.ts";

const setUp = (files, options) => sandboxWith("copy", files, options);

test("rewrites only what differs, also in a new process, and notices a change that keeps the size and the time", async () => {
  const w = await setUp({ same: "same", changed: "one" });
  fs.utimesSync(w.disk.at("changed"), 1000, 1000);
  const inode = await w.output("stat -c '%i %z' same");
  w.disk.write("changed", "two");
  fs.utimesSync(w.disk.at("changed"), 1000, 1000);
  expect(await w.output("stat -c '%i %z' same; cat changed", { on: w.create() })).toBe(`${inode}\ntwo`);
});

test("among many files, notices each kind of change on either side", async () => {
  const names = Array.from({ length: MIN_FILES + 100 }, (_, index) => `d${index % 50}/inner/f${index}`);
  const w = await setUp(Object.fromEntries(names.map((name) => [name, "old"])));
  const old = scratch({ "inner/f2": "swapped" });
  // Stats are kept from the second walk on.
  for (let round = 0; round < 3; round++) await w.run("true");
  w.disk.write("d0/inner/f0", "new");
  fs.rmSync(w.disk.at("d1/inner/f1"));
  fs.rmSync(w.disk.at("d2"), { recursive: true });
  fs.cpSync(old.dir, w.disk.at("d2"), { recursive: true });
  const { output, written } = await w.run(
    "cat d0/inner/f0 d1/inner/f1 d2/inner/* 2>/dev/null; printf NEW >d3/inner/f3; rm d4/inner/f4",
  );
  expect([output, written]).toEqual(["newswapped", { "d3/inner/f3": "NEW", "d4/inner/f4": null }]);
  expect(await w.output("cat d3/inner/f3 d4/inner/f4")).toBe("oldold");
});

test("points links into the workspace at the copy, and copies a linked file from outside", async () => {
  const w = await setUp({ "src/a": "old" }, { userFiles: { shared: "mine" } });
  link(w.disk.at("src"), w.user.at("back"));
  const links = {
    relative: "src",
    absolute: w.disk.at("src"),
    roundabout: w.user.at("back"),
    shared: w.user.at("shared"),
    loop: "loop",
  };
  for (const [name, target] of Object.entries(links)) link(target, w.disk.at(name));
  await w.write("src/a", "new");
  expect(await w.output("cat relative/a absolute/a roundabout/a; echo x >shared")).toBe("newnewnew");
  expect(w.user.read("shared")).toBe("mine");
});

test("leaves out caches, and names ignored data that is past the limit", async () => {
  const w = await setUp({ ".gitignore": ".cache\ndata\n", ".cache/x": "", "target/CACHEDIR.TAG": "", "data/big": "" });
  fs.truncateSync(w.disk.at("data/big"), 2 ** 30 + 1);
  const tree = await w.open();
  await tree.close();
  expect([await w.output("find . -type f"), tree.leftOut[0].path]).toEqual(["./.gitignore", w.disk.at("data/big")]);
});

test("finds packages above the folder", async () => {
  const w = await setUp({ "app/index.js": "", "node_modules/a/index.js": "module.exports = 7" }, { roots: ["app"] });
  expect(await w.output(`node -p '"n" + require("a")'`)).toBe("n7");
});

test("removes the old scratches of any workspace, but not what their links lead to", async () => {
  const w = await setUp({ a: "a" });
  const dirs = ["old/mirrors/check-0", "old/sandbox/copy-0", "new/sandbox/copy-0"].map((dir) =>
    w.home.at(`workspaces/${dir}`),
  );
  for (const dir of dirs) link(w.disk.dir, `${dir}/link`);
  for (const dir of dirs.slice(0, 2)) fs.utimesSync(dir, 1000, 1000);
  await w.create().status();
  await expect.poll(() => dirs.map((dir) => fs.existsSync(dir))).toEqual([false, false, true]);
  expect(w.disk.read("a")).toBe("a");
});

test("a draft has the identity that the workspace has once it is committed", async () => {
  const w = await setUp({ a: "a", "gone/b": "b" });
  const tree = async () => w.sandbox.treeOf(await w.draft.overlay());
  const empty = await tree();
  await w.draft.writeBytes("new/c.sh", Buffer.from("c"), { mode: 0o755 });
  await w.draft.remove("gone/b");
  const drafted = await tree();
  await w.commit();
  expect([drafted === empty, await tree()]).toEqual([false, drafted]);
});

test.each([
  ["an unsaved document", true, (w) => w.editor.type("a", "b")],
  ["an ignored file", true, (w) => w.disk.write(".env", "K=2")],
  ["an installed package", true, (w) => w.disk.write("node_modules/x/index.js", "")],
  ["a mode", true, (w) => fs.chmodSync(w.disk.at("a"), 0o755)],
  ["a file saved unchanged", false, (w) => w.disk.write("a", "a")],
  ["an ignored log", false, (w) => w.disk.write("dev.log", "more")],
  ["a cache", false, (w) => w.disk.write("node_modules/.cache/x", "")],
])("%s changes a tree's identity: %s", async (_, changes, change) => {
  const w = await setUp({ a: "a", ".gitignore": ".env\n*.log" });
  const tree = async () => w.sandbox.treeOf(await w.draft.overlay());
  const before = await tree();
  change(w);
  expect((await tree()) !== before).toBe(changes);
});
