import { fork } from "node:child_process";
import { once } from "node:events";
import { normalizeContext } from "@earendil-works/pi-ai/utils/transcript";
import { expect, test } from "vitest";
import { ask } from "../mock-server.ts";
import { localSetup } from "./scripted-runtime.ts";

function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("streams thinking, text and calls, with characters that span tokens", async () => {
  const call = (path) => `<tool_call>\n{"name": "read_file", "arguments": {"path": "${path}"}}\n</tool_call>`;
  const reply = await ask(await localSetup().openFile(), `say <think>Hm</think>\n\nÇa 🙂${call("é")}\n${call("b")}`);
  expect(reply).toMatchObject({
    stopReason: "toolUse",
    content: [{ thinking: "Hm" }, { text: "Ça 🙂" }, { arguments: { path: "é" } }, { rawArguments: '{"path": "b"}' }],
  });
});

test("ends a reply where the model begins to make up a call's result", async () => {
  const text = 'say <tool_call>{"name": "read_file", "arguments": {"path": "a"}}</tool_call>\nThe file says hello.';
  const reply = await ask(await localSetup().openFile(), text);
  expect([reply.stopReason, reply.content.map(({ type }) => type)]).toEqual(["toolUse", ["toolCall"]]);
});

test("a call cut off by the token limit ends the reply as too long", async () => {
  const text = 'say <tool_call>{"name": "read_file", "arguments": {"path": "a long path"}}';
  expect(await ask(await localSetup().openFile(), text, { maxTokens: 60 })).toMatchObject({
    stopReason: "length",
    content: [{ name: "read_file", arguments: {} }],
  });
});

test("reads only what is new in the next round, and costs nothing", async () => {
  const client = await localSetup().openFile();
  const messages = [{ role: "user", content: "say One", timestamp: 0 }];
  const send = () => client.stream(normalizeContext({ messages }), {}).result();
  const first = await send();
  messages.push(first, { role: "user", content: "say Two", timestamp: 0 });
  expect(first.reported).toMatchObject({ cacheRead: 0, output: 3, cost: 0 });
  expect((await send()).reported.cacheRead).toBe(first.reported.input + first.reported.output);
});

test("shows the real context size, the device and the measured speed", async () => {
  const { openFile, source } = localSetup();
  const client = await openFile();
  const activity = [];
  await ask(client, "say Hello", { onActivity: (text) => activity.push(text) });
  const facts = /Vulkan · 6,000-token context · first token in [\d.]+ s · [\d.]+ tokens\/s$/;
  expect([client.model.contextWindow, activity.at(-1)]).toEqual([6000, expect.stringMatching(facts)]);
  expect((await source.list()).at(-1)).toMatchObject({ contextWindow: 6000, detail: expect.stringMatching(facts) });
});

test("reports a prompt that does not fit as an overflow, and keeps the model loaded", async () => {
  const { openFile, pids } = localSetup({ env: { DRYDOCK_LOCAL_CONTEXT: "2048" } });
  const client = await openFile();
  expect((await ask(client, "x".repeat(2000))).failure).toMatchObject({ code: "model.overflow", retryable: false });
  expect([(await ask(client, "say Hi")).stopReason, pids().length]).toEqual(["stop", 1]);
});

test("Stop keeps the text so far, and the same process answers the request that was waiting", async () => {
  const { openFile, pids } = localSetup();
  const client = await openFile();
  const stop = new AbortController();
  const onProviderStreamEvent = ({ type }) => void (type === "text" && setImmediate(() => stop.abort()));
  const replies = await Promise.all([
    ask(client, "forever", { signal: stop.signal, onProviderStreamEvent }),
    ask(client, "say Next"),
  ]);
  expect(replies).toMatchObject([
    { stopReason: "aborted", content: [{ text: expect.stringMatching(/^x+$/) }] },
    { stopReason: "stop", content: [{ text: "Next" }] },
  ]);
  expect(pids()).toHaveLength(1);
});

test("a crash is retryable, and the retry starts a new process", async () => {
  const client = await localSetup().openFile();
  expect((await ask(client, "crash")).failure).toMatchObject({ code: "model.crashed", retryable: true });
  expect((await ask(client, "say Back")).content).toMatchObject([{ text: "Back" }]);
});

test("retries on the CPU after a crash while loading", async () => {
  const { openFile, disk, source } = localSetup();
  disk.write("gpu.gguf", "GGUF bad driver");
  const client = await openFile("gpu.gguf");
  expect((await ask(client, "say Hi")).failure.retryable).toBe(true);
  expect((await ask(client, "say Hi")).stopReason).toBe("stop");
  expect((await source.list()).at(-1).detail).toContain("CPU");
});

test("holds one model at a time, and none after it is disposed", async () => {
  const { openFile, disk, pids, catalogue } = localSetup();
  disk.write("other.gguf", "GGUF");
  for (const file of ["model.gguf", "other.gguf"]) await ask(await openFile(file), "say Hi");
  await expect.poll(() => pids().map(isAlive), { timeout: 30_000 }).toEqual([false, true]);
  catalogue.dispose();
  await expect.poll(() => pids().map(isAlive), { timeout: 30_000 }).toEqual([false, false]);
});

test("the process ends in mid-reply when its parent's channel closes", async () => {
  const { disk } = localSetup();
  const child = fork(disk.at("app/dist/llama.worker.js"), {
    execArgv: [],
    env: { SCRIPTED_LLAMA_PIDS: disk.at("pids") },
  });
  child.send({
    type: "turn",
    load: { runtimeDir: disk.at("app/runtime"), modelFile: disk.at("model.gguf"), maxContext: 6000 },
    turn: { history: [{ type: "user", text: "forever" }], tools: {}, maxTokens: 5000 },
  });
  await new Promise((writing) => child.on("message", ({ type }) => type === "text" && writing()));
  child.disconnect();
  await once(child, "exit");
  expect(isAlive(child.pid)).toBe(false);
});

test("names what is wrong with a file, a name or a setting", async () => {
  const { openFile, disk, catalogue } = localSetup();
  disk.write("page.gguf", "<html>");
  disk.write("broken.gguf", "GGUF broken");
  await expect(openFile("missing.gguf")).rejects.toThrow(/missing.gguf cannot be read/);
  await expect(openFile("app")).rejects.toThrow(/app cannot be read/);
  await expect(openFile("page.gguf")).rejects.toThrow(/is not a GGUF model/);
  for (const id of ["model.gguf", "models/a.gguf", "../a", "a/b/c"]) {
    await expect(catalogue.open(`local/${id}`)).rejects.toThrow(/neither a Hugging Face name nor a full path/);
  }
  await expect(localSetup({ env: { DRYDOCK_LOCAL_CONTEXT: "big" } }).openFile()).rejects.toThrow(/number of tokens/);
  const { failure } = await ask(await openFile("broken.gguf"));
  expect(failure).toMatchObject({ code: "model.load_failed", retryable: false });
});

test("knows a small model's window from its header, before it is loaded", async () => {
  const { openFile, disk } = localSetup();
  disk.write("small.gguf", Buffer.from("GGUF llama.context_length\x04\0\0\0\0\x08\0\0", "latin1"));
  expect((await openFile("small.gguf")).model.contextWindow).toBe(2048);
});
