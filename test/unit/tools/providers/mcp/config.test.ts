// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP files write their variables this way.
import { expect, test } from "vitest";
import { readConfig } from "../../../../../src/tools/providers/mcp/config.ts";
import { resolveLaunch } from "../../../../../src/tools/providers/mcp/launch.ts";
import { outputOf } from "../../../../../src/tools/providers/mcp/results.ts";
import { SecretValues } from "../../../../../src/tools/providers/mcp/secrets.ts";
import { scratch } from "../../../../support/scratch.ts";

async function configOf(files) {
  const disk = scratch(files);
  const folders = ["app", "api"].map((name) => ({ name, path: disk.at(name) }));
  return { disk, folders, ...(await readConfig(folders, disk.at("home"))) };
}

test("reads all three files, with comments; the nearest name wins, and each folder keeps its own", async () => {
  const { servers, problems } = await configOf({
    "app/.mcp.json": '{"mcpServers": {"db": {"command": "one"}, "off": {"command": "x", "disabled": true}}}',
    "app/.vscode/mcp.json": '\uFEFF// Ours.\n{"servers": {"db": {"command": "two"}, "docs": {"command": "three",},}}',
    "api/.mcp.json": '{"mcpServers": {"db": {"command": "four", "autoApprove": ["all"]}}}',
    "home/mcp.json": '{"mcpServers": {"db": {"command": "five"}, "mine": {"command": "six"}}}',
  });
  expect(problems).toEqual([]);
  expect(servers.map(({ name, definition }) => `${name} ${definition.command}`)).toEqual([
    "db one",
    "docs three",
    "api-db four",
    "mine six",
  ]);
});

test("names the file and line of each fault, without quoting what may be a key", async () => {
  const { servers, problems } = await configOf({
    "app/.mcp.json": '{"mcpServers": {\n"a": {},\n"b": {"command": "x", "args": "y"},\n"good": {"command": "x"}}}',
    "api/.mcp.json": '{"db": {"command": "x"}}',
    "home/mcp.json": '{"mcpServers": {"a": {"env": {\n"KEY" "a-real-key"}}}}',
  });
  expect(servers.map(({ name }) => name)).toEqual(["good"]);
  expect(problems).toEqual([
    expect.stringMatching(/\.mcp\.json:2: .* a is left out: give it either "command" or "url"/),
    expect.stringMatching(/\.mcp\.json:3: .* b is left out: args/),
    expect.stringMatching(/\.mcp\.json:1: Put the servers under/),
    expect.stringMatching(/mcp\.json:2: Invalid JSON: colon expected\.$/),
  ]);
});

test("fills in variables once, and takes inputs from the environment where nobody can be asked", async () => {
  const args = [
    "${workspaceFolder}",
    "${workspaceFolder:api}",
    "${A}",
    "${env:A}",
    "${env:B}",
    "${B:-c}",
    "${input:my-id}",
    1,
  ];
  const files = {
    "app/.mcp.json": JSON.stringify({ inputs: [{ id: "my-id" }], servers: { s: { command: "x", args } } }),
  };
  const { servers, folders, disk } = await configOf(files);
  const resolve = (env) => resolveLaunch(servers[0], { folders, env }, new SecretValues());
  const launch = await resolve({ A: "${userHome}", DRYDOCK_INPUT_MY_ID: "typed" });
  expect(launch.args).toEqual([disk.at("app"), disk.at("api"), "${userHome}", "${userHome}", "", "c", "typed", "1"]);
  expect(launch.env).toEqual({ A: "${userHome}" });
  await expect(resolve({ A: "a" })).rejects.toThrow("Set DRYDOCK_INPUT_MY_ID");
});

test("finds secrets in flags, headers and addresses, and leaves other values", () => {
  const secrets = new SecretValues();
  secrets.addFields({
    args: ["--api-key", "hidden-1", "--token=hidden-2", "postgres://me:hidden-3@db/main", "--region", "visible-1"],
    url: "https://mcp.test/?api_key=hidden-4&team=visible-2",
    headers: { Authorization: "Bearer hidden-5" },
    env: { GIT_AUTHOR_NAME: "visible-3", AWS_SECRET: "/hidden-6" },
  });
  const text = secrets.redact("hidden-1 hidden-2 hidden-3 hidden-4 hidden-5 /hidden-6 visible-1 visible-2 visible-3");
  expect(text).toBe(`${"[secret removed] ".repeat(6)}visible-1 visible-2 visible-3`);
});

const text = (words) => ({ type: "text", text: words });
test.each([
  [
    "structured content that the text repeats",
    { content: [text('{ "a": 1 }')], structuredContent: { a: 1 } },
    '{ "a": 1 }',
  ],
  ["a wrapped value", { content: [text("plain")], structuredContent: { result: "plain" } }, "plain"],
  ["a wrapped list", { content: [text("1"), text("2")], structuredContent: { result: [1, 2] } }, "1\n2"],
  ["structured content alone", { content: [], structuredContent: { a: 1 } }, '{"a":1}'],
  [
    "structured content beside a summary",
    { content: [text("Found.")], structuredContent: { a: 1 } },
    'Found.\n{"a":1}',
  ],
  [
    "only an image",
    { content: [{ type: "image", data: "AA==", mimeType: "image/png" }] },
    "The tool returned an image.",
  ],
  [
    "audio",
    { content: [{ type: "audio", data: "AA==", mimeType: "audio/wav" }] },
    expect.stringContaining("audio (audio/wav) is left out"),
  ],
  ["nothing", { content: [] }, "The tool succeeded and returned nothing."],
])("words a result with %s", (_, result, expected) => {
  expect(outputOf(result).text).toEqual(expected);
});

test("a tool's own error is a failure", () => {
  expect(outputOf({ content: [text("No such row.")], isError: true })).toMatchObject({
    code: "mcp.tool_error",
    text: "No such row.",
  });
});
