import fc from "fast-check";
import { expect, test } from "vitest";
import { changedPart } from "../../../../src/workspace/text/changed-part.ts";
import { countChanges, diffHunks } from "../../../../src/workspace/text/hunks.ts";

const line = fc.constantFrom("a\n", "b\n", "é\r\n", "c\r", "\n", "\ufeffd\n", "no ending");
const runs = fc.array(fc.tuple(line, fc.constantFrom(1, 1, 2, 70)), { minLength: 3, maxLength: 12 });
const splice = fc.tuple(fc.nat(), fc.nat(3), fc.array(line, { maxLength: 3 }));

test("comparing only the changed part gives the counts, hunks and ids of comparing the whole file", async () => {
  let narrowed = 0;
  const property = fc.asyncProperty(runs, fc.array(splice, { maxLength: 3 }), async (runs, splices) => {
    const lines = runs.flatMap(([text, times]) => Array(times).fill(text));
    const before = Buffer.from(lines.join(""));
    for (const [at, removed, added] of splices) lines.splice(at % (lines.length + 1), removed, ...added);
    const after = Buffer.from(lines.join(""));
    const part = changedPart(before, after);
    if (!part) return;
    expect(countChanges(part.before, part.after)).toEqual(countChanges(before, after));
    const hunks = part.place(await diffHunks(part.before, part.after));
    if (hunks) expect(hunks).toEqual(await diffHunks(before, after));
    if (hunks?.length && part.before.length < before.length) narrowed++;
  });
  await fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(narrowed).toBeGreaterThan(100);
});
