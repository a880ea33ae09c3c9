import fs from "node:fs/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { BlobStore } from "../../../src/storage/blobs.ts";
import { scratch } from "../../support/scratch.ts";

async function storeWithDisk(sync) {
  const handle = await fs.open(process.execPath);
  const spy = vi.spyOn(Object.getPrototypeOf(handle), "sync").mockImplementation(sync);
  onTestFinished(() => spy.mockRestore());
  await handle.close();
  return new BlobStore(scratch().at("blobs"), { syncInBackground: true });
}

test("a blob can be read before the disk has it, and flush waits for the disk", async () => {
  const disk = Promise.withResolvers();
  const blobs = await storeWithDisk(() => disk.promise);
  expect(String(await blobs.get(await blobs.put(Buffer.from("one"))))).toBe("one");
  const flushed = vi.fn();
  const flushing = blobs.flush().then(flushed);
  await blobs.put(Buffer.from("two"));
  expect(flushed).not.toHaveBeenCalled();
  disk.resolve();
  await flushing;
});

test("flush reports a sync that failed in the background, once", async () => {
  const blobs = await storeWithDisk(vi.fn().mockRejectedValueOnce(new Error("EIO")).mockResolvedValue());
  for (const text of ["one", "two"]) await blobs.put(Buffer.from(text));
  await expect(blobs.flush()).rejects.toThrow("EIO");
  await expect(blobs.flush()).resolves.toBeUndefined();
});
