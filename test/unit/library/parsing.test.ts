import fc from "fast-check";
import iconv from "iconv-lite";
import { expect, test } from "vitest";
import { parseMarkdown } from "../../../src/library/front-matter.ts";
import { FileFault } from "../../../src/library/problems.ts";
import { decodeUserText, parseUserJson } from "../../../src/library/user-files.ts";

const pieces = (...items) => fc.array(fc.constantFrom(...items), { maxLength: 5 }).map((parts) => parts.join(""));
const values = pieces(
  "a",
  "Use",
  "é",
  "語",
  " ",
  " ",
  ":",
  "#",
  "'",
  '"',
  ",",
  "[",
  "}",
  "*",
  "-",
  "1",
  "\t",
  "\u00a0",
  "ull",
  "\\",
);

test("any front matter either parses or fails on one of its lines", async () => {
  const line = fc.tuple(pieces(" ", "- ", "write:", "description: "), values).map((parts) => parts.join(""));
  await fc.assert(
    fc.asyncProperty(fc.array(line, { maxLength: 4 }), async (lines) => {
      const result = await parseMarkdown(["---", ...lines, "---", "Body"].join("\n")).catch((error) => error);
      if (result instanceof FileFault) expect(result.line).toBeLessThanOrEqual(lines.length + 1);
      else expect(result.body).toMatch(/Body$/);
    }),
    { seed: 1, numRuns: 500 },
  );
});

test("a legacy encoding keeps its letters", async () => {
  const text = "Écrivez les réponses en français, à la manière de l'équipe, et vérifiez les déclarations.\n";
  expect(await decodeUserText(iconv.encode(text, "windows-1252"))).toBe(text);
});

test("JSON may have a BOM, comments and trailing commas, and its values have lines", () => {
  const json = parseUserJson('\uFEFF// top\r\n{\r\n "a": { /* x */ "b": ["http://x",], },\r\n}');
  expect(json.value).toEqual({ a: { b: ["http://x"] } });
  expect([json.lineOf(["a", "b"]), json.lineOf(["absent"])]).toEqual([3, 2]);
});

test("broken JSON gives its line and cause", () => {
  expect(parseUserJson('{\n"a": 1\n"b": 2}')).toEqual({
    kind: "broken",
    line: 3,
    message: 'Invalid JSON: comma expected at "b".',
  });
});
