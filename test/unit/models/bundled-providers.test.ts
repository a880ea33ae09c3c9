import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { installDir, scratch } from "../../support/scratch.ts";
import { json, mockServer, sse } from "./mock-server.ts";

// These run dist/cli.js, since an adapter that works from source can still fail to load from the bundle.

const KEY = "loopback-test-key";
const args = { path: "a.txt" };

const anthropic = (block, delta, stop_reason) =>
  sse(
    { type: "message_start", message: { id: "msg", role: "assistant", content: [], usage: { input_tokens: 20 } } },
    { type: "content_block_start", index: 0, content_block: block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  );

const responses = (item, blank) =>
  sse(
    { type: "response.created", response: { id: "resp" } },
    { type: "response.output_item.added", output_index: 0, item: { ...item, ...blank } },
    { type: "response.output_item.done", output_index: 0, item },
    {
      type: "response.completed",
      response: { id: "resp", status: "completed", output: [item], usage: { input_tokens: 20, output_tokens: 5 } },
    },
  );

const google = (part) =>
  sse({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 20, candidatesTokenCount: 5, totalTokenCount: 25 },
  });

const PROVIDERS = [
  {
    model: "anthropic/claude-haiku-4-5",
    route: "/v1/messages",
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY }),
    call: anthropic(
      { type: "tool_use", id: "toolu_1", name: "read_file", input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(args) },
      "tool_use",
    ),
    answer: anthropic({ type: "text", text: "" }, { type: "text_delta", text: "It says so." }, "end_turn"),
    resultIn: (body) => body.messages.at(-1).content.find(({ tool_use_id }) => tool_use_id === "toolu_1"),
  },
  {
    model: "openai/gpt-5-mini",
    route: "/v1/responses",
    env: (url) => ({ OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY }),
    call: responses(
      { type: "function_call", id: "fc_1", call_id: "call_1", name: "read_file", arguments: JSON.stringify(args) },
      { arguments: "" },
    ),
    answer: responses(
      { type: "message", id: "msg_1", role: "assistant", content: [{ type: "output_text", text: "It says so." }] },
      { content: [] },
    ),
    resultIn: (body) => body.input.find(({ type, call_id }) => type === "function_call_output" && call_id === "call_1"),
  },
  {
    model: "google/gemini-2.5-flash",
    route: "/v1beta/models/gemini-2.5-flash:streamGenerateContent",
    env: (url) => ({ GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY }),
    call: google({ functionCall: { name: "read_file", args } }),
    answer: google({ text: "It says so." }),
    resultIn: (body) => body.contents.at(-1).parts.find((part) => part.functionResponse?.name === "read_file"),
  },
];

test.each(PROVIDERS)("$model completes a tool round, after the wait that a rate limit asks for", async (provider) => {
  const replies = [
    json(429, { error: { message: "Slow down" } }, { "retry-after": "0.05" }),
    provider.call,
    provider.answer,
  ];
  const { url, requests } = await mockServer({ [provider.route]: (response) => replies.shift()(response) });
  const [disk, home] = [scratch({ "a.txt": "the tide is high\n" }), scratch()];
  const { PATH, SYSTEMROOT } = process.env;
  const { stdout } = await promisify(execFile)(
    process.execPath,
    [path.join(installDir, "dist/cli.js"), "run", "--cwd", disk.dir, "--model", provider.model, "--json", "Read a.txt"],
    { env: { PATH, SYSTEMROOT, HOME: home.dir, DRYDOCK_HOME: home.dir, ...provider.env(url) } },
  );
  const events = stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(events.find(({ type }) => type === "run.retrying").delayMs).toBe(50);
  expect(JSON.stringify(provider.resultIn(requests[2].body))).toContain("the tide is high");
  const last = events.findLast(({ type }) => type === "reply");
  expect(last).toMatchObject({ parts: [{ text: "It says so." }], usage: { input: 20, output: 5 } });
  expect(last.usage.cost).toBeGreaterThan(0);
  expect(requests[2].headers["user-agent"]).toContain("Drydock");
  expect(JSON.stringify(requests[2].headers)).toContain(KEY);
  expect(stdout).not.toContain(KEY);
});
