import fc from "fast-check";
import { expect, test } from "vitest";
import { windowOfBytes } from "../../../src/workspace/draft/text-window.ts";
import { workspaceWith } from "../../support/workspace.ts";

test("reads lines from 1 and characters from 0", async () => {
  const { draft } = await workspaceWith({ "a.txt": "alpha\r\nbravo\ncharlie\ndelta", "empty.txt": "" });
  const read = (range, limit = 100) => draft.readText("a.txt", range, limit);
  expect(await read({ startLine: 2, lineCount: 2 })).toMatchObject({
    text: "bravo\ncharlie\n",
    endLine: 3,
    totalLines: 4,
    startChar: 7,
    more: true,
    cutLine: false,
  });
  expect(await read({ startChar: 8, maxChars: 3 })).toMatchObject({
    text: "rav",
    startLine: 2,
    endChar: 11,
    cutLine: true,
  });
  expect(await read({ startLine: 4 })).toMatchObject({ text: "delta", more: false, cutLine: false });
  expect(await read({}, 15)).toMatchObject({ text: "alpha\r\nbravo\n", more: true });
  expect(await read({ startLine: 3 }, 4)).toMatchObject({ text: "char", cutLine: true });
  expect(await draft.readText("empty.txt", {}, 100)).toMatchObject({ text: "", totalLines: 0, more: false });
  await expect(read({ startLine: 5 })).rejects.toThrow("has 4 lines");
  await expect(read({ startChar: 99 })).rejects.toThrow("has 26 characters");
  for (const range of [{ startLine: 0 }, { lineCount: -1 }, { startChar: 0.5 }, { startLine: 1, startChar: 0 }]) {
    await expect(read(range)).rejects.toMatchObject({ code: "range.invalid" });
  }
});

test("reading on from where a window ends gives the whole text", async () => {
  const texts = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\n", "\r\n", "\r"), minLength: 1, maxLength: 40 });
  const property = fc.asyncProperty(texts, fc.integer({ min: 2, max: 12 }), async (text, limit) => {
    const read = async (range) => (await windowOfBytes(Buffer.from(text), undefined, range, limit)).window;
    let window = await read({});
    let joined = window.text;
    while (window.more) {
      window = await read(window.cutLine ? { startChar: window.endChar } : { startLine: window.endLine + 1 });
      expect(window.text.isWellFormed() && window.text.length <= limit).toBe(true);
      joined += window.text;
    }
    expect(joined).toBe(text);
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a drafted file that grows past the limit blocks the commit until it is read", async () => {
  const { draft, disk, commit } = await workspaceWith({ "a.log": "one\n" });
  await draft.edit("a.log", [{ oldText: "one", newText: "ONE" }]);
  disk.write("a.log", Buffer.alloc(21 * 2 ** 20, "one\n"));
  expect((await commit()).kind).toBe("conflict");
  expect(await draft.readText("a.log", {}, 4)).toMatchObject({
    text: "one\n",
    notice: expect.stringContaining("too large"),
  });
  expect(draft.changes).toEqual([]);
});

test("a file over 20 MB can be read in ranges and searched, but not edited", async () => {
  const filler = `${"é".repeat(511)}\r\n`.repeat(21 * 1024);
  const { draft } = await workspaceWith({ "big.log": `first\r\n${filler}needle\r\nlast` });
  const line = 21 * 1024 + 2;
  expect(await draft.readText("big.log", { startLine: line }, 100)).toMatchObject({
    text: "needle\r\nlast",
    more: false,
  });
  expect(await draft.readText("big.log", { lineCount: 1 }, 100)).toMatchObject({ text: "first\r\n", more: true });
  const found = await draft.search({ query: "needle", limit: 5, signal: new AbortController().signal });
  expect(found.lines).toEqual([{ path: "big.log", line, text: "needle", match: true }]);
  await expect(draft.edit("big.log", [{ oldText: "last", newText: "x" }])).rejects.toThrow("over the 20 MB limit");
  await expect(draft.writeText("new.log", filler)).rejects.toMatchObject({ code: "file.too_large" });
});
