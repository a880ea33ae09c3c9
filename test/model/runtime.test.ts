import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { beforeAll, expect, onTestFinished, test } from "vitest";
import { LocalSource } from "../../src/models/local/local-source.ts";
import { runtimeRegistry } from "../support/model-hub.ts";
import { installDir, scratch } from "../support/scratch.ts";
import { ask, catalogueOf } from "../unit/models/mock-server.ts";
import { modelFile, PATIENCE_MS } from "./real-model.ts";

const options = { timeout: PATIENCE_MS };

beforeAll(() => void execFileSync(process.execPath, ["scripts/runtime.mjs"], { cwd: installDir }));

function open({ home = scratch().dir, app = installDir, env = {} } = {}) {
  const settings = { home, installDir: app, env: { ...process.env, DRYDOCK_LOCAL_CONTEXT: "4096", ...env } };
  const catalogue = catalogueOf({ sources: [new LocalSource({ ...settings, confirm: async () => true })] });
  onTestFinished(() => catalogue.dispose());
  return catalogue.open(`local/${modelFile}`);
}

test("calls a tool within its grammar, then reads only the result", options, async () => {
  const client = await open();
  const parameters = {
    type: "object",
    // No model would write these values unless the grammar made it.
    properties: { city: { enum: ["zq-7", "zq-9"] }, note: { type: "string" }, extra: {} },
    required: ["city"],
  };
  const tools = [{ name: "get_weather", description: "Gives the weather in a city.", parameters }];
  const messages = [{ role: "user", content: "Call get_weather for Paris.", timestamp: 0 }];
  const send = (maxTokens) =>
    client
      .stream(normalizeContext({ systemPrompt: "Use tools.", tools, messages }), { maxTokens, temperature: 0 })
      .result();

  const first = await send(150);
  const call = first.content.find(({ type }) => type === "toolCall");
  expect(call).toMatchObject({ name: "get_weather", arguments: { city: expect.stringMatching(/^zq-[79]$/) } });
  messages.push(first, { role: "toolResult", toolCallId: call.id, content: [{ type: "text", text: "Rain." }] });
  const { reported } = await send(8);
  expect(reported.cacheRead).toBeGreaterThanOrEqual(first.reported.input);
  expect(reported.input).toBeLessThan(first.reported.input / 2);
});

test("stops while reading a long prompt, refuses one that is too long, and goes on", options, async () => {
  const client = await open();
  const stop = new AbortController();
  const onActivity = (text) => /^Reading the prompt: [1-9]/.test(text) && stop.abort();
  expect((await ask(client, "one two ".repeat(1500), { signal: stop.signal, onActivity })).stopReason).toBe("aborted");
  expect((await ask(client, "one two ".repeat(3000))).failure.code).toBe("model.overflow");
  const { reported } = await ask(client, "one two ".repeat(5), { maxTokens: 4 });
  expect([reported.cacheRead > 0, reported.output > 0]).toEqual([true, true]);
});

test("an installation without the runtime downloads it, and runs the model with it", options, async () => {
  const registry = await runtimeRegistry();
  onTestFinished(registry.close);
  const disk = scratch({ "app/package.json": '{"type":"module"}' });
  fs.cpSync(path.join(installDir, "dist"), disk.at("app/dist"), { recursive: true });
  const client = await open({ home: disk.at("home"), app: disk.at("app"), env: { npm_config_registry: registry.url } });
  const messages = [{ role: "user", content: "Say hello.", timestamp: 0 }];
  const reply = await client.stream(normalizeContext({ messages }), { maxTokens: 8 }).result();
  expect(reply.content).toMatchObject([{ text: expect.stringMatching(/\w/) }]);
  expect(fs.readdirSync(disk.at("home/runtime"))).toEqual([`3.21.1-${process.platform}-${process.arch}`]);
});

test.runIf(process.platform === "linux")("the model's process does not outlive a killed CLI", options, async () => {
  const [disk, home] = [scratch(), scratch()];
  const cli = spawn(
    process.execPath,
    [path.join(installDir, "dist/cli.js"), "run", "--cwd", disk.dir, "--model", `local/${modelFile}`, "Hello"],
    { env: { ...process.env, DRYDOCK_HOME: home.dir, DRYDOCK_LOCAL_CONTEXT: "4096" }, stdio: "ignore" },
  );
  onTestFinished(() => void cli.kill("SIGKILL"));
  const proc = (file) => (fs.existsSync(`/proc/${file}`) ? fs.readFileSync(`/proc/${file}`, "utf8") : "");
  const holdsModel = (pid) => proc(`${pid}/maps`).includes(path.basename(modelFile));
  const child = () => proc(`${cli.pid}/task/${cli.pid}/children`).trim().split(" ").find(holdsModel);
  await expect.poll(child, { timeout: 120_000 }).toBeDefined();
  const pid = child();
  cli.kill("SIGKILL");
  await expect.poll(() => holdsModel(pid)).toBe(false);
});
