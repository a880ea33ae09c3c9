import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { merge } from "../../../../src/workspace/text/merge.ts";

const raw = (text) => Buffer.from(text, "latin1");
const wide = (text) => Buffer.from(`\ufeff${text}`, "utf16le").toString("latin1");

async function merged(base, ours, theirs) {
  const result = await merge(raw(base), raw(ours), raw(theirs));
  const text = Buffer.from(result.bytes ?? result.rebased).toString("latin1");
  return {
    kind: result.kind,
    text,
    dropped: result.dropped?.flatMap((hunk) => hunk.lines.filter((line) => line[0] !== " ")),
  };
}

test.each([
  ["edits on adjacent lines", "a\nb\nc\n", "A\nb\nc\n", "a\nB\nc\n", "A\nB\nc\n"],
  ["interleaved edits", "a\nb\nc\n", "A\nb\nC\n", "a\nB\nc\n", "A\nB\nC\n"],
  ["a line added after an edited one", "a\nb\n", "A\nb\n", "a\nn\nb\n", "A\nn\nb\n"],
  ["a line added before an edited one", "a\nb\n", "a\nB\n", "a\nn\nb\n", "a\nn\nB\n"],
  ["a deletion beside an edit", "a\nb\nc\n", "a\nc\n", "a\nb\nC\n", "a\nC\n"],
  ["an edit beside identical lines", "x\nx\nx\n", "A\nx\nx\n", "x\nB\nx\n", "A\nB\nx\n"],
  [
    "a function added after one whose end is edited",
    "f {\na\n}\n",
    "f {\nA\n}\n",
    "f {\na\n}\n\ng {\nb\n}\n",
    "f {\nA\n}\n\ng {\nb\n}\n",
  ],
  ["the same change on both sides", "a\nb\nc\n", "A\nB\nc\n", "A\nb\nc\nd\n", "A\nB\nc\nd\n"],
  ["a line added to a file without a final newline", "a\nb", "a\nB", "a\nb\nc", "a\nB\nc"],
  ["a final newline that the user added", "a\nb", "a\nB", "a\nb\n", "a\nB\n"],
  ["the user's change to CRLF", "a\nb\n", "a\nn\nB\n", "a\r\nb\r\n", "a\r\nn\r\nB\r\n"],
  ["mixed endings", "a\r\nb\nc\r\n", "A\r\nb\nc\r\n", "a\r\nb\nC\r\n", "A\r\nb\nC\r\n"],
  ["a BOM that the user added", "a\nb\n", "A\nb\n", "\xef\xbb\xbfa\nb\n", "\xef\xbb\xbfA\nb\n"],
  ["the user's change to UTF-8", "caf\xe9\nb\n", "caf\xe9\n\xe8\n", "caf\xc3\xa9\nb\n", "caf\xc3\xa9\n\xc3\xa8\n"],
  ["the user's change to UTF-16", "a\nb\n", "A\nb\n", wide("a\nB\n"), wide("A\nB\n")],
  ["a first accent on each side", "a\nb\n", "\xc3\xa9\nb\n", "a\ncaf\xe9\n", "\xe9\ncaf\xe9\n"],
  [
    "UTF-16 whose bytes look like line breaks",
    wide("上\n不\n"),
    wide("上a\n不\n"),
    wide("上\n不b\n"),
    wide("上a\n不b\n"),
  ],
  [
    "a stray byte that the user typed",
    "a\n\xc3\xa9\n",
    "\xc3\xa8\n\xc3\xa9\n",
    "a\n\xc3\xa9\n\xff\xfe\n",
    "\xc3\xa8\n\xc3\xa9\n\xff\xfe\n",
  ],
])("merges %s", async (_, base, ours, theirs, text) => {
  expect(await merged(base, ours, theirs)).toEqual({ kind: "clean", text });
});

test.each([
  ["one line changed in two ways", "a\nb\nc\n", "A\nb\nours\n", "a\nb\nmine\n", "A\nb\nmine\n", ["-c", "+ours"]],
  ["an edit of a line that the user deleted", "a\nb\n", "a\nB\n", "a\n", "a\n", ["-b", "+B"]],
  ["a deletion around the user's new line", "a\nb\nc\n", "c\n", "a\nn\nb\nc\n", "a\nn\nb\nc\n", ["-a", "-b"]],
  ["two additions at one place", "a\n", "a\nours\n", "a\nmine\n", "a\nmine\n", ["+ours"]],
  ["two versions of a new file", "", "ours\n", "mine\n", "mine\n", ["+ours"]],
  ["binary files", "\0\0a\nb\n", "\0\0A\nb\n", "\0\0a\nB\n", "\0\0a\nB\n", []],
])("keeps the user's side of %s", async (_, base, ours, theirs, text, dropped) => {
  expect(await merged(base, ours, theirs)).toEqual({ kind: "conflict", text, dropped });
});

describe("for any two sets of changes", () => {
  const seeded = { seed: 3, numRuns: 1500 };
  const step = fc.constantFrom("keep", "keep", "keep", "change", "delete", "add");
  const rows = fc.array(fc.record({ text: fc.constantFrom("", "}", "x", undefined), ours: step, theirs: step }), {
    maxLength: 10,
  });
  const version = (table, side?) =>
    table.flatMap((row, index) => {
      const [own, fresh] = [row.text ?? `base${index}`, `${side}${index}`];
      return { keep: [own], change: [fresh], delete: [], add: [own, fresh] }[row[side] ?? "keep"];
    });
  const file = (lines, ending = "\n") => lines.map((line) => line + ending).join("");
  const named = (text, prefix) => text.split(/\r?\n/).filter((line) => line.startsWith(prefix));

  test("no line of the user's is lost, none that they deleted returns, and ours land or are reported", async () => {
    const property = fc.asyncProperty(rows, fc.constantFrom("\n", "\r\n"), async (table, ending) => {
      const [ours, theirs] = [file(version(table, "ours")), file(version(table, "theirs"), ending)];
      const { text, dropped = [] } = await merged(file(version(table)), ours, theirs);
      expect(named(text, "theirs")).toEqual(named(theirs, "theirs"));
      expect(named(theirs, "base")).toEqual(expect.arrayContaining(named(text, "base")));
      expect(named(text, "base")).toEqual(
        expect.arrayContaining(named(theirs, "base").filter((line) => ours.includes(`${line}\n`))),
      );
      const reported = dropped.filter((line) => line.startsWith("+ours")).map((line) => line.slice(1));
      expect([...named(text, "ours"), ...reported].sort()).toEqual(named(ours, "ours").sort());
    });
    await fc.assert(property, seeded);
  });

  test("changes to different lines always merge, and the inverse merge takes ours back", async () => {
    const sides = fc.array(fc.constantFrom("ours", "theirs", "neither"), { maxLength: 12 });
    const property = fc.asyncProperty(sides, fc.constantFrom("\n", "\r\n", "\r"), async (owners, ending) => {
      const by = (...active) =>
        file(
          owners.map((owner, index) => (active.includes(owner) ? owner : "base") + index),
          ending,
        );
      expect(await merged(by(), by("ours"), by("theirs"))).toEqual({ kind: "clean", text: by("ours", "theirs") });
      expect(await merged(by("ours"), by(), by("ours", "theirs"))).toEqual({ kind: "clean", text: by("theirs") });
    });
    await fc.assert(property, { ...seeded, numRuns: 300 });
  });
});
