import fc from "fast-check";
import { expect, test } from "vitest";
import { diffItems } from "../../../../src/workspace/text/diff.ts";
import { countChanges, diffHunks, formatHunks, withoutHunks } from "../../../../src/workspace/text/hunks.ts";

const raw = (text) => Buffer.from(text, "latin1");
const idsOf = async (before, after) => (await diffHunks(raw(before), raw(after))).map((hunk) => hunk.id);
const without = (before, after, ids) => Buffer.from(withoutHunks(raw(before), raw(after), ids)).toString("latin1");

function replay(before, after) {
  const parts = [];
  let position = 0;
  for (const change of diffItems(before, after)) {
    parts.push(before.slice(position, change.oldStart), after.slice(change.newStart, change.newEnd));
    position = change.oldEnd;
  }
  return [...parts, before.slice(position)].flat();
}

test("hunks are shown decoded, as a unified diff", async () => {
  const hunks = await diffHunks(raw("caf\xe9\r\nb\r\n"), raw("caf\xe9\r\nB\r\nc\r\n"));
  expect(formatHunks(hunks)).toBe("@@ -1,2 +1,3 @@\n café\n-b\n+B\n+c");
});

test("a long diff is cut, with a count of the rest", async () => {
  const text = formatHunks(await diffHunks(null, raw("a line\n".repeat(5000))));
  expect([text.length < 6100, text]).toEqual([true, expect.stringMatching(/\[\d+ more lines of diff\]$/)]);
});

test("changes are counted for new, deleted and binary files", () => {
  expect(countChanges(null, raw("a\nb"))).toEqual({ added: 2, removed: 0 });
  expect(countChanges(raw("a\n"), null)).toEqual({ added: 0, removed: 1 });
  expect(countChanges(raw("\0\0"), raw("a"))).toEqual({ added: 0, removed: 0, binary: true });
});

test.each([
  ["a new file with a BOM", null, "\xef\xbb\xbfa\n", [["+a"]]],
  [
    "a BOM added to a file",
    "a\nb\nc\nd\ne\n",
    "\xef\xbb\xbfa\nb\nc\nd\ne\n",
    [["-a", "-b", "-c", "-d", "-e", "+a", "+b", "+c", "+d", "+e"]],
  ],
])("%s is one hunk", async (_, before, after, lines) => {
  expect((await diffHunks(before && raw(before), raw(after))).map((hunk) => hunk.lines)).toEqual(lines);
});

test("an id survives lines added above it and converted endings", async () => {
  expect(await idsOf("top\r\na\r\nb\r\n", "top\r\na\r\nB\r\n")).toEqual(await idsOf("a\nb\n", "a\nB\n"));
});

test("an id that is gone is refused", () => {
  expect(() => without("a\n", "b\n", ["0123"])).toThrow(/no longer in the file/);
});

test("identical changes in identical places are rejected one after the other", async () => {
  const file = (...values) => values.map((value) => `{\n${value}\n}\n`).join("");
  const [before, after] = [file("x", "x", "x"), file("y", "y", "y")];
  const ids = await idsOf(before, after);
  const once = without(before, after, [ids[0]]);
  expect([once, without(before, once, [ids[1]])]).toEqual([file("x", "y", "y"), file("x", "x", "y")]);
});

test("ids are distinct, rejecting all gives the original, and rejecting one leaves the others", async () => {
  const file = fc
    .array(fc.constantFrom("a\n", "b\r\n", "\n", "\xe9\n", "c", "d\r"), { maxLength: 12 })
    .map((lines) => lines.join(""));
  const any = fc.asyncProperty(file, file, async (before, after) => {
    const ids = await idsOf(before, after);
    expect([new Set(ids).size, without(before, after, ids)]).toEqual([ids.length, before]);
  });
  await fc.assert(any, { seed: 3, numRuns: 500 });
  const others = fc.asyncProperty(fc.array(fc.boolean(), { maxLength: 20 }), async (changed) => {
    const [before, after] = [false, true].map((on) =>
      changed.map((is, i) => `${on && is ? "new" : "old"}${i}\n`).join(""),
    );
    const ids = await idsOf(before, after);
    expect(await idsOf(before, without(before, after, ids.slice(0, 1)))).toEqual(ids.slice(1));
  });
  await fc.assert(others, { seed: 3, numRuns: 200 });
});

test("a diff turns one list into the other, however alike or large they are", () => {
  const list = fc.array(fc.constantFrom("a", "b", "c"), { maxLength: 30 });
  fc.assert(
    fc.property(list, list, (before, after) => void expect(replay(before, after)).toEqual(after)),
    { seed: 3, numRuns: 1000 },
  );
  const numbers = (of) => Array.from({ length: 50_000 }, (_, index) => String(of(index)));
  for (const [before, after] of [
    [numbers((i) => i), numbers((i) => -i)],
    [numbers((i) => i), numbers((i) => 50_000 - i)],
    [numbers((i) => i % 2), numbers((i) => (i * i) % 3)],
  ]) {
    expect(replay(before, after).join() === after.join()).toBe(true);
  }
});

test("scattered changes in a large file stay separate", () => {
  const before = Array.from({ length: 50_000 }, (_, index) => `line ${index}`);
  expect(
    diffItems(
      before,
      before.map((line, index) => (index % 10 ? line : "new")),
    ),
  ).toHaveLength(5000);
});
