import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { BACK_ENDS, link } from "../../support/sandbox.ts";
import { checksWith } from "./checks-setup.ts";

/** A package that others import through its ignored build, which is as old as its source. */
const monorepo = (scripts) => ({
  ".gitignore": "dist\nnode_modules\n",
  "lib/package.json": JSON.stringify({ name: "lib", main: "./dist/index.js", scripts }),
  "lib/src/index.js": 'module.exports = "old";',
  "lib/dist/index.js": 'module.exports = "old";',
});

describe.each(BACK_ENDS)("on the %s", (backEnd) => {
  const project = (entries, files) => checksWith(entries, files, { backEnd });

  test("a build from before a change never decides a result, before or after the commit", async () => {
    const w = await project({ test: `node -p 'require("lib")'` }, monorepo({ build: "cp -r src dist" }));
    link("../lib", w.disk.at("node_modules/lib"));
    const imported = async () => (await w.run()).text.split("\n").at(-1);
    await w.put("lib/src/index.js", 'module.exports = "discarded";');
    expect(await imported()).toBe("discarded");
    w.draft.discard();
    expect(await imported()).toBe("old");

    await w.put("lib/src/index.js", 'module.exports = "new";');
    await w.draft.commit({ chat: "another", message: "New" });
    expect((await w.run()).text).toMatch(/passed.\n.*left out: lib\/dist. Drydock built lib first.\nnew/);
    w.disk.write("lib/dist/index.js", 'module.exports = "the user\'s build";');
    fs.utimesSync(w.disk.at("lib/dist/index.js"), new Date(), new Date(Date.now() + 1000));
    expect(await imported()).toBe("the user's build");
  });

  test("a check that would pass on finding no build gets a new one first", async () => {
    const manifest = JSON.stringify({ scripts: { build: "cp -r src dist" } });
    const w = await project({ test: "! grep -rs bad dist" }, { ".gitignore": "dist", "package.json": manifest });
    await w.put("src/a.js", "bad");
    expect((await w.run()).status).toBe("failed");
  });

  test("a check that cannot make such a build fails, and says why", async () => {
    const w = await project({ test: "cat lib/dist/index.js" }, monorepo({}));
    await w.put("lib/src/index.test.js", "");
    expect((await w.run()).status).toBe("passed");
    await w.put("lib/src/index.js", "");
    expect(await w.run()).toMatchObject({ status: "failed", text: expect.stringContaining("must build it") });
  });

  test("a compiled program that the check does not build is no pass", async () => {
    const files = { ".gitignore": "out\n", "a.c": "", "out/tests": "#!/bin/sh\n", Makefile: "all:\n" };
    const w = await project({ test: "./out/tests", built: "make -s && ./out/tests" }, files);
    fs.chmodSync(w.disk.at("out/tests"), 0o755);
    expect((await w.run()).status).toBe("passed");
    await w.put("a.c", "broken");
    expect([(await w.run()).status, (await w.run("built")).status]).toEqual(["unverified", "passed"]);
  });

  test("a check that rewrites a file has not passed, while litter does not count", async () => {
    const w = await project({ test: "sed -i s/bad/good/ a.txt; date > litter.txt" }, { "a.txt": "good" });
    expect((await w.run()).status).toBe("passed");
    await w.put("a.txt", "bad");
    for (const _ of [1, 2]) {
      expect(await w.run()).toMatchObject({
        status: "unverified",
        text: expect.stringMatching(/changed a.txt, .*sed -i/),
      });
    }
    expect([w.disk.read("a.txt"), w.disk.has("litter.txt")]).toEqual(["good", false]);
  });

  test("no way to the workspace leads to a pass on the user's files", async () => {
    const w = await project({}, { "a.txt": "good" });
    w.env.HOME = path.dirname(w.disk.dir);
    const name = path.basename(w.disk.dir);
    const alias = path.join(w.workspace.storageDir, "alias");
    link(w.disk.dir, alias);
    const ways = [`cd ~/${name}`, `cd "$HOME/${name}"`, `cd && cd ${name}`, `cd ${alias}`, "sh go.sh"];
    w.disk.write("go.sh", `cd ~/${name} && grep -q good a.txt`);
    const entries = ways.map((way, index) => [index, way.startsWith("cd") ? `${way} && grep -q good a.txt` : way]);
    w.disk.write(".drydock/checks.json", JSON.stringify(Object.fromEntries(entries)));
    await w.put("a.txt", "bad");
    const statuses = [];
    for (const [index] of entries) statuses.push((await w.run(String(index))).status);
    const unturned = backEnd === "copy" ? "unverified" : "failed";
    expect(statuses).toEqual(["failed", "failed", unturned, unturned, unturned]);
  });

  test("a check alters no package for the user or for its next run, and its output carries no secret", async () => {
    const command = "chmod 0 node_modules/a/x; echo mine >> node_modules/a/y; cat node_modules/a/y .env; sleep 60 &";
    const w = await project(
      { test: command },
      { "node_modules/a/x": "x", "node_modules/a/y": "y", ".env": "KEY=hunter2" },
    );
    const { mode } = fs.statSync(w.disk.at("node_modules/a/x"));
    await w.run();
    expect((await w.run()).text).toMatch(/It left \w+ running.*\nymine\nKEY=\[secret removed\]/s);
    expect([fs.statSync(w.disk.at("node_modules/a/x")).mode, w.disk.read("node_modules/a/y")]).toEqual([mode, "y"]);
  });

  test("build output lasts between runs, and runs on older trees have their own and are remembered", async () => {
    const command = "mkdir -p out; cat a b >> out/log; cat out/log; echo $MORE";
    const w = await project({ test: command }, { ".gitignore": "out\n", a: "a", b: "b" });
    await w.put("a", "A");
    await w.put("b", "B");
    const checks = await w.load();
    const on = async (without, env) =>
      (await checks.runOn("test", { draft: w.draft, signal: w.signal, without, env }))?.text.split("\n")[1];
    expect([await on(["a"]), w.user.asked]).toEqual([undefined, []]);
    await w.run();
    expect([await on(["a"]), await on(["a"]), await on(["a", "b"], { MORE: "!" })]).toEqual(["aB", "aB", "aBab!"]);
    expect((await w.run()).text).toBe('Check "test" passed.\nABAB');
  });

  test("a check with the user's access asks before it takes the chat's packages", async () => {
    const w = await project({ test: "cat node_modules/a/x" }, { "package.json": "{}" });
    expect((await w.run()).status).toBe("failed");
    const files = await w.draft.overlay();
    const tree = await w.sandbox.open({ files, scratch: "chat/main", confined: false, purpose: "install" });
    await tree.start({ command: "mkdir -p node_modules/a && echo installed > node_modules/a/x", env: w.env }).done;
    tree.installed("npm install", files);
    await tree.close();
    expect((await w.run()).text).toBe('Check "test" passed.\nIt ran with the packages from: npm install\ninstalled');
    expect(w.user.asked.map(({ note }) => note.includes("npm install"))).toEqual([false, true]);
  });
});

describe("where commands can be confined", () => {
  const project = (entries, files) => checksWith(entries, files, { backEnd: "overlay" });
  const files = {
    ".env": "on",
    "hidden.txt": "",
    ".drydockignore": "hidden.txt",
    Makefile: "test:\n\t@ls .env hidden.txt",
  };

  test("a found check does not ask, and sees nothing hidden until the user has approved it", async () => {
    const w = await project(undefined, files);
    const { status, text } = await w.run();
    expect([status, w.user.asked]).toEqual(["failed", []]);
    expect(text).toMatch(/\.drydockignore hides.*hidden from commands: \.env.*ran confined/s);
    await w.approvals.add("check", "make test");
    expect((await w.run()).status).toBe("passed");
  });

  test("an entry asks unless it says that it is confined, or commands are allowed for the chat", async () => {
    const w = await project({ a: { command: "ls .env", confined: true }, b: "ls .env", c: "ls -a .env" }, files);
    expect([(await w.run("a")).status, (await w.run("b")).status]).toEqual(["failed", "passed"]);
    await w.approvals.add("chat-commands", "chat");
    expect([(await w.run("c")).status, w.user.asked.map(({ subject }) => subject)]).toEqual(["passed", ["ls .env"]]);
  });

  test("under a profile that limits reading, a found check asks once, and stays confined", async () => {
    const w = await project(undefined, files);
    w.draft.configure({ scopes: [{ read: ["src"] }], mounts: [] });
    expect([(await w.run()).status, (await w.run()).status]).toEqual(["failed", "failed"]);
    expect(w.user.asked).toMatchObject([{ note: expect.stringContaining("sees the whole project") }]);
  });
});
