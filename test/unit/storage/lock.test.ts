import fs from "node:fs";
import { expect, test } from "vitest";
import { lock, tryLock } from "../../../src/storage/lock.ts";
import { scratch } from "../../support/scratch.ts";

test("has one holder at a time, and leaves nothing behind", async () => {
  const { at, dir } = scratch();
  const attempts = await Promise.all([1, 2, 3, 4].map(() => tryLock(at("lock"))));
  const holders = attempts.filter(Boolean);
  expect(holders).toHaveLength(1);
  const waiting = lock(at("lock"));
  await holders[0].release();
  await (await waiting).release();
  expect(fs.readdirSync(dir)).toEqual([]);
});

test("a wait can be given up", async () => {
  const { at } = scratch();
  const held = await lock(at("lock"));
  await expect(lock(at("lock"), AbortSignal.timeout(30))).rejects.toThrow();
  await held.release();
});

test("a holder on another machine keeps it until it falls silent", async () => {
  const owner = "lock/1234-0-elsewhere-abcdef";
  const { at } = scratch({ [owner]: "" });
  expect(await tryLock(at("lock"))).toBeUndefined();
  fs.utimesSync(at(owner), new Date(0), new Date(0));
  const held = await tryLock(at("lock"));
  expect(held).toBeDefined();
  await held.release();
});
