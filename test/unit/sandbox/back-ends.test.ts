import fs from "node:fs";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BACK_ENDS, commitAll, contents, git, link, sandboxWith } from "../../support/sandbox.ts";

const exporting = (text) => `module.exports = "${text}";`;
const passingOn = (dir, name) => ({ [`${dir}/index.js`]: `module.exports = require("${name}");` });

describe.each(BACK_ENDS)("on the %s", (backEnd) => {
  const setUp = (files, options) => sandboxWith(backEnd, files, options);

  test("a command sees the draft over unsaved documents over the disk", async () => {
    const w = await setUp({ "a.txt": "a", "b.txt": "b", "old/c.txt": "c" });
    w.editor.type("b.txt", "typed");
    await w.draft.writeBytes("new/run.sh", Buffer.from("echo ran"), { mode: 0o755 });
    await w.draft.remove("old/c.txt");
    const result = await w.run("ls; cat b.txt; new/run.sh");
    expect([result.output, result.written]).toEqual(["a.txt\nb.txt\nnew\ntypedran\n", {}]);
  });

  test("every kind of write is found, and none reaches the workspace", async () => {
    const w = await setUp({ edit: "1", gone: "2", mode: "3", "dir/x": "4", "again/y": "5", same: "6" });
    await w.write("drafted", "7");
    const before = contents(w.disk.dir);
    const { written, files } = await w.run(
      "printf 8 >edit; rm gone drafted; chmod +x mode; mv dir moved; rm -r again; mkdir again; printf 9 >again/z; ln -s edit link; printf 6 >same",
    );
    expect(written).toEqual({
      ...{ edit: "8", gone: null, drafted: null, mode: "3", "dir/x": null, "moved/x": "4" },
      ...{ "again/y": null, "again/z": "9", link: "edit" },
    });
    expect(files.find(({ path }) => path === "mode").after.mode & 0o100).toBeTruthy();
    expect(contents(w.disk.dir)).toEqual(before);
    expect(await w.output("find . ! -type d | sort | xargs; cat edit")).toBe(
      "./again/y ./dir/x ./drafted ./edit ./gone ./mode ./same\n1",
    );
  });

  test("a write in every package of a folder leaves their other files alone", async () => {
    const w = await setUp({ "packages/a/kept": "", "packages/b/kept": "" });
    const { written } = await w.run("touch packages/a/new packages/b/new");
    expect(written).toEqual({ "packages/a/new": "", "packages/b/new": "" });
  });

  test("the tree is right after any mix of changes by the user, the draft and commands", async () => {
    const w = await setUp({ keep: "keep" });
    const file = fc.constantFrom("a", "a/b", "a/b/c", "d", "d/e");
    const step = fc.tuple(fc.constantFrom("disk", "command", "draft"), file, fc.constantFrom("1", "2", null));
    const LIST = "grep -r '' . | sort";
    const listed = (files) => Object.entries(files).flatMap(([name, text]) => (text ? [`./${name}:${text}`] : []));
    const property = fc.asyncProperty(fc.array(step, { maxLength: 6 }), async (steps) => {
      const by = (who) => steps.filter(([where]) => where === who);
      w.draft.discard();
      for (const [, name, text] of by("disk")) force(w.disk, name, text);
      for (const [, name, text] of by("draft"))
        await (text ? w.write(name, text) : w.draft.remove(name)).catch(() => {});
      const expected = Object.fromEntries(Object.keys(contents(w.disk.dir)).map((name) => [name, w.disk.read(name)]));
      for (const [name, state] of await w.draft.overlay()) expected[name] = state?.bytes.toString();
      const script = by("command").map(
        ([, name, text]) => `rm -rf ${name}; ${text ? `mkdir -p $(dirname ${name}); printf ${text} >${name}` : ":"}`,
      );
      const { output, written } = await w.run(`${LIST}; echo =; { ${script.join(";") || ":"}; } 2>/dev/null; ${LIST}`);
      const [before, after] = output.split("=\n").map((part) => part.split("\n").filter(Boolean).sort());
      expect(before).toEqual(listed(expected).sort());
      expect(listed({ ...expected, ...written }).sort()).toEqual(after);
    });
    await fc.assert(property, { seed: 7, numRuns: 30 });
  });

  test("ignored files are scratch: they last, also into a new process, until they are dropped", async () => {
    const w = await setUp({ ".gitignore": "out/\n*.log\n", "kept.log": "old" });
    commitAll(w.disk.dir);
    git(w.disk.dir, "add", "-f", "kept.log");
    const { written } = await w.run("mkdir out; echo built >out/x; echo a >a.log; printf new >kept.log");
    expect(written).toEqual({ "kept.log": "new" });
    expect(await w.output("cat out/x a.log", { on: w.create() })).toBe("built\na");
    expect(await w.output("ls", { scratch: "other" })).toBe("kept.log");
    await w.sandbox.dropScratch("chat");
    expect(await w.output("ls")).toBe("kept.log");
  });

  test("the user's own install or branch switch drops the scratch", async () => {
    const w = await setUp({ ".gitignore": "out\nnode_modules" });
    commitAll(w.disk.dir);
    await w.run("touch out");
    git(w.disk.dir, "checkout", "-b", "side");
    expect(await w.output("ls; touch out")).toBe("");
    w.disk.write("node_modules/a/index.js", "");
    expect(await w.output("ls")).toBe("node_modules");
  });

  test("a source that differs from the last run is newer than its output, and one that does not is not", async () => {
    const w = await setUp({ ".gitignore": "out", src: "disk" });
    const build = () => w.output("[ -e out ] && [ ! src -nt out ] || { sleep 0.02; cp src out; echo built; }; cat out");
    expect([await build(), await build()]).toEqual(["built\ndisk", "disk"]);
    await w.write("src", "draft");
    expect([await build(), await build()]).toEqual(["built\ndraft", "draft"]);
    w.draft.discard();
    expect([await build(), await build()]).toEqual(["built\ndisk", "disk"]);
  });

  test("git sees the draft, and cannot change the repository", async () => {
    const w = await setUp({ "a.txt": "old\n" });
    commitAll(w.disk.dir);
    const before = contents(w.disk.dir);
    await w.write("a.txt", "new\n");
    const diff = await w.run("git status -s; git diff");
    expect([diff.output, diff.dropped]).toEqual([expect.stringMatching(/ M a.txt[\s\S]*\+new/), []]);
    const { explained, dropped } = await w.run("git branch side");
    expect(explained + dropped[0]?.reason).toContain("run_command");
    expect(await w.output("git branch")).not.toContain("side");
    expect(contents(w.disk.dir)).toEqual(before);
  });

  test("a command cannot change the user's packages", async () => {
    const w = await setUp({ "node_modules/a/index.js": "a" });
    const before = contents(w.disk.dir);
    const { written } = await w.run("chmod 700 node_modules/a/index.js; echo x >>node_modules/a/index.js");
    expect([written, contents(w.disk.dir)]).toEqual([{}, before]);
  });

  test("every way to a package of a monorepo leads to the draft", async () => {
    const store = "node_modules/.pnpm/plugin@1/node_modules";
    const w = await setUp({ "packages/lib/index.js": exporting("old"), ...passingOn(`${store}/plugin`, "lib") });
    link("../../../../packages/lib", w.disk.at(`${store}/lib`));
    link(w.disk.at("packages/lib"), w.disk.at("packages/app/node_modules/lib"));
    link(`../../../${store}/plugin`, w.disk.at("packages/app/node_modules/plugin"));
    await w.write("packages/lib/index.js", exporting("new"));
    expect(await w.output(`cd packages/app; node -p 'require("lib") + require("plugin")'`)).toBe("newnew");
  });

  test("the workspace's own path leads to the draft, and so do the folders of a multi-root workspace", async () => {
    const w = await setUp({ "apps/web/a": "", "lib/b": "old" }, { roots: ["apps/web", "lib"] });
    await w.write("lib/b", "new");
    const { output, written } = await w.run(`cat ../../lib/b ${w.disk.at("lib/b")}; printf x >../../lib/c`);
    expect([output, written]).toEqual(["newnew", { "lib/c": "x" }]);
  });

  test("nothing is written through a link that a command left", async () => {
    const w = await setUp({ ".gitignore": "out", "dir/a": "a", b: "b" }, { userFiles: { a: "mine", b: "mine" } });
    await w.run(`rm -r dir b; ln -s ${w.user.dir} dir; ln -s ${w.user.dir} out; ln -s ${w.user.at("b")} b`);
    for (const file of ["dir/a", "b", "out/a"]) await w.write(file, "drafted");
    expect(await w.output("cat dir/a b out/a")).toBe("drafted".repeat(3));
    expect([w.user.read("a"), w.user.read("b")]).toEqual(["mine", "mine"]);
  });

  test("what the user changes while a command runs stays theirs", async () => {
    const w = await setUp({ "a.txt": "old", "b.txt": "old" });
    const tree = await w.open();
    await tree.start({ command: "printf new | tee a.txt b.txt", env: w.env }).done;
    w.disk.write("a.txt", "typed");
    const { files, dropped } = await tree.writes();
    await tree.close();
    expect([files.map(({ path }) => path), dropped]).toMatchObject([["b.txt"], [{ path: "a.txt", existed: true }]]);
  });

  test("too many files or bytes are refused whole, and what no draft can hold is named", async () => {
    const w = await setUp({ "a.txt": "a" });
    const many = await w.run("echo x >a.txt; mkdir many; cd many; seq 5001 | xargs touch");
    expect([many.files, many.refusal]).toEqual([[], expect.stringContaining("more than 5000 files")]);
    expect((await w.run("truncate -s 10G big")).refusal).toContain("100 MB");
    const { output, dropped } = await w.run("ls; cat a.txt; mkfifo pipe; touch $(printf 'z\\351')");
    expect([output, dropped]).toMatchObject(["a.txt\na", [{ path: "pipe" }, { reason: "its name is not UTF-8" }]]);
    expect(await w.output("ls")).toBe("a.txt");
  });

  test("a process that is left running is ended and named", async () => {
    const w = await setUp();
    const { leftRunning, output } = await w.run(
      "timeout 30 sleep 30 & until pgrep -P $! >/dev/null; do :; done; echo up",
    );
    expect([output, leftRunning]).toEqual(["up\n", expect.arrayContaining(["timeout"])]);
  });

  test("a background command follows the draft, and its writes are scratch", async () => {
    const w = await setUp({ page: "old" });
    const tree = await w.open({ purpose: "background" });
    let seen = "";
    const command = "echo x >made; while :; do cat page extra 2>/dev/null; echo; sleep 0.05; done";
    tree.start({ command, env: w.env, onOutput: (text) => (seen += text) });
    await expect.poll(() => seen).toContain("old");
    await w.write("page", "new");
    await w.write("extra", "+");
    expect((await w.run("true")).written).toEqual({});
    await expect.poll(() => seen).toContain("new+");
    w.draft.discard();
    seen = "";
    await tree.update(await w.draft.overlay());
    await expect.poll(() => seen).toMatch(/^old$/m);
    await tree.close();
  });

  test("a check takes what a plain install added, for the drafted manifest only", async () => {
    const w = await setUp({ "package.json": "{}", "node_modules/old/x": "" });
    await w.write("package.json", '{"dependencies": {"a": "1"}}');
    const tree = await w.open({ purpose: "install" });
    await tree.start({ command: "mkdir node_modules/a; echo real >node_modules/a/x", env: w.env }).done;
    tree.installed("npm install a", await w.draft.overlay());
    await tree.close();
    expect(await w.output("cat node_modules/a/x; echo bent >node_modules/a/x")).toBe("real");
    const check = () =>
      w.output("ls node_modules; cat node_modules/*/x", { scratch: "check", installsOf: "chat/main" });
    expect(await check()).toBe("a\nold\nreal");
    w.draft.discard();
    expect(await check()).toBe("old");
  });
});

/** Makes a file, or removes it for null, whatever is in the way. */
function force(disk, name, text) {
  const parts = name.split("/");
  for (const dir of parts.slice(0, -1).map((_, index) => disk.at(parts.slice(0, index + 1).join("/")))) {
    if (fs.existsSync(dir) && !fs.statSync(dir).isDirectory()) fs.rmSync(dir);
  }
  fs.rmSync(disk.at(name), { recursive: true, force: true });
  if (text) disk.write(name, text);
}
