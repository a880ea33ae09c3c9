import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { guarded } from "../../../src/tools/guard.ts";

const after = (ms, value) => new Promise((resolve) => setTimeout(resolve, ms, value));
const onAbort = (signal) => new Promise((resolve) => signal.addEventListener("abort", resolve));

async function outcome(call, stopAtMs) {
  const stop = new AbortController();
  if (stopAtMs !== undefined) setTimeout(() => stop.abort(), stopAtMs);
  const began = Date.now();
  const result = guarded({ stop: stop.signal }, call).then(
    ({ value, late }) => [value, late?.code, Date.now() - began],
    (error) => [undefined, error.code, Date.now() - began],
  );
  await vi.runAllTimersAsync();
  return result;
}

beforeEach(() => vi.useFakeTimers());
afterEach(() => vi.useRealTimers());

test("a tool that never returns is given up after 30 s and the grace", async () => {
  expect(await outcome(() => new Promise(() => {}))).toEqual([undefined, "tool.timeout", 30_250]);
});

test("what a tool returns within the grace is kept", async () => {
  const call = ({ signal }) => onAbort(signal).then(() => after(200, "so far"));
  expect(await outcome(call)).toEqual(["so far", "tool.timeout", 30_200]);
  expect(await outcome(call, 10)).toEqual(["so far", undefined, 210]);
});

test("waiting for the user is not timed", async () => {
  const call = ({ untimed }) => untimed(after(600_000)).then(() => after(29_000, "done"));
  expect(await outcome(call)).toEqual(["done", undefined, 629_000]);
});

test("Stop waits for shielded work", async () => {
  expect(await outcome(({ shield }) => shield(after(5000, "written")), 10)).toEqual(["written", undefined, 5000]);
});
