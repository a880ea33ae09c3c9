import { expect, test } from "vitest";
import { profileChoice } from "../../../src/protocol/profile.ts";
import { callResults, engineWith } from "../../support/engine.ts";
import { calls, edit, promptText, read, write } from "../../support/scripted-model.ts";
import { code, guidedWith } from "./setup.ts";

const TASK = "Set the port in a.ini to 2.";
const files = { "a.ini": "port = 1\n" };

test("a model whose name says that it is small is guided, unless the user chooses otherwise", async () => {
  const { runDefault, chat } = await guidedWith(files, [], { script: () => ({ text: "Hello." }) });
  const profileFor = async (model, profile) => {
    await runDefault("What is this?", { model: `test/${model}`, profile });
    return chat.state.run.profile.name;
  };
  for (const model of ["qwen3:4b", "SmolLM2-360M", "gemma3n:e2b", "org/Llama-3.2-3B-Instruct"])
    expect(await profileFor(model)).toBe("guided");
  expect(profileChoice(chat.state.run.profile)).toBeUndefined();
  for (const model of ["qwen3:8b", "Qwen3-30B-A3B", "mixtral-8x3b", "qwen-1m"])
    expect(await profileFor(model)).toBe("code");
  expect(await profileFor("qwen3:4b", "code")).toBe("code");
  expect(await profileFor("qwen3:8b", "guided")).toBe("guided");
  expect(profileChoice(chat.state.run.profile)).toBe("guided");
});

test.each([
  ["its server refuses tools", { status: 400, message: "scripted does not support tools" }],
  ["it only writes the code out", { text: `I have changed it:\n${code("port = 2")}` }],
])("a model goes on in guided mode, and stays there, if %s", async (_, reply) => {
  const { runDefault, disk, model } = await guidedWith(files, [code("port = 2"), code("port = 3")], {
    script: [reply],
    contextWindow: 8192,
  });
  expect((await runDefault(TASK)).summary).toBe("Changed a.ini.");
  await runDefault("Now make it 3.");
  expect([disk.read("a.ini"), model.requests.length]).toEqual(["port = 3\n", 1]);
});

test("a server that refuses the schema is asked without it", async () => {
  const { run, model } = await engineWith({
    files,
    summary: ({ response_format }) =>
      response_format ? { status: 400, message: "response_format is not supported" } : "Explain something.",
  });
  expect((await run("Port, bitte", { profile: "guided" })).status).toBe("completed");
  expect(model.sideRequests.map((request) => "response_format" in request)).toEqual([true, false, false]);
});

test("a small model's reply is ended once it repeats itself", async () => {
  const { runDefault, chat } = await guidedWith(files, ["The port is what the port is. ".repeat(80)]);
  await runDefault("What is the port?", { model: "test/tiny-1b" });
  expect(chat.events.findLast(({ type }) => type === "reply").parts[0].text).toMatch(/ …$/);
});

test("in a small window the first request lists the files, and holds those that are named unless they are secret", async () => {
  const { run, model } = await engineWith({
    files: { "deploy/a.ini": "port = 1\n", "b.py": "unnamed\n", ".env": "KEY=abc\n" },
    contextWindow: 8192,
  });
  await run("Compare a.ini with .env");
  await run("And b.py?");
  const [first, second] = model.requests.map(promptText);
  expect(first).toMatch(/b\.py[\s\S]*port = 1/);
  expect(first).not.toMatch(/unnamed|KEY/);
  expect(second.startsWith(first)).toBe(true);
  expect(second.slice(first.length)).toMatch(/^(?![\s\S]*a\.ini)[\s\S]*unnamed/);
});

test("a made-up path means the one file that ends like it, for a read or an edit only", async () => {
  const script = [
    calls(
      read("/path/to/a.ini"),
      edit("conf/a.ini", "1", "2"),
      read("x/b/i.js"),
      read("x/i.js"),
      read("/etc/passwd"),
      write("/path/to/a.ini", ""),
      ["list_files", { path: "/path/to/project/" }],
    ),
    { status: 400 },
  ];
  const { run, chat } = await engineWith({
    files: { "deploy/a.ini": "port = 1\n", "a/i.js": "a\n", "b/i.js": "b\n", passwd: "x\n" },
    script,
  });
  await run();
  const results = Object.fromEntries(
    chat.events.filter(({ type }) => type === "call.ended").map(({ id, result }) => [id, result]),
  );
  expect(
    Object.keys(results)
      .sort()
      .map((id) => results[id].code),
  ).toEqual([undefined, undefined, undefined, "file.not_found", "path.outside", "path.outside", "path.outside"]);
  expect(results.call_1.text).toBe(
    "[/path/to/a.ini does not exist, so this is deploy/a.ini, the only file whose path ends like it.]\nport = 1\n",
  );
  expect(callResults(chat).at(-1).text).toContain('its top, which is "."');
  expect(chat.draft.changes.map(({ path }) => path)).toEqual(["deploy/a.ini"]);
});
