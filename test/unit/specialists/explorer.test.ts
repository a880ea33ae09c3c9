import { expect, test } from "vitest";
import { citedLines } from "../../../src/features/specialists/cited-lines.ts";
import { cast, delegate } from "../../support/cast.ts";
import { callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, commit, finish, promptText, read, toolNames, write } from "../../support/scripted-model.ts";

const files = {
  "src/sum.js": "export function sum(a, b) {\n  return a + b;\n}\n",
  "src/(shop)/[id]/page.tsx": "one\ntwo",
  "my notes/to do.md": "one\n",
  "src/é ü.js": "one\n",
  "bin/run": "one\n",
  "a.zig": "one\n",
  Makefile: "all:\n",
  ".env": "KEY=1\n",
};
const explorer = { profile: "explorer" };

test("picked directly, an answer with a line that is not there goes back until it is right", async () => {
  const script = [
    calls(read("src/sum.js")),
    { text: "It adds." },
    { text: "See src/sum.js:40." },
    { text: "See `src/sum.js:2`." },
  ];
  const { run, model } = await engineWith({ files, script });
  expect((await run("What does sum do?", explorer)).status).toBe("completed");
  expect(toolNames(model.requests[0])).toEqual(["list_files", "search_files", "read_file"]);
  expect(promptText(model.requests[2])).toContain("The answer cites nothing");
  expect(promptText(model.requests[3])).toContain("src/sum.js: It has no line 40");
});

const search = (query, path) => calls(["search_files", { query, path }]);

test.each([
  ["a guess", [], "You have seen none of the code"],
  ["giving up after a failed call", [search("sum", "made/up")], "You have seen none of the code"],
  ["leaving out the lines that a search found", [search("sum")], "in this form: `src/sum.js:1`"],
])("%s is not an answer", async (_, before, objection) => {
  const { run, model } = await engineWith({
    files,
    script: [...before, { text: "It adds." }, { text: "src/sum.js:2" }],
  });
  expect((await run("What does sum do?", explorer)).status).toBe("completed");
  expect(promptText(model.requests.at(-1))).toContain(objection);
});

test("a search that finds nothing needs no citation, and nor does a follow-up", async () => {
  const script = [search("cache"), { text: "There is no cache." }, { text: "You are welcome." }];
  const { run, model } = await engineWith({ files, script });
  expect((await run("Where is the cache?", explorer)).status).toBe("completed");
  expect((await run("Thanks", explorer)).status).toBe("completed");
  expect(model.requests).toHaveLength(3);
});

test("the run fails when no repair is left, and a retry may still pass", async () => {
  const { run, model, chat } = await engineWith({ files, script: [1, 2, 3].map((n) => ({ text: `gone.js:${n}` })) });
  expect((await run("Where?", explorer)).failure).toMatchObject({ code: "acceptance.failed" });
  model.play({ text: "src/sum.js:1" });
  await chat.resume();
  expect((await ended(chat)).status).toBe("completed");
});

test("delegated, its citations are checked before the parent hears them", async () => {
  const submit = (summary) => calls(["submit", { summary }]);
  const script = cast({
    parent: [calls(delegate("FIND the sum", undefined, explorer))],
    FIND: [submit("It is in lib/sum.js:2."), submit("It is in src/sum.js:1-3.")],
  });
  const { run, chat } = await engineWith({ files, script });
  await run();
  expect(promptText(script.seen.FIND[1])).toContain("lib/sum.js: There is no such file");
  expect(callResults(chat)[0].text).toBe(
    "The subtask was accepted (cited-lines passed).\nIts summary: It is in src/sum.js:1-3.",
  );
});

test("tells citations from what only looks like one", async () => {
  const { chat } = await engineWith({ files });
  const wrong = async (summary) =>
    (
      await citedLines({
        draft: chat.draft,
        signal: AbortSignal.timeout(20_000),
        submission: { summary, calls: [], followsUp: true },
      })
    ).map(({ path }) => path);

  const fine = [
    "(src/sum.js:3), **src/sum.js:1:8**, sum(src/sum.js:2) and [sum.js:2](src/sum.js#L2-L3).",
    "`src/(shop)/[id]/page.tsx:2` (src/(shop)/[id]/page.tsx:1) `my notes/to do.md:1` src\\sum.js:1 Makefile:1",
    "At 10:30, localhost:3000, 127.0.0.1:80, example.com:443, https://a.test/b.js:9 and `node:22`, 1.5:1.",
    "`src/sum.js` at lines 1-3, line 2 of src/sum.js, (src/sum.js, line 1), sum.js on line 2 and line 9 in Node.js.",
    "```\nat gone.js:12\n```",
    "`db.internal:5432`, api.example.ai:443, user@example.com:22, `mongodb+srv://db.example.co:27017`, library/node:22",
    "`items[self.start:10]` and `{ retry.max:3 }`",
    "“src/sum.js:2”, _src/sum.js:2_, adds—src/sum.js:2, 定义在：src/sum.js:2，在src/sum.js:1里",
    "src/sum.js:1,3 and `src/sum.js` lines 1, 2 and 3; `Makefile` at line 1; Makefile, line 3 of `sum.js`",
  ];
  for (const summary of fine) expect(await wrong(summary), summary).toEqual([]);
  const bad = [
    "src/sum.js:4",
    "src/sum.js:0",
    "src/sum.js:3-2",
    "(src/sum.js:2-9)",
    "`my notes/to do.md:2`",
    "Makefile:2",
    "`src/sum.js` at line 4",
    "src/sum.js (lines 2 to 9)",
    "Line 1 of `lib/sum.js`.",
    "src/sum.js:1,99",
    "src/sum.js:1-2,90-99",
    "src/sum.js:L99",
    "src/sum.js:1—99",
    "`src/sum.js`:99",
    '"src/sum.js" line 99',
    "In `src/sum.js`: line 99 adds",
    "`src/sum.js` lines 1 and 99",
    "**`src/sum.js`** (line 99)",
    "sum.js on line 9",
    "`gone.js` at line 3",
    "line 3 of `gone.js`",
    "`Makefile` at line 99",
    "`src/é ü.js` at line 99",
    "“src/sum.js:9”",
    "定义在：src/sum.js:9里",
    "Dockerfile:12",
    "bin/gone:99",
    "gone.zig:1",
    "src/(shop)/[id]/gone.tsx:1",
  ];
  for (const summary of [
    ...bad,
    "sum.js:1",
    "../x.js:1",
    ".env:1",
    "`src/(shop)/[id]/page.tsx:3`",
    "[here](src/no.js#L1)",
  ]) {
    expect(await wrong(summary), summary).toHaveLength(1);
  }
});

test("the host's rules are not among the project's checks", async () => {
  const { engine } = await engineWith({ files });
  expect((await engine.checks.load()).names).toEqual([]);
});

test("a user's profile has its acceptance checks as gates, and one that the project lacks is refused", async () => {
  const profile = (check) => `---\n{"acceptance": {"checks": ["${check}"]}}\n---\nWork.`;
  const { run, chat, disk } = await engineWith({
    files: {
      ".drydock/checks.json": '{"log": {"exists": ["CHANGES.md"]}}',
      ".drydock/profiles/strict.md": profile("log"),
      ".drydock/profiles/odd.md": profile("absent"),
    },
    script: [calls(write("a.txt", "a\n"), commit), calls(write("CHANGES.md", "a\n"), commit, finish)],
  });
  expect((await run("Go", { profile: "strict" })).status).toBe("completed");
  expect(callResults(chat)[1].code).toBe("gate.failed");
  expect(disk.read("CHANGES.md")).toBe("a\n");
  expect((await run("Go", { profile: "odd" })).failure.code).toBe("contract.invalid");
});
