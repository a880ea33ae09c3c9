// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP files write their variables this way.
import { spawn } from "node:child_process";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Approvals } from "../../../../../src/storage/approvals.ts";
import { McpServers } from "../../../../../src/tools/providers/mcp/mcp-servers.ts";
import { answer, callResults, ended, engineWith } from "../../../../support/engine.ts";
import { installDir, scratch } from "../../../../support/scratch.ts";
import { calls, scriptedModel, toolNames } from "../../../../support/scripted-model.ts";
import { eventually, isRunning, pidsIn } from "../../commands/processes.ts";
import { mcpJson, small, storedText } from "./servers.ts";

const call = (name) => calls([`small_${name}`, {}]);
const withSmall = (script, more = {}) => engineWith({ files: mcpJson({ small: small() }), script, ...more });
const openRequest = (chat) => chat.state.requests[0].request;
const notices = (chat) => chat.events.filter(({ type }) => type === "notice").map(({ text }) => text);
const catalogue = ({ tools }) => tools.find((tool) => tool.function.name === "load_tools").function.description;

test("a repository's server starts only once approved, and asks again when its command changes", async () => {
  const { run, chat, disk, open } = await withSmall([], { yes: false });
  expect(await run()).toMatchObject({ status: "waiting" });
  expect(openRequest(chat)).toMatchObject({ topic: "server", subject: expect.stringContaining("small-server.mjs") });
  expect(disk.has("starts")).toBe(false);
  expect(await answer(chat, { kind: "accept", choice: "always" })).toMatchObject({ status: "completed" });

  const later = (await open()).newChat();
  await later.send({ text: "Again." });
  expect(await ended(later)).toMatchObject({ status: "completed" });
  expect(disk.read("starts")).toBe("xx");

  disk.write(".mcp.json", mcpJson({ small: { ...small(), env: { NODE_OPTIONS: "--no-warnings" } } })[".mcp.json"]);
  expect(await run()).toMatchObject({ status: "waiting" });
  expect(openRequest(chat).subject).toContain("NODE_OPTIONS=--no-warnings");
  expect(await answer(chat, { kind: "reject" })).toMatchObject({ status: "completed" });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(disk.read("starts")).toBe("xx");
});

test("the user's own server starts unasked, and each call asks until its tool is allowed", async () => {
  const script = [call("hello"), call("hello"), call("hello"), call("die")];
  const { run, chat, home, disk, engine } = await engineWith({ script, yes: false });
  home.write("mcp.json", JSON.stringify({ mcpServers: { small: small() } }));
  await run();
  expect(openRequest(chat)).toMatchObject({ topic: "tool", subject: "hello {}" });
  await answer(chat, { kind: "accept" });
  await answer(chat, { kind: "accept", choice: "always" });
  expect(openRequest(chat).subject).toBe("die {}");
  await answer(chat, { kind: "reject" });
  expect(callResults(chat).map(({ code }) => code)).toEqual([undefined, undefined, undefined, "approval.denied"]);
  expect(disk.has("deaths")).toBe(false);
  expect(await engine.approvals.list()).toMatchObject([{ label: "small: hello" }]);
});

test("a call that waits for approval survives a restart", async () => {
  const { run, chat, engine, open } = await withSmall([call("hello")], { yes: false });
  await run();
  await answer(chat, { kind: "accept" });
  await engine.dispose();
  const reopened = await (await open()).chat(chat.id);
  expect(await answer(reopened, { kind: "accept" })).toMatchObject({ status: "completed" });
  expect(callResults(reopened)).toEqual([{ text: "Hello from the small server." }]);
});

test("200 paged tools cost one line until the model asks for them", async () => {
  const load = (name) => calls(["load_tools", { names: [name] }]);
  const script = [load("small"), load("small_extra199"), call("extra199")];
  const { run, chat, model, engine } = await engineWith({ files: mcpJson({ small: small("200") }), script });
  await run();
  expect(catalogue(model.requests[0]).match(/^small.*/gm)).toEqual([expect.stringContaining("small: 207 tools")]);
  expect(callResults(chat)[0].text).toContain("small_extra199: Does extra199.");
  expect(toolNames(model.requests[2]).filter((name) => name.startsWith("small"))).toEqual(["small_extra199"]);
  expect(callResults(chat)[2].text).toBe("Extra 199.");
  expect(engine.mcp.servers[0].log).toEqual(
    expect.arrayContaining(["A banner that is not JSON.", "The tool 7 is left out: its definition is malformed."]),
  );
});

test("a run keeps its catalogue when the list changes, and the next run has the new one", async () => {
  const { run, chat, model } = await withSmall([call("change"), call("hello"), { text: "Done." }, call("fresh")]);
  await run();
  expect(catalogue(model.requests[2])).toBe(catalogue(model.requests[0]));
  await run();
  expect(catalogue(model.requests[3])).not.toContain("small_hello");
  expect(callResults(chat)).toMatchObject([{}, { code: "tool.unknown" }, { text: "Fresh." }]);
});

test("progress reaches the card, and Stop reaches the server", async () => {
  const { chat, engine } = await withSmall([call("hang")]);
  const seen = [];
  chat.subscribe((updates) => seen.push(...updates.filter(({ type }) => type === "live.output")));
  await chat.send({ text: "Go." });
  await eventually(() => expect(seen).toMatchObject([{ text: "1/2 half way\n" }]));
  await chat.stop();
  expect(await ended(chat)).toMatchObject({ status: "cancelled" });
  await eventually(() => expect(engine.mcp.servers[0].log).toContain("The call was cancelled."));
});

test("a silent call times out", async () => {
  const { run, chat } = await engineWith({
    files: mcpJson({ small: { ...small(), timeout_s: 1 } }),
    script: [call("hang")],
  });
  await run();
  expect(callResults(chat)).toMatchObject([{ code: "mcp.timeout" }]);
});

test("a call that kills its server is not sent twice, and the next call starts it again", async () => {
  const { run, chat, disk } = await withSmall([call("die"), call("hello")]);
  await run();
  expect(callResults(chat)).toEqual([
    { code: "mcp.died", text: expect.stringContaining("outcome unknown. It exited with code 3.") },
    { text: "Hello from the small server." },
  ]);
  expect([disk.read("deaths"), disk.read("starts")]).toEqual(["x", "xx"]);
});

test("servers that cannot start say why, and the others work", async () => {
  const files = mcpJson({
    missing: { command: "drydock-no-such-program" },
    crashing: { command: process.execPath, args: ["-e", "console.error('No database.'); process.exitCode = 2"] },
    unset: { command: "${DRYDOCK_UNSET}" },
    small: small(),
  });
  const { run, chat } = await engineWith({ files, script: [call("hello")] });
  await run();
  expect(notices(chat).sort()).toEqual([
    expect.stringMatching(/crashing is unavailable. It exited with code 2.\nIts last output:\nNo database.$/),
    expect.stringMatching(/missing is unavailable. The program drydock-no-such-program was not found/),
    expect.stringMatching(/unset is unavailable. It uses \$\{DRYDOCK_UNSET\}, which is not set/),
  ]);
  expect(callResults(chat)[0].code).toBeUndefined();
});

test("a server that never answers holds a run up only for a while", async () => {
  const mute = { command: process.execPath, args: ["-e", "process.stdin.resume()"] };
  const home = scratch({ "mcp.json": JSON.stringify({ servers: { mute } }) }).dir;
  const mcp = new McpServers({ folders: [], home, env: {} }, new Approvals(home), 200);
  onTestFinished(() => mcp.dispose());
  const told = [];
  expect(await mcp.tools({ signal: new AbortController().signal, notify: (text) => told.push(text) })).toEqual([]);
  expect(told).toEqual([expect.stringContaining("mute is still starting")]);
});

test("inputs and secrets reach the server, and neither the journal, the model nor the log", async () => {
  const secrets = ["typed-by-the-user", "from-the-shell", "from-the-env-file", "written-in-the-file", "a-provider-key"];
  const env = { SETTING: "${input:pass}", OTHER: "${MY_TOKEN}", API_KEY: secrets[3], PLACE: "${NOWHERE:-default}" };
  const config = { inputs: [{ id: "pass", password: true }], servers: { small: { ...small(), env, envFile: ".env" } } };
  const { run, chat, model, engine } = await engineWith({
    files: { ".vscode/mcp.json": JSON.stringify(config), ".env": `DB_PASSWORD="${secrets[2]}"\n` },
    script: [call("leak")],
    env: { MY_TOKEN: secrets[1], OPENAI_API_KEY: secrets[4] },
    mcpInput: async () => secrets[0],
    yes: false,
  });
  await run();
  expect(openRequest(chat).subject).toContain("SETTING=${input:pass}\nOTHER=${MY_TOKEN}\nAPI_KEY=[secret removed]");
  await answer(chat, { kind: "accept" });
  await answer(chat, { kind: "accept" });
  const seen = JSON.parse(callResults(chat)[0].text);
  const removed = "[secret removed]";
  expect(seen).toMatchObject({ SETTING: removed, OTHER: removed, DB_PASSWORD: removed, PLACE: "default" });
  expect(seen).not.toHaveProperty("OPENAI_API_KEY");
  await eventually(() => expect(engine.mcp.servers[0].log).toContain(`Signing in with ${removed}`));
  for (const secret of secrets) expect(storedText(chat) + JSON.stringify(model.requests)).not.toContain(secret);
});

test.skipIf(process.platform === "win32").each(["its end", "kill -9"])(
  "the CLI's servers and their children do not outlive %s",
  async (ending) => {
    const disk = scratch(mcpJson({ small: small() }));
    const hold = ending === "kill -9" ? new Promise(() => {}) : undefined;
    const model = await scriptedModel([call("linger"), { text: "Done.", hold }]);
    onTestFinished(() => model.close());
    const args = ["run", "--cwd", disk.dir, "--base-url", model.url, "--model", "scripted", "--yes", "Go."];
    const env = { PATH: process.env.PATH, DRYDOCK_HOME: scratch().dir };
    const cli = spawn(process.execPath, [path.join(installDir, "dist/cli.js"), ...args], { env, stdio: "ignore" });
    onTestFinished(() => void cli.kill("SIGKILL"));
    const pids = await pidsIn(disk);
    if (hold) cli.kill("SIGKILL");
    else await eventually(() => expect(cli.exitCode).toBe(0));
    await eventually(() => expect(pids.filter(isRunning)).toEqual([]));
  },
);
