import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { BlobStore } from "../../../src/storage/blobs.ts";
import { Journal } from "../../../src/storage/journal.ts";
import { LogFile } from "../../../src/workspace/commit/log-file.ts";
import { scratch } from "../../support/scratch.ts";
import { workspaceWith } from "../../support/workspace.ts";

const seed = Number(process.env.DRYDOCK_TEST_SEED ?? 1);
const place = fc.noBias(fc.nat());
const bitFlip = fc.tuple(place, fc.nat(7)).map(([at, bit]) => (bytes) => {
  const copy = Buffer.from(bytes);
  copy[at % copy.length] ^= 1 << bit;
  return copy;
});
const splice = fc
  .tuple(
    place,
    fc.boolean(),
    fc.constantFrom("\0".repeat(40), "\n", "\0\0\0", '"', "}", "9", "null\n", '{"seq":1e9}\n'),
  )
  .map(([at, overwrites, added]) => (bytes) => {
    const start = at % bytes.length;
    return Buffer.concat([
      bytes.subarray(0, start),
      Buffer.from(added),
      bytes.subarray(start + (overwrites ? added.length : 0)),
    ]);
  });
const cut = place.map((at) => (bytes) => bytes.subarray(0, at % bytes.length));
const damage = fc.oneof(bitFlip, splice, cut);
const asReleased = (bytes) => Buffer.from(String(bytes).replace(/,"sum":"\w+"/g, ""));
/** Damage to the name of the checksum leaves a field that nothing reads. */
const withoutStrayFields = (read, original) =>
  Object.fromEntries(Object.keys(original ?? {}).map((key) => [key, read[key]]));

async function twoCommits() {
  const rig = await workspaceWith({ "a.txt": "one\n", "b.txt": "one\n" });
  for (const file of ["a.txt", "b.txt"]) {
    await rig.draft.edit(file, [{ oldText: "one", newText: "two" }]);
    await rig.commit(`Change ${file}`);
  }
  return { ...rig, log: path.join(rig.workspace.storageDir, "commits", "log.jsonl") };
}

test("a damaged journal yields only events that were written, and a notice in place of each other one", async () => {
  const folder = scratch();
  const open = () =>
    new Journal(folder.at("journal"), new BlobStore(folder.at("blobs")), { redact: String, onProblem() {} });
  const texts = ["one", "zwölf", "large ".repeat(20_000), 'a "quote"\n', "five", "six"];
  const written = texts.map((text, index) => ({ seq: index + 1, at: 5, type: "user.message", text }));
  const journal = open();
  for (const event of written) journal.append(event);
  await journal.release();
  const whole = folder.bytes("journal");
  const property = fc.asyncProperty(damage, async (harm) => {
    const bytes = harm(whole);
    folder.write("journal", bytes);
    const events = await open().readNew();
    expect(events.map(({ seq }) => seq)).toEqual(events.map((_, index) => index + 1));
    const kept = events.filter(({ type }) => type !== "notice");
    for (const event of kept) expect(withoutStrayFields(event, written[event.seq - 1])).toEqual(written[event.seq - 1]);
    if (bytes.length >= whole.length) expect(kept.length).toBeGreaterThanOrEqual(written.length - 2);
  });
  await fc.assert(property, { seed, numRuns: 500 });
});

test("a damaged commit log yields only records that were written, or is refused", async () => {
  const { log, workspace } = await twoCommits();
  await workspace.commits.undo();
  const [whole, written] = [fs.readFileSync(log), await new LogFile(log).load()];
  const property = fc.asyncProperty(damage, async (harm) => {
    fs.writeFileSync(log, harm(whole));
    const records = await new LogFile(log).load().catch((error) => {
      expect(error.code).toMatch(/^storage\./);
      return [];
    });
    for (const record of records) {
      const original = written.find(({ id }) => id === record.id);
      expect(withoutStrayFields(record, original)).toEqual(original);
    }
  });
  await fc.assert(property, { seed, numRuns: 500 });
});

test.each([
  ["this version", (bytes) => bytes],
  ["0.1.0, which has no checksums", asReleased],
])("with one wrong bit in a log of %s, undo takes back the latest commit or changes nothing", async (_, convert) => {
  const { log, reopen, disk } = await twoCommits();
  const whole = convert(fs.readFileSync(log));
  const property = fc.asyncProperty(bitFlip, async (harm) => {
    fs.writeFileSync(log, harm(whole));
    disk.write("b.txt", "two\n");
    const { workspace } = await reopen();
    const result = await workspace.commits.undo().catch((error) => ({ kind: error.code }));
    expect(result.kind).toMatch(/^(done|conflict|storage\.\w+)$/);
    const expected = [["a.txt", "b.txt"], "two\n", result.kind === "done" ? "one\n" : "two\n"];
    expect([fs.readdirSync(disk.dir), disk.read("a.txt"), disk.read("b.txt")]).toEqual(expected);
  });
  await fc.assert(property, { seed, numRuns: 150 });
});
