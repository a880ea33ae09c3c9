import fs from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { BlobStore } from "../../../src/storage/blobs.ts";
import { scratch } from "../../support/scratch.ts";

async function storeWithDisk(sync) {
  const spy = vi.spyOn(fs, "fsync").mockImplementation((_, done) => sync().then(() => done(null), done));
  onTestFinished(() => spy.mockRestore());
  return new BlobStore(scratch().at("blobs"));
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

test.each([3, 300_000])("storing %i bytes again repairs a damaged copy of the same size", async (size) => {
  const home = scratch();
  const bytes = Buffer.alloc(size, "a");
  const blobs = new BlobStore(home.dir);
  const hash = await blobs.put(bytes);
  fs.writeFileSync(home.at(hash), Buffer.concat([bytes.subarray(1), Buffer.from("b")]));
  await expect(blobs.get(hash)).rejects.toMatchObject({ code: "storage.damaged" });
  expect(bytes.equals(await blobs.get(await blobs.put(bytes)))).toBe(true);
});
