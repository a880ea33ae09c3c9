import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { findOnHub } from "../../../../src/models/local/hub.ts";
import { modelHub, runtimeRegistry } from "../../../support/model-hub.ts";
import { ask } from "../mock-server.ts";
import { localSetup } from "./scripted-runtime.ts";

const weights = Buffer.concat([Buffer.from("GGUF"), randomBytes(299_996)]);
const REF = "local/acme/tiny-GGUF:Q4_K_M";
const FILE = "home/models/acme+tiny-gguf+q4_k_m/tiny-Q4_K_M.gguf";

async function hubSetup({ files = { "tiny-Q4_K_M.gguf": weights }, env = {}, ...options } = {}) {
  const hub = await modelHub(files);
  onTestFinished(hub.close);
  const setup = localSetup({ ...options, env: { ...env, HF_ENDPOINT: hub.url } });
  const send = async (more = {}, ref = REF) => ask(await setup.catalogue.open(ref), "say Hello", more);
  return { ...setup, hub, send };
}

test("asks, downloads with progress, answers the waiting prompt, and then works offline", async () => {
  const { hub, send, questions, disk } = await hubSetup();
  const activity = [];
  expect((await send({ onActivity: (text) => activity.push(text) })).content).toMatchObject([{ text: "Hello" }]);
  expect(questions).toEqual([
    `Download tiny-Q4_K_M.gguf (300 kB, from ${new URL(hub.url).host}) to ${disk.at("home")}?`,
  ]);
  expect(activity).toContainEqual(expect.stringMatching(/^Downloading tiny-Q4_K_M.gguf: \d+ kB of 300 kB \(\d+%\)$/));
  expect(disk.bytes(FILE).equals(weights)).toBe(true);

  hub.close();
  const later = localSetup({ disk, env: { HF_ENDPOINT: hub.url } });
  expect((await ask(await later.catalogue.open(REF), "say Again")).content).toMatchObject([{ text: "Again" }]);
  expect(later.questions).toEqual([]);
  expect((await later.source.list()).map(({ ref }) => ref)).toEqual([
    expect.stringMatching(/^local\/unsloth\/Qwen3/),
    REF,
  ]);
});

test("downloads nothing when the user says no", async () => {
  const { hub, send, disk } = await hubSetup({ confirm: async () => false });
  expect((await send()).failure).toMatchObject({ code: "model.not_downloaded", retryable: false, userRetryable: true });
  expect([hub.downloads, disk.has("home")]).toEqual([[], false]);
});

test("resumes a broken connection from the byte where it stopped", async () => {
  const { hub, send, disk } = await hubSetup();
  const cutAt = (size) => async (response, bytes) => {
    response.write(bytes.subarray(0, size - (weights.length - bytes.length)));
    await expect.poll(() => disk.bytes(`${FILE}.part`).length, { timeout: 30_000 }).toBe(size);
    response.destroy();
  };
  hub.faults.push(cutAt(1000), cutAt(1500));
  expect((await send()).stopReason).toBe("stop");
  expect(hub.downloads.map(({ range }) => range)).toEqual([undefined, "bytes=1000-", "bytes=1500-"]);
  expect(disk.bytes(FILE).equals(weights)).toBe(true);
});

test("Stop keeps the part that has arrived, and the next request resumes without asking again", async () => {
  const { hub, send, questions } = await hubSetup();
  hub.faults.push((response, bytes) => response.write(bytes.subarray(0, 1000)));
  const stop = new AbortController();
  const onActivity = (text) => text.startsWith("Downloading") && stop.abort();
  expect((await send({ signal: stop.signal, onActivity })).stopReason).toBe("aborted");
  expect((await send()).stopReason).toBe("stop");
  expect([hub.downloads.at(-1).range, questions.length]).toEqual(["bytes=1000-", 1]);
});

test("a question left open after Stop does not hold up the next request", async () => {
  const stop = new AbortController();
  const answers = [() => new Promise(() => stop.abort()), async () => true];
  const { send } = await hubSetup({ confirm: () => answers.shift()() });
  expect((await send({ signal: stop.signal })).stopReason).toBe("aborted");
  expect((await send()).stopReason).toBe("stop");
});

test("starts again where the server ignores ranges", async () => {
  const { hub, send, disk } = await hubSetup();
  disk.write(`${FILE}.part`, weights.subarray(0, 1000));
  hub.faults.push((response) => response.writeHead(200).end(weights));
  expect((await send()).stopReason).toBe("stop");
  expect(disk.bytes(FILE).equals(weights)).toBe(true);
});

test.each([
  ["altered", randomBytes(weights.length)],
  ["too long", Buffer.concat([weights, weights])],
])("deletes a download that is %s, and never loads it", async (_, bytes) => {
  const { hub, send, disk } = await hubSetup();
  hub.faults.push((response) => response.end(bytes));
  expect((await send()).failure.code).toBe("model.download_corrupt");
  expect([disk.has(FILE), disk.has(`${FILE}.part`), disk.has("pids")]).toEqual([false, false, false]);
  expect((await send()).stopReason).toBe("stop");
});

test.each([
  [503, { code: "model.unreachable", retryable: true }],
  [403, { code: "model.download_refused", retryable: false }],
])("explains HTTP %i from the file's server", async (status, failure) => {
  const { hub, send } = await hubSetup();
  hub.faults.push((response) => response.writeHead(status).end());
  expect((await send()).failure).toMatchObject({ ...failure, message: expect.stringContaining(`HTTP ${status}`) });
});

test("two windows download a model once", async () => {
  const { hub, send, disk } = await hubSetup();
  const other = localSetup({ disk, env: { HF_ENDPOINT: hub.url } });
  const replies = await Promise.all([send(), ask(await other.catalogue.open(REF), "say Hello")]);
  expect([replies.map(({ stopReason }) => stopReason), hub.downloads.length]).toEqual([["stop", "stop"], 1]);
});

test("sends HF_TOKEN to the hub, and not to where it redirects", async () => {
  const { hub, send } = await hubSetup({ env: { HF_TOKEN: "hf_secret_token" } });
  await send();
  expect(hub.requests.map(({ headers }) => headers.authorization)).toEqual(Array(2).fill("Bearer hf_secret_token"));
  expect(hub.downloads[0].authorization).toBeUndefined();
});

test("says what is wrong with a name, a gated model or the network", async () => {
  const { hub, send } = await hubSetup();
  const message = async (ref) => (await send({}, ref)).failure.message;
  expect(await message("local/acme/other")).toMatch(/has no model acme\/other .* Check the name/);
  expect(await message("local/acme/tiny-GGUF:Q2_K")).toMatch(/has no Q2_K file.*one of: tiny-Q4_K_M.gguf/);
  hub.tree[0].lfs.oid = "*".repeat(64);
  expect(await message(REF)).toMatch(/gated.*HF_TOKEN/);
  hub.close();
  expect(await message(REF)).toMatch(/not downloaded yet.*cannot be reached/);
});

test.each([
  [undefined, ["m-Q4_K_M.gguf"]],
  ["q8_0", ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]],
  ["F16", ["m-F16.gguf"]],
  ["m-UD-Q4_K_M.gguf", ["m-UD-Q4_K_M.gguf"]],
])("finds the files of the variant %s", async (variant, expected) => {
  const names = [
    "m-UD-Q4_K_M",
    "m-Q4_K_M",
    "big/m-Q8_0-00002-of-00002",
    "big/m-Q8_0-00001-of-00002",
    "m-BF16",
    "m-F16",
    "mmproj-F16",
  ];
  const hub = await modelHub(Object.fromEntries(names.map((name) => [`${name}.gguf`, Buffer.from(name)])));
  onTestFinished(hub.close);
  const files = await findOnHub({ kind: "hub", repo: "acme/tiny-GGUF", variant }, { HF_ENDPOINT: hub.url });
  expect(files.map(({ name }) => name)).toEqual(expected);
});

test("asks once for a missing runtime and the model, and refuses a runtime that is not the pinned one", async () => {
  const registry = await runtimeRegistry(({ bytes }) => Buffer.alloc(bytes));
  onTestFinished(registry.close);
  const { send, questions, disk } = await hubSetup({ runtime: false, env: { npm_config_registry: registry.url } });
  expect((await send()).failure.code).toBe("model.download_corrupt");
  expect(questions).toEqual([expect.stringMatching(/^Download the llama.cpp runtime \(\d+ MB, .*\) and tiny-Q4_K_M/)]);
  expect(fs.readdirSync(disk.at("home/runtime"))).toEqual([expect.stringMatching(/\.download$/)]);
});
