import fc from "fast-check";
import { expect, test } from "vitest";
import { parseBlocks } from "../../../webview/markdown/blocks.ts";
import { placeOf, splitPlaces, targetOf } from "../../../webview/markdown/links.ts";

const shape = ({ blocks }) =>
  blocks.map(({ tokens }) => tokens.map(({ type, content, hidden }) => [type, content, hidden]));

test("a reply parsed as it streams ends up as it would if parsed whole", () => {
  const pieces = [
    "text",
    "# Title",
    "- item",
    "  more",
    "1. one",
    "```js",
    "```",
    "> quote",
    "| a | b |",
    "|---|---|",
    "---",
    "",
    "",
    "    code",
  ];
  fc.assert(
    fc.property(
      fc.array(fc.constantFrom(...pieces), { maxLength: 25 }),
      fc.integer({ min: 1, max: 9 }),
      (lines, step) => {
        const text = lines.join("\n");
        let parsed;
        for (let end = 0; end < text.length + step; end += step) parsed = parseBlocks(text.slice(0, end), parsed);
        expect(shape(parsed)).toEqual(shape(parseBlocks(text)));
      },
    ),
    { seed: 1, numRuns: 400 },
  );
});

test("blocks that are complete are not parsed again", () => {
  const first = parseBlocks("one\n\ntwo\n\nthree\n\nfo");
  expect(parseBlocks(`${first.text}ur`, first).blocks[1]).toBe(first.blocks[1]);
});

test("HTML in a reply is text", () => {
  const [{ tokens }] = parseBlocks("<script>alert(1)</script>").blocks;
  expect(tokens[1].children).toMatchObject([{ type: "text", content: "<script>alert(1)</script>" }]);
});

test.each([
  ["src/a.ts:12", { path: "src/a.ts", line: 12 }],
  ["src/a.ts:12:5", { path: "src/a.ts", line: 12 }],
  ["a.ts#L3-L9", { path: "a.ts", line: 3 }],
  ["C:\\work\\größe.cs:4", { path: "C:\\work\\größe.cs", line: 4 }],
  ["main.py", { path: "main.py" }],
  ["console.log", undefined],
  ["example.com/a.html", undefined],
  ["\\\\server\\share\\a.txt", undefined],
  ["1.5", undefined],
])("%s as code names %o", (text, place) => {
  expect(placeOf(text)).toEqual(place);
});

test("prose is cut around its paths and loses nothing", () => {
  const text = "Node.js and/or (src/a.ts:3), then lib/b.py. See http://x.test/c.js";
  const parts = splitPlaces(text);
  expect(parts.flatMap((part) => part.place ?? [])).toEqual([{ path: "src/a.ts", line: 3 }, { path: "lib/b.py" }]);
  expect(parts.map((part) => part.text ?? part).join("")).toBe(text);
});

test("a link opens a web page or a file, and nothing else", () => {
  expect(targetOf("https://example.test/a")).toEqual({ url: "https://example.test/a" });
  expect(targetOf("docs/my%20notes.md#L4")).toEqual({ place: { path: "docs/my notes.md", line: 4 } });
  for (const href of [
    "command:drydock.stop",
    "command%3Adrydock.stop",
    "vscode://a/b",
    "javascript:x",
    "//host/a",
    "#top",
    "%",
  ]) {
    expect(targetOf(href), href).toBeUndefined();
  }
});
