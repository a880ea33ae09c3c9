import { describe, expect, test } from "vitest";
import { cliWith } from "../../support/cli.ts";
import { engineWith } from "../../support/engine.ts";
import { anthropic, bedrock } from "../../support/providers/claude.ts";
import { gemini } from "../../support/providers/gemini.ts";
import { openai } from "../../support/providers/openai.ts";
import { alternatingTemplate, ollama, vllm } from "../../support/providers/servers.ts";
import { KEY, standIn } from "../../support/providers/stand-in.ts";
import { PROMPTS, storyFiles, storyScript, tellStory } from "../../support/providers/story.ts";
import { EDITOR_MODELS, editorStandIn } from "../../support/providers/vscode-lm.ts";
import { calls, read } from "../../support/scripted-model.ts";

const PROTOCOLS = Object.entries({ anthropic, bedrock, openai, gemini, ollama, vllm, alternatingTemplate });
/** The requests that follow the loading of a tool, the compaction and the change of model. */
const [LOADED, COMPACTED, CHANGED] = [2, 8, 11];

const optionsFor = (...standIns) => ({
  env: Object.assign({ PATH: process.env.PATH }, ...standIns.map(({ env }) => env)),
  settings: { endpoints: standIns.flatMap(({ endpoint }) => endpoint ?? []) },
  sources: standIns.flatMap(({ source }) => source ?? []),
});

function expectStoryOnWire({ requests, refusals }, events, { addsTools = false, compacted = COMPACTED } = {}) {
  expect(refusals).toEqual([]);
  expect(events.filter(({ type }) => type === "run.retrying" || type === "notice")).toEqual([]);
  expect(events.filter(({ type, result }) => type === "call.ended" && result.code)).toEqual([]);
  expect(requests).toHaveLength(storyScript().length);
  for (const [index, { system, tools, items }] of requests.entries()) {
    const before = requests[index - 1];
    if (!before || index === compacted || index === CHANGED) continue;
    expect([system, items.slice(0, before.items.length)], `request ${index}`).toEqual([before.system, before.items]);
    if (addsTools || index !== LOADED) expect(tools, `tools of request ${index}`).toEqual(before.tools);
  }
  const sent = (index) => JSON.stringify(requests[index].items);
  expect(sent(1)).toMatch(/iVBORw0KGgo/);
  expect(sent(1)).toContain("herons");
  expect(sent(compacted)).toContain("The notes so far.");
  expect(requests.map(({ names }) => names.includes("plan"))).toEqual(requests.map((_, index) => index >= LOADED));
  expect(events.findLast(({ type }) => type === "reply").parts.at(-1)).toMatchObject({ text: "It is 1." });
}

describe.each(PROTOCOLS)("the story on %s", (_, protocol) => {
  test("with steering", async () => {
    const provider = await standIn(protocol, storyScript());
    const events = await tellStory(protocol.models, optionsFor(provider));
    expectStoryOnWire(provider, events, protocol);
    const beforeRestart = JSON.stringify(provider.requests[5].items);
    expect(beforeRestart).toContain(PROMPTS.steer);
    expect(beforeRestart).toContain("Thought 1.");
    if (protocol.addsTools) expect(provider.memory.lostThoughts).toBe(0);
  });

  // An adapter that works from source can still fail to load from the bundle.
  test("from the built CLI", async () => {
    const provider = await standIn(protocol, storyScript());
    const { cli, disk } = await cliWith({ files: storyFiles(), env: provider.env });
    const [first, second] = protocol.models.map((ref) =>
      provider.endpoint ? ["--base-url", provider.endpoint.baseUrl, "--model", ref.split("/")[1]] : ["--model", ref],
    );
    const codes = [];
    let printed = "";
    for (const args of [
      [...first, PROMPTS.first],
      [...first, "--continue", PROMPTS.second],
      [...first, "--continue", PROMPTS.third],
      [...second, "--continue"],
    ]) {
      const { code, stdout } = await cli(["run", "--yes", "--json", ...args]);
      codes.push(code);
      printed += stdout;
    }
    expectStoryOnWire(provider, printed.trim().split("\n").map(JSON.parse), protocol);
    expect(codes).toEqual([0, 0, 1, 0]);
    expect(disk.read("notes.txt")).toBe("The tide is high.\n");
    expect(provider.requests[0].request.headers["user-agent"]).toContain("Drydock");
    expect(printed).not.toContain(KEY);
  });
});

test("the story on VS Code's models, which report no token counts", async () => {
  const provider = editorStandIn(storyScript());
  const events = await tellStory(EDITOR_MODELS, optionsFor(provider));
  expectStoryOnWire(provider, events, { compacted: COMPACTED + 1 });
});

test("one chat passes from each provider to the next, in the middle of a turn", async () => {
  const step = () => [calls(read("chart.png"), read("notes.txt")), { status: 402, message: "Insufficient credits" }];
  const protocols = [anthropic, openai, gemini, bedrock, alternatingTemplate];
  const providers = await Promise.all(protocols.map((protocol) => standIn(protocol, step())));
  const { chat, run } = await engineWith({ files: storyFiles(), ...optionsFor(...providers) });
  await run("Look.", { model: anthropic.models[0] });
  for (const { models } of [...protocols.slice(1), ...protocols]) {
    await chat.resume({ model: models[0] });
    await chat.idle();
  }
  expect(providers.map(({ refusals, requests }) => [refusals, requests.length])).toEqual(protocols.map(() => [[], 3]));
});

test.each([
  [anthropic, "edit_file", "apply_patch"],
  [openai, "apply_patch", "edit_file"],
])("a model is told of the edit tool that it was trained on: %#", async (protocol, own, other) => {
  const provider = await standIn(protocol, []);
  await (await engineWith(optionsFor(provider))).run("Hello.", { model: protocol.models[0] });
  expect(provider.requests[0].names).toContain(own);
  expect(provider.requests[0].names).not.toContain(other);
});
