import { expect, test } from "vitest";
import { cast, delegate } from "../../support/cast.ts";
import { callResults, engineWith } from "../../support/engine.ts";
import { calls, toolNames } from "../../support/scripted-model.ts";

const files = {
  "cart.js": "const FREE_SHIPPING = 50;\n",
  ".drydock/profiles/mine.md": '---\n{"tools": {"allow": ["search_files"]}}\n---\nLook.',
};
const parametersOf = ({ tools }, name) =>
  Object.keys(tools.find((tool) => tool.function.name === name).function.parameters.properties);
const ALL = ["query", "path", "glob", "regex", "context_lines", "limit"];

test.each([
  ["explorer", 8192, ["query"]],
  ["explorer", 32_000, ALL],
  ["mine", 8192, ALL],
])("%s with a window of %i is told of the search parameters %j", async (profile, contextWindow, told) => {
  const { run, model } = await engineWith({ files, contextWindow, script: [{ text: "cart.js:1" }] });
  await run("Where?", { profile });
  expect(parametersOf(model.requests[0], "search_files")).toEqual(told);
});

test("a subagent's tools are fitted too, and only those that are named lose a parameter", async () => {
  const script = cast({
    parent: [calls(delegate("DRAW it", undefined, { profile: "visual-maker" }))],
    DRAW: [{ status: 401 }],
  });
  const { run } = await engineWith({ files, script, contextWindow: 8192 });
  await run("Go", { profile: "code" });
  expect(parametersOf(script.seen.DRAW[0], "search_files")).toEqual(["query"]);
  expect(parametersOf(script.seen.DRAW[0], "render_diagram")).toEqual(["source", "path"]);
});

test("the memory's extractor can only submit", async () => {
  const script = [calls(["submit", { summary: "None.", result: { facts: [] } }])];
  const { run, model } = await engineWith({
    files,
    script,
    contextWindow: 8192,
    settings: { projectMemory: "manual" },
  });
  await run("/remember");
  expect(model.requests.map(toolNames)).toEqual([["submit"]]);
});

test("a search for words that are not a phrase of the code suggests one that occurs", async () => {
  const script = [calls(["search_files", { query: "is shipping free" }], ["search_files", { query: "no such thing" }])];
  const { run, chat } = await engineWith({ files, script });
  await run();
  expect(callResults(chat).map(({ text }) => text)).toEqual([
    expect.stringContaining('"SHIPPING" alone'),
    "No matches.",
  ]);
});
