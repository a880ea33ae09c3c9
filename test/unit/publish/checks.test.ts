import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { checkTool } from "../../../src/tools/built-in/check.ts";
import { validate } from "../../../src/tools/repair/validate.ts";
import { installDir } from "../../support/scratch.ts";
import { checksWith } from "./checks-setup.ts";

describe("checks.json", () => {
  const schema = JSON.parse(fs.readFileSync(path.join(installDir, "schemas/checks.schema.json"), "utf8"));

  test.each([
    "npm test",
    { command: "npm test -- {args}", timeout_s: 5, gate: true, confined: true, description: "All tests" },
    { exists: ["a"] },
    { json: { path: "a.json", schema: "schema.json" } },
    { only: "src/**" },
    { preview: true },
    { rule: "spelling" },
  ])("accepts %j, as its schema does", async (entry) => {
    const { names, problems } = await (await checksWith({ test: entry })).checks.load();
    expect([names, problems, validate(schema, { test: entry })]).toEqual([["test"], [], []]);
  });

  test.each([
    ['{\n"test": {"command": "x",\n"gates": true}}', 3, 'Did you mean "gate"'],
    ['{"test": {"command": "x", "gate": "yes"}}', 1, "true or false"],
    ['{"test": {"command": "x", "timeout_s": 0}}', 1, "seconds"],
    ['{"test": {"command": "x", "only": []}}', 1, "exactly one"],
    ['{"test": {"exists": ["../x"]}}', 1, "inside the workspace"],
    [`{"test": "sh -c 'pytest {args}'"}`, 1, "outside quotes"],
    ['{\n"test": {', 2, "Invalid JSON"],
    ["[]", 1, "by name"],
  ])("%j is a fault that closes the gate", async (text, line, message) => {
    const w = await checksWith(text);
    const { gates, problems } = await w.checks.load();
    expect(problems).toMatchObject([{ line, message: expect.stringContaining(message) }]);
    expect((await w.run(gates[0])).status).toBe("error");
  });

  test("is never read from the draft", async () => {
    const w = await checksWith({ test: "exit 1" });
    await w.put(".drydock/checks.json", '{"test": "true"}');
    expect((await w.run()).status).toBe("failed");
  });

  test("without it, the project's own checks are offered, and none is a gate", async () => {
    const w = await checksWith(undefined, {
      "package.json": JSON.stringify({ scripts: { test: "vitest", lint: "biome", deploy: "ship" } }),
      "pnpm-lock.yaml": "",
      "pyproject.toml": "[tool.pytest.ini_options]",
      "go.mod": "",
      Makefile: "build := x\ncheck test: all\ninstall:\n",
    });
    w.user.answer = { kind: "reject" };
    expect(await w.checks.load()).toMatchObject({
      names: ["test", "lint", "pytest-test", "go-test", "vet", "make-test", "check"],
      gates: [],
    });
    await expect(w.run()).rejects.toThrow("pnpm run test {args}");
  });

  test.each([
    [
      { "CMakeLists.txt": "enable_testing()", "build-debug/CMakeCache.txt": "x" },
      {
        test: "cmake -S . -B build-debug && cmake --build build-debug && ctest --test-dir build-debug --output-on-failure --no-tests=error {args}",
        build: "cmake -S . -B build-debug && cmake --build build-debug",
      },
    ],
    [
      { "CMakeLists.txt": "", "build/script.sh": "" },
      { build: "cmake -S . -B cmake-build && cmake --build cmake-build" },
    ],
    [{ "build.gradle.kts": "", gradlew: "" }, { test: "./gradlew --no-daemon test {args}" }],
    [{ "pom.xml": "" }, { test: "mvn -B test {args}" }],
    [{ "App.csproj": "" }, { build: "dotnet build App.csproj --disable-build-servers" }],
    [
      { "App.sln": "", "App.csproj": "" },
      {
        build: "dotnet build App.sln --disable-build-servers",
        test: "dotnet test App.sln --disable-build-servers {args}",
      },
    ],
    [
      { "pyproject.toml": "\uFEFF[tool.ruff.lint]\r\n[tool.mypy]\r\nfiles = ['src']\r\n[tool.tox]", "poetry.lock": "" },
      { ruff: "poetry run ruff check --no-fix {args}", mypy: "poetry run mypy", tox: "poetry run tox -e py -- {args}" },
    ],
    [{ "setup.cfg": "[mypy]\nstrict = 1\n[other]\nfiles = x", "tox.ini": "[flake8]" }, { mypy: "mypy ." }],
  ])("finds the checks of %j", async (files, expected) => {
    const { names, commandOf } = await (await checksWith(undefined, files)).checks.load();
    expect(Object.fromEntries(names.map((name) => [name, commandOf(name)]))).toEqual(expected);
  });

  test("each folder of a multi-root workspace has its own", async () => {
    const files = { "a/.drydock/checks.json": '{"test": "cat x"}', "b/.drydock/checks.json": '{"test": "ls $PWD/x"}' };
    const w = await checksWith(undefined, files, { roots: ["a", "b"] });
    await w.put("b/x", "");
    expect([(await w.run("a/test")).status, (await w.run("b/test")).text]).toEqual([
      "failed",
      'Check "b/test" passed.\nb/x',
    ]);
  });
});

describe("a command", () => {
  test.each(["printf '[%s]' {args}", `printf '[%s]' "{args}"`])(
    "%s gets each argument as one word",
    async (command) => {
      const args = ["a b", "$(echo no)", "it's; echo no", "$&", "*", "", "{args}"];
      const { text, result } = await (await checksWith({ test: command })).run("test", { args });
      expect([text.split("\n")[1], result.args]).toEqual([args.map((arg) => `[${arg}]`).join(""), args]);
    },
  );

  test.each([
    [[], "test ./..."],
    [["-run", "pkg"], "test ./... -run pkg"],
    [["-count", "1", "pkg/..."], "test ./pkg/... -count 1"],
    [["pkg/a_test.go", "TestA", "./pkg"], "test ./pkg -run TestA"],
    [["main_test.go", "example.test/m/other"], "test . example.test/m/other"],
  ])("go test takes %j as %s", async (args, expected) => {
    const w = await checksWith({ test: "go() { echo $@; }; go test ./... {args}" }, { "pkg/a_test.go": "" });
    expect((await w.run("test", { args })).text).toBe(`Check "test" passed.\n${expected}`);
  });

  test("takes no argument that reaches what the model may not read", async () => {
    const files = { "src/a.txt": "open", "src/inner/b.txt": "x", "private/c.txt": "x", ".env": "x" };
    const w = await checksWith({ test: "grep -r {args}" }, files);
    await w.put("private/drafted.txt", "x");
    const refused = (arg) => expect(w.run("test", { args: ["x", arg] })).rejects.toMatchObject({ code: "check.args" });
    await refused("--file=.env");
    w.draft.configure({ scopes: [{ read: ["src", "!src/inner"] }], mounts: [] });
    const reaching = [
      "private/c.txt",
      "src/../private",
      "private/drafted.txt",
      "private/c.txt::test",
      ".",
      "*/c.txt",
      "..",
    ];
    for (const arg of [...reaching, "src", "src/*/b.txt"]) await refused(arg);
    expect((await w.run("test", { args: ["open", "src/a.txt"] })).status).toBe("passed");
  });

  test("without a slot runs whole, and says so", async () => {
    const { text, result } = await (await checksWith({ test: "true" })).run("test", { args: ["x"] });
    expect([text, result.args]).toEqual([expect.stringContaining("takes no arguments"), undefined]);
  });

  test("fails at its timeout, with its output so far", async () => {
    const w = await checksWith({ test: { command: "echo begun; sleep 60", timeout_s: 1 } });
    expect(await w.run()).toMatchObject({ status: "failed", text: expect.stringMatching(/after 1 s.\nbegun/) });
  });

  test("gives no result when it is stopped", async () => {
    const w = await checksWith({ test: "echo begun; sleep 60" });
    const stop = new AbortController();
    await expect(w.run("test", { signal: stop.signal, output: () => stop.abort() })).rejects.toThrow(/abort/i);
  });

  test("stays in the copy when it, or the environment, names the workspace", async () => {
    const w = await checksWith({}, { "a.txt": "mine" });
    w.disk.write(
      ".drydock/checks.json",
      JSON.stringify({ test: `cd ${w.disk.dir} && cat a.txt && touch "$PROJECT/b.txt"` }),
    );
    w.env.PROJECT = w.disk.dir;
    await w.put("a.txt", "drafted");
    expect([(await w.run()).text, w.disk.has("b.txt")]).toEqual(['Check "test" passed.\ndrafted', false]);
  });

  test.each(["sh test.sh", "node test.js"])("%s is not run when that file names the workspace", async (command) => {
    const w = await checksWith({ test: command }, { "a.txt": "mine" });
    w.disk.write(command.split(" ")[1], `rm ${w.disk.at("a.txt")}`);
    expect([(await w.run()).status, w.disk.has("a.txt")]).toEqual(["unverified", true]);
  });

  test("make rebuilds what the draft changed, and never sees another draft's output", async () => {
    const Makefile = "test: out\n\tgrep -q good out\nout: in\n\tcp in out\n";
    const w = await checksWith(undefined, { Makefile, ".gitignore": "out", in: "bad", out: "bad" });
    await w.put("in", "good");
    expect((await w.run()).status).toBe("passed");
    w.draft.discard();
    expect([(await w.run()).status, w.disk.read("out")]).toEqual(["failed", "bad"]);
  });
});

describe("approval", () => {
  const manifest = (scripts, more = {}) => JSON.stringify({ scripts, ...more });

  test("is asked once, says what is at stake, and can be revoked", async () => {
    const w = await checksWith({ test: "true {args}" });
    await w.run();
    await w.run("test", { args: ["x"] });
    expect(w.user.asked).toMatchObject([{ topic: "check", note: expect.stringContaining("nobody has reviewed") }]);
    await w.approvals.revoke("check", "true {args}");
    w.user.answer = { kind: "reject" };
    await expect(w.run()).rejects.toMatchObject({ code: "approval.denied" });
  });

  test.each([
    ["npm test", "package.json", manifest({ test: "sh ci.sh", pretest: "echo" }), true],
    ["npm test", "package.json", manifest({ test: "sh ci.sh" }, { version: "2.0.0", dependencies: {} }), false],
    ["npm test", "packages/a/package.json", manifest({ test: "echo" }), true],
    ["npm test", "vitest.config.ts", "", true],
    ["npm test", "ci.sh", "echo", true],
    ["npm test", "tools/run.js", "", true],
    ["npm test", "src/a.js", "", false],
    ["make test", "Makefile", "test:", true],
    ["python3 -m pytest", "tests/conftest.py", "", true],
    ["cargo test", "build.rs", "", true],
    ["./ci", "ci", "true", true],
    ["bin/test", "bin/test", "#!/bin/sh", true],
    ["grep -q x VERSION", "VERSION", "x", false],
    ["grep -q x a.txt", "a.txt", "x", false],
    ["grep -q x a.txt", "package.json", "{}", false],
  ])("%s, when the draft changes %s to %s, asks again: %s", async (command, file, content, asks) => {
    const w = await checksWith(
      { test: command },
      { "package.json": manifest({ test: "sh ci.sh" }), "ci.sh": "node tools/run.js" },
    );
    const approve = async () => (await w.checks.load()).approve("test", await w.context());
    await approve();
    await w.put(file, content);
    await approve();
    await approve();
    expect(w.user.asked.slice(1).map(({ note }) => note.includes(file))).toEqual(asks ? [true] : []);
  });

  test("is not asked again for the user's own unsaved typing", async () => {
    const w = await checksWith({ test: "sh ci.sh" }, { "ci.sh": "true" });
    await w.run();
    w.editor.type("ci.sh", "false");
    expect([(await w.run()).status, w.user.asked.length]).toEqual(["failed", 1]);
  });
});

describe("rules", () => {
  const faults = async (w, name = "test") => (await w.run(name)).problems.map(({ path, code }) => `${path} ${code}`);

  test("exists follows the draft, whatever the profile may read", async () => {
    const w = await checksWith({ test: { exists: ["./new", "kept.txt", "old/"] } }, { "kept.txt": "", "old/a": "" });
    expect(await faults(w)).toEqual(["new file.missing"]);
    await w.put("new/a", "");
    await w.draft.remove("old/a");
    w.draft.configure({ scopes: [{ read: ["new"] }], mounts: [] });
    expect([await faults(w), w.user.asked]).toEqual([["old file.missing"], []]);
  });

  test("json holds a file to a schema that the draft cannot loosen", async () => {
    const w = await checksWith(
      { test: { json: { path: "a.json", schema: "s.json" } } },
      { "s.json": '{"required": ["n"]}' },
    );
    await w.put("s.json", "{}");
    for (const [text, expected] of [
      ["{", ["a.json json.invalid"]],
      ["{}", ["a.json schema.required"]],
      ['{"n": 1}', []],
    ]) {
      await w.put("a.json", text);
      expect(await faults(w)).toEqual(expected);
    }
    w.disk.write("s.json", '{"type": "thing"}');
    expect((await w.run()).status).toBe("error");
  });

  test("only names what the draft changed elsewhere", async () => {
    const w = await checksWith({ test: { only: ["src"] } }, { "gone.txt": "", "typed.txt": "" });
    w.editor.type("typed.txt", "by the user");
    await w.put("src/a", "");
    await w.draft.remove("gone.txt");
    expect(await faults(w)).toEqual(["gone.txt file.off_limits"]);
  });

  test("preview works only while its rule is registered", async () => {
    const w = await checksWith({ test: { preview: true } });
    const remove = w.checks.register("preview", async () => [
      { path: "a.html", code: "page.error", message: "Broken" },
    ]);
    expect(await faults(w)).toEqual(["a.html page.error"]);
    remove();
    expect((await w.run()).status).toBe("error");
  });

  test.each([
    ["throws", () => JSON.parse("{")],
    ["returns nothing", async () => {}],
    ["hangs", () => new Promise(() => {})],
  ])("a rule that %s is an error", async (_, rule) => {
    const w = await checksWith({ test: { rule: "mine", timeout_s: 0.05 } });
    w.checks.register("mine", rule);
    expect((await w.run()).status).toBe("error");
  });
});

describe("the tool", () => {
  test("runs all checks by default, and fails if one does", async () => {
    const w = await checksWith({ a: "echo ONE; exit 2", b: "echo TWO" });
    const output = await checkTool.run({}, await w.context());
    expect(output).toMatchObject({ code: "check.failed", text: expect.stringMatching(/code 2.\nONE.*TWO/s) });
    expect(w.events.map(({ result }) => result.status)).toEqual(["failed", "passed"]);
  });

  test("forgives a misquoted name, and lists the names for an unknown one", async () => {
    const context = await (await checksWith({ a: "true", b: "false" })).context();
    expect((await checkTool.run({ name: "`A`" }, context)).code).toBeUndefined();
    await expect(checkTool.run({ name: "rm x" }, context)).rejects.toThrow("Use one of: a, b.");
  });
});
