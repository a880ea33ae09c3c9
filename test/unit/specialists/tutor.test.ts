import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { TopicGraph } from "../../../src/features/tutor/topic-graph.ts";
import { labelsOf } from "../../../src/protocol/quiz.ts";
import { cliWith } from "../../support/cli.ts";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { calls, read, toolNames, toolResults, write } from "../../support/scripted-model.ts";

const tutor = { profile: "tutor" };
const SECRET = "Because SLICE copies";
const ARGS = {
  kind: "predict",
  topic: "Sorting",
  question: "What does `sorted` do to its input?",
  options: ["Leaves it alone", "Sorts it in place", "Empties it"],
  answer: "Leaves it alone",
  explanation: SECRET,
};
const quiz = (more = {}) => ["quiz", { ...ARGS, ...more }];
const reply = (...values) => ({ kind: "reply", values });
const asked = (chat) => chat.state.requests[0].request;

test("only the tutor is offered its tools, and it cannot edit", async () => {
  const { run, model, chat, disk } = await engineWith({ script: [{ text: "Hi." }, calls(write("a.txt", "x"))] });
  await run("Hello");
  expect(JSON.stringify(model.requests[0].tools)).not.toMatch(/quiz|topics|pdf_/);
  await run("Teach me", tutor);
  expect(toolNames(model.requests[1])).toEqual(expect.arrayContaining(["quiz", "topics"]));
  expect(callResults(chat)[0].code).toBe("tool.unknown");
  expect(fs.existsSync(disk.at("a.txt"))).toBe(false);
});

const asText = `Try this one.\n<tool_call>${JSON.stringify({ arguments: ARGS, name: "quiz" })}</tool_call>`;
test.each([
  ["a plain call", [{ thinking: `I will say: ${SECRET}`, ...calls(quiz()) }]],
  ["a call written as text", [{ text: asText }]],
  ["a repaired call", [calls(["functions.quiz", `${JSON.stringify(ARGS).slice(0, -1)},}`])]],
  ["an invalid quiz before it", [calls(quiz({ options: ["Leaves it alone"] })), calls(quiz())]],
  ["a misnamed call before it", [calls(["pose_riddle", ARGS]), calls(quiz())]],
  ["thinking left in the text", [{ text: `<think>I will say: ${SECRET}</think>Try this.`, ...calls(quiz()) }]],
  ["its bare arguments before it", [{ text: `Try:\n\`\`\`json\n${JSON.stringify(ARGS)}\n\`\`\`` }, calls(quiz())]],
  ["its arguments sent to another tool before it", [calls(["read_file", ARGS]), calls(quiz())]],
  ["broken JSON before it", [calls(["quiz", `{"explanation": "${SECRET}" "answer" ]`]), calls(quiz())]],
])("nothing that a front end gets gives the answer away: %s", async (_, script) => {
  const { chat, run, open, model } = await engineWith({ script });
  const heard = [];
  chat.subscribe((updates) => heard.push(updates, chat.state));
  expect((await run("Teach me", tutor)).status).toBe("waiting");
  const [reopened, fork] = [await (await open()).chat(chat.id), await chat.fork()];
  const streamed = heard.flat().flatMap((update) => (update.type === "live.delta" ? update.text : []));
  const exports = [chat.export("json"), chat.export("markdown")];
  const { options } = asked(chat);
  const all = JSON.stringify([heard, reopened.state, fork.state, streamed.join(""), exports]);
  expect(all).not.toContain("SLICE");
  expect(
    JSON.stringify([heard, reopened.state, streamed.join("")]).replaceAll(JSON.stringify(options), ""),
  ).not.toContain("alone");

  await answer(chat, reply("Empties it"));
  const grade = { verdict: "wrong", chosen: "Empties it", answer: "Leaves it alone", explanation: SECRET };
  expect(chat.state.items.findLast(({ kind }) => kind === "call").result.detail).toMatchObject(grade);
  expect(JSON.stringify(model.requests.at(-1).messages)).toContain(SECRET);
});

test("a pending quiz survives a restart in the same order, and is graded there", async () => {
  const { chat, run, open, model } = await engineWith({ script: [calls(quiz()), { text: "Well done." }] });
  await run("Teach me", tutor);
  const before = asked(chat);
  expect(before.options.toSorted()).toEqual([...ARGS.options, "I don't know"].toSorted());
  expect(before.options.at(-1)).toBe("I don't know");

  const again = await (await open()).chat(chat.id);
  await again.resume();
  expect((await ended(again)).status).toBe("waiting");
  expect(again.state.requests.map(({ request }) => request)).toEqual([before]);
  await again.send({ text: labelsOf(before.options)[before.options.indexOf(ARGS.answer)].toLowerCase() });
  expect((await ended(again)).status).toBe("completed");
  expect(toolResults(model.requests[1])[0]).toMatch(/^Right[\s\S]*Sorting: learning \(1 of 1 right\)/);
});

test("the right answer does not keep its place", async () => {
  const { chat, run } = await engineWith({ script: [calls(...Array.from({ length: 20 }, () => quiz({ topic: "" })))] });
  await run("Teach me", tutor);
  const places = new Set();
  while (chat.state.requests.length > 0) {
    places.add(asked(chat).options.indexOf(ARGS.answer));
    await answer(chat, reply("I don't know"));
  }
  expect(places.size).toBeGreaterThan(1);
  expect(callResults(chat).map(({ detail }) => detail.verdict)).toEqual(Array(20).fill("unknown"));
});

test("an invalid quiz goes back to the model with each fault, and the repaired one is shown", async () => {
  const faults = [
    [{ options: ["a  b", "`a b`", "c"], answer: "c" }, "two options are the same"],
    [{ answer: "Reverses it" }, "answer must be the exact text"],
    [{ answer: "1" }, "answer must be the exact text"],
    [{ options: ["Leaves it alone", "I don't know"] }, "2 to 6 options, not 1"],
    [{ options: [...ARGS.options, "All of the above"] }, "shuffled"],
    [{ options: [...ARGS.options, "A and B"] }, "shuffled"],
    [{ options: [...ARGS.options, " "], explanation: "" }, "explanation is empty\n- an option is empty"],
  ];
  const labelled = quiz({ options: ["A) Yes", "B) No", "C) I don't know"], answer: "B" });
  const { chat, run, model } = await engineWith({
    script: [calls(...faults.map(([more]) => quiz(more))), calls(labelled)],
  });
  await run("Teach me", tutor);
  expect(toolResults(model.requests[1])).toEqual(faults.map(([, words]) => expect.stringContaining(words)));
  expect(asked(chat).options.toSorted()).toEqual(["I don't know", "No", "Yes"]);
  await answer(chat, reply("No"));
  expect(callResults(chat).at(-1).detail.verdict).toBe("right");
});

test.each([
  [['"a"', '"b"', '"c"', '"d"'], (label) => label],
  [["a: 1", "b: 2"], (label, option) => `${label}. ${option}`],
])("each of %j is chosen by what is printed beside it", async (options, typed) => {
  const script = [calls(...options.map((option) => quiz({ options, answer: option })))];
  const { chat, run } = await engineWith({ script });
  await run("Teach me", tutor);
  for (const option of options) {
    const shown = asked(chat).options;
    await answer(chat, reply(typed(labelsOf(shown)[shown.indexOf(option)], option)));
  }
  expect(callResults(chat).map(({ detail }) => [detail.verdict, detail.chosen])).toEqual(
    options.map((option) => ["right", option]),
  );
});

test("words that choose nothing reach the model ungraded, and reveal nothing", async () => {
  const { chat, run, model } = await engineWith({ script: [calls(quiz())] });
  await run("Teach me", tutor);
  await run("What is a slice?");
  expect(toolResults(model.requests[1])[0]).toContain("What is a slice?");
  expect(JSON.stringify(chat.state)).not.toContain(SECRET);
});

test("what the user has shown carries over, and /practice is given the weakest topic", async () => {
  const graph = ["topics", { add: [{ name: "Sorting", needs: ["Arrays"] }] }];
  const script = [calls(read("a.js"), graph, quiz({ topic: "arrays" }), quiz())];
  const { chat, run, open, model } = await engineWith({ files: { "a.js": "x\n" }, script });
  await run("Teach me", tutor);
  await answer(chat, reply(ARGS.answer));
  await answer(chat, reply("Empties it"));

  model.play(calls(["topics", {}]));
  const later = (await open()).newChat();
  await later.send({ text: "/practice" });
  await ended(later);
  expect(later.state.run.profile.name).toBe("tutor");
  expect(callResults(later)[0].text).toBe(
    "Weakest: Sorting\n- Sorting: weak (0 of 1 right); needs Arrays\n- Arrays: learning (1 of 1 right)",
  );
});

test.each([
  ["damaged", "{", "Sorting: weak", ".damaged"],
  ["newer", '{"format": 9}', "not recorded", ""],
])("a %s topics file is kept, and the quiz is graded all the same", async (_, stored, words, suffix) => {
  const { chat, run, engine } = await engineWith({ script: [calls(quiz())] });
  await run("Teach me", tutor);
  const file = path.join(engine.workspace.storageDir, "topics.json");
  fs.writeFileSync(file, stored);
  await answer(chat, reply("Empties it"));
  expect(callResults(chat)[0]).toMatchObject({ text: expect.stringContaining(words), detail: { verdict: "wrong" } });
  expect(fs.readFileSync(file + suffix, "utf8")).toBe(stored);
});

test("the graph refuses a circle, and starts practice at a weak prerequisite", () => {
  const graph = new TopicGraph([]);
  graph.add("Undo", ["Commit"]);
  graph.add("Commit", ["Draft"]);
  expect(() => graph.add("draft", ["undo"])).toThrow("circle");
  expect(graph.weakest().name).toBe("Draft");
  for (const [name, right] of [
    ["Undo", false],
    ["Draft", true],
    ["Draft", false],
  ])
    graph.record(name, right);
  expect(graph.weakest().name).toBe("Draft");
  graph.record("Draft", true);
  expect(graph.record("Draft", true)).toBe("Draft: known (3 of 4 right).");
  expect(graph.weakest().name).toBe("Undo");
  graph.remove("Commit");
  expect(graph.describe()).not.toContain("Commit");
});

test("a label is never the text of an option", () => {
  expect(labelsOf(["2", "1"])).toEqual(["A", "B"]);
  expect(labelsOf(["`b`", "a"])).toEqual(["1", "2"]);
  expect(labelsOf(["b", "1"])).toEqual(["#1", "#2"]);
});

test.each([[[]], [["--json"]]])(
  "the CLI %j waits without the answer, even with --yes, and then grades",
  async (flags) => {
    const { run } = await cliWith({ script: [{ thinking: SECRET, ...calls(quiz()) }] });
    const first = await run("--profile", "tutor", "--yes", ...flags, "Teach me");
    expect(first.code).toBe(3);
    expect(first.stdout + first.stderr).not.toContain("SLICE");
    const [, label] = /([A-C])\. Sorts it in place/.exec(first.stderr);
    const second = await run("--continue", "--yes", label);
    expect(second).toMatchObject({ code: 0, stdout: `Not quite.\nAnswer: Leaves it alone\n${SECRET}\nDone.\n` });
  },
);
