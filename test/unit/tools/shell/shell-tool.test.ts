import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { findProgram } from "../../../../src/sandbox/disk.ts";
import { SEE_SECRETS } from "../../../../src/sandbox/planner.ts";
import { BACK_ENDS, commitAll, contents } from "../../../support/sandbox.ts";
import { scratch } from "../../../support/scratch.ts";
import { shellWith } from "./shell-rig.ts";

/** Makes a script need a host program, so that it does not go to the interpreter. */
const real = (script) => `uname >/dev/null; ${script}`;

describe.each(BACK_ENDS)("on the %s", (backEnd) => {
  const setUp = (files, options) => shellWith(backEnd, files, options);

  test("a program's writes join the draft, land with it, and are undone with it", async () => {
    const w = await setUp({ a: "1\n", file: "2\n", "dir/x": "3\n", "run.sh": "old\n", tool: "4\n" });
    fs.chmodSync(w.disk.at("run.sh"), 0o755);
    fs.symlinkSync("a", w.disk.at("old-link"));
    const before = contents(w.disk.dir);
    const first = await w.sh(
      real("echo 5 >>a; mv file t; mv dir file; mv t dir; sed s/old/new/ run.sh >t; mv t run.sh"),
    );
    const second = await w.sh("chmod +x tool; ln -s a link; ln -sf tool old-link");
    expect([first.code, first.text, second.code]).toEqual([
      undefined,
      expect.stringContaining("modified a (+1 -0)"),
      undefined,
    ]);
    expect([contents(w.disk.dir), w.asked.length]).toEqual([before, backEnd === "copy" ? 2 : 0]);
    expect((await w.sh(real("cat link old-link"))).text).toBe("1\n5\n4");
    await expect(w.draft.writeText("link", "x", { append: true })).rejects.toMatchObject({ code: "path.link" });
    await expect(w.draft.writeText("link/x", "x")).rejects.toMatchObject({ code: "path.not_directory" });
    await w.commit();
    expect(["link", "old-link"].map((file) => fs.readlinkSync(w.disk.at(file)))).toEqual(["a", "tool"]);
    expect(["dir", "file/x", "run.sh"].map(w.disk.read)).toEqual(["2\n", "3\n", "new\n"]);
    expect(["run.sh", "tool"].map((file) => fs.statSync(w.disk.at(file)).mode & 0o100)).toEqual([0o100, 0o100]);
    await w.workspace.commits.undo();
    expect([contents(w.disk.dir), fs.readlinkSync(w.disk.at("old-link"))]).toEqual([before, "a"]);
  });

  test("a forbidden write is dropped and named, and a move that cannot land is refused whole", async () => {
    const w = await setUp(
      { "docs/a.md": "a", "docs/b.md": "b", ".gitignore": "out" },
      { profile: { write: ["docs/**"] } },
    );
    const mixed = await w.sh(real("echo x >docs/new.md; echo y >b.js; echo K=1 >docs/.env"));
    expect([mixed.code, w.changed()]).toEqual(["path.out_of_scope", ["added docs/new.md"]]);
    expect(mixed.text).toMatch(/Not kept: b.js is out of bounds[\s\S]*Not kept: docs\/.env/);
    for (const move of ["mv docs/a.md other.md", "mv docs/a.md docs/.env", "mkdir -p out; mv docs/a.md out/c"]) {
      const result = await w.sh(real(`echo more >>docs/b.md; ${move}`));
      expect([result.text, w.changed()]).toEqual([expect.stringContaining("move"), ["added docs/new.md"]]);
    }
  });

  test("a plain script drafts an ignored file, and a program's is scratch that later scripts see", async () => {
    const w = await setUp({ ".gitignore": "out\nlocal.json" });
    await w.sh("echo {} >local.json");
    const built = await w.sh(real("mkdir out; echo built >out/x"));
    expect([built.text, w.changed()]).toEqual([expect.stringContaining("Git ignores out/x"), ["added local.json"]]);
    expect((await w.sh("tr a-z A-Z <out/x")).text).toBe("BUILT");
    const discarded = () =>
      w.shell.follow({ id: "chat", draft: w.draft }, [{ type: "draft.discarded", paths: ["a"], at: Date.now() }]);
    discarded();
    expect((await w.sh(real("ls"))).text).toBe("local.json\nout");
    discarded();
    w.draft.discard();
    expect((await w.sh(real("ls"))).text).toBe("(no output)");
  });

  test("an ignored file that a program deleted stays the user's, whatever later scripts do beside it", async () => {
    const w = await setUp({ ".gitignore": "*.o\n*.log", "a.o": "1", "b.log": "2" });
    await w.sh(real("rm a.o"));
    await w.sh("echo x >new; rm *.log");
    expect(w.changed()).toEqual(["added new", "deleted b.log"]);
  });

  test("/tmp and empty folders last from call to call, and no path of the sandbox reaches a file", async () => {
    const w = await setUp();
    const name = `/tmp/script-${process.pid}-${backEnd}`;
    await w.sh(`mkdir -p empty; echo 'echo ran' >${name}`);
    expect((await w.sh(real(`sh ${name} >${name}.out; ls; echo "$PWD ${name}" >where`))).text).toMatch(/^empty\n/);
    expect([(await w.sh(`cat ${name}.out`)).text, fs.existsSync(name)]).toEqual(["ran", false]);
    expect(`${await w.drafted("where")}`).toBe(`${w.disk.dir} ${name}\n`);
  });

  test("output streams, and one command can be stopped, which leaves no file emptied", async () => {
    const w = await setUp({ kept: "kept" });
    const output = (text) => text.includes("ready") && w.shell.stop("chat", "call");
    const result = await w.sh(real("echo x >made; { echo ready >&2; sleep 600; } >kept"), { callId: "call", output });
    expect([result.code, w.changed()]).toEqual(["shell.stopped", ["added made"]]);
    expect((await w.sh({ command: real("sleep 600"), timeout_s: 0.1 })).code).toBe("shell.timeout");
  });

  test("a program can use a skill's files and write an artifact", async () => {
    const [skill, artifacts] = [scratch({ "my skill/run.sh": "uname -s >/dev/null; echo from skill" }), scratch()];
    const mounts = [
      { name: "@skills/demo", dir: skill.at("my skill") },
      { name: "@artifacts", dir: artifacts.at("new"), writable: true },
    ];
    const w = await setUp({}, { mounts });
    await w.sh('bash @skills/demo/run.sh >"@artifacts/out"');
    expect([artifacts.read("new/out"), w.changed()]).toEqual(["from skill\n", []]);
  });

  test("a multi-root workspace has its folders at the top", async () => {
    const w = await setUp({ "api/a": "a", "web/b": "b" }, { folders: ["api", "web"] });
    await w.sh(real("mv api/a web/"));
    expect(w.changed()).toEqual(["added web/a", "deleted api/a"]);
  });

  test("a secret's value is removed from the output of a command that may see it", async () => {
    const w = await setUp({ ".env": "TOKEN=Sup3r-private-value" });
    await w.approvals.add(SEE_SECRETS.kind, SEE_SECRETS.value);
    expect((await w.sh(real("cat .env"))).text).toBe("TOKEN=[secret removed]");
  });

  test("a script of any length runs, and git shows the draft", async () => {
    const w = await setUp({ a: "old\n" });
    commitAll(w.disk.dir);
    const { text } = await w.sh(`cat >a <<'END'\n${"line\n".repeat(40_000)}END\ngit diff --shortstat`);
    expect(text).toContain("40000 insertions");
  });

  test("a plain install is offered for the real workspace once its manifest is committed", async () => {
    const npm = '#!/bin/sh\nmkdir -p node_modules/$2\necho \'{"dependencies": {"a": "1"}}\' >package.json\n';
    const tools = scratch({ npm });
    fs.chmodSync(tools.at("npm"), 0o755);
    const w = await setUp({ "package.json": "{}" }, { env: { PATH: `${tools.dir}:${process.env.PATH}` } });
    await w.sh("npm install a 2>&1 | tail -5");
    expect([(await w.sh(real("ls node_modules"))).text, w.shell.installAfterCommit("chat")]).toEqual(["a", undefined]);
    await w.commit();
    expect([w.shell.installAfterCommit("chat"), w.disk.has("node_modules")]).toEqual(["npm install", false]);
    w.disk.write("node_modules/a/index.js", "");
    expect(w.shell.installAfterCommit("chat")).toBeUndefined();
  });
});

test("without confinement a plain script does not ask, and a refused program runs nothing and keeps the draft", async () => {
  const w = await shellWith("copy", { a: "old\n", "tool.sh": "echo x >made; uname" });
  await w.sh("sed -i s/old/new/ a");
  const refused = await w.sh("sh tool.sh", { answer: () => ({ kind: "reject" }) });
  expect([refused.code, w.changed()]).toEqual(["approval.denied", ["modified a"]]);
  expect(w.asked).toMatchObject([{ subject: "sh tool.sh", note: expect.stringContaining('"sandbox" is "copy"') }]);
});

test("without confinement a shell script is interpreted, and a script in another language is really run", async () => {
  const files = { "bin/plain": "#!/bin/bash\necho plain", "bin/tool": "#!/usr/bin/env python3\nprint(6 * 7)" };
  const w = await shellWith("copy", files);
  for (const file of Object.keys(files)) fs.chmodSync(w.disk.at(file), 0o755);
  expect([(await w.sh("bin/plain")).text, w.asked.length]).toEqual(["plain", 0]);
  expect([(await w.sh("cd bin; ./tool | cat")).text, (await w.sh("bin/tool | cat")).text]).toEqual(["42", "42"]);
});

test("real bash has the interpreter's programs where the machine lacks them", async () => {
  const bin = scratch();
  for (const name of ["uname", "bash", "cat"]) fs.symlinkSync(findProgram(name, process.env.PATH), bin.at(name));
  const w = await shellWith("overlay", { "a.json": '{"n":"é"}' }, { env: { PATH: bin.dir } });
  expect((await w.sh(real("cat a.json | jq -r .n; rg -c n a.json; node -p 6*7"))).text).toBe("é\n1\n42");
});
