import { expect, test } from "vitest";
import { cast, delegate } from "../../support/cast.ts";
import { engineWith } from "../../support/engine.ts";
import { calls, toolNames, toolResults } from "../../support/scripted-model.ts";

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

test.each([
  [
    8192,
    "No exact matches. These lines hold some of the words:\ncart.js:1:const FREE_SHIPPING = 50;\nnotes.md:1:Free text",
  ],
  [32_000, "No matches."],
])("with a window of %i, a search for loose words gives %j", async (contextWindow, text) => {
  const script = [calls(["search_files", { query: "is shipping free?" }], ["search_files", { query: "no such" }])];
  const { run, model } = await engineWith({
    files: { ...files, "notes.md": "Free text\n", ".env": "FREE=1\n" },
    script,
    contextWindow,
  });
  await run();
  const unsearched = "\n[Not searched, as they may hold secrets: .env.]";
  expect(toolResults(model.requests[1])).toEqual([text + unsearched, `No matches.${unsearched}`]);
});
