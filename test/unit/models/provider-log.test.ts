import { expect, test } from "vitest";
import { MAX_LOG_BYTES, ProviderLog } from "../../../src/models/provider-log.ts";
import { scratch } from "../../support/scratch.ts";
import { catalogueOf } from "./mock-server.ts";

const entries = (disk) =>
  disk
    .read("log.jsonl")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("writes markers and events in order, without keys from the environment or the key store", async () => {
  const disk = scratch();
  const catalogue = catalogueOf({
    env: { OPENAI_API_KEY: "sk-from-the-env" },
    secrets: { mine: 'stored"key\\123' },
    endpoints: [{ id: "mine", baseUrl: "http://unused.invalid/v1", contextWindow: 8000 }],
  });
  await catalogue.open("mine/m");
  const log = new ProviderLog(disk.at("log.jsonl"), (text) => catalogue.redact(text));
  log.mark("run 1");
  log.write("main", { echo: "sk-from-the-env" });
  log.write("child", { echo: 'a stored"key\\123' });
  await log.flush();
  expect(entries(disk)).toMatchObject([
    { marker: "run 1" },
    { agent: "main", data: { echo: "[key removed]" } },
    { agent: "child", data: { echo: "a [key removed]" } },
  ]);
});

test("stays under its cap by dropping the oldest whole lines", async () => {
  const disk = scratch();
  const log = new ProviderLog(disk.at("log.jsonl"), (text) => text);
  for (let n = 1; n <= 25; n++) {
    log.write("main", { n, text: "é".repeat(500_000) });
    await log.flush();
  }
  expect(disk.bytes("log.jsonl").length).toBeLessThanOrEqual(MAX_LOG_BYTES);
  const kept = entries(disk).map(({ data }) => data.n);
  expect(kept.length).toBeGreaterThan(9);
  expect(kept).toEqual(kept.map((_, index) => 26 - kept.length + index));
});

test("a log that cannot be written does not fail the run", async () => {
  const log = new ProviderLog(scratch({ file: "" }).at("file/log.jsonl"), (text) => text);
  log.mark("run 1");
  await expect(log.flush()).resolves.toBeUndefined();
});
