import { expect, test } from "vitest";
import { readPdf } from "../../../../src/tools/media/read-pdf.ts";
import { callResults, engineWith } from "../../../support/engine.ts";
import { pdfOf, SCAN } from "../../../support/media.ts";
import { calls, read } from "../../../support/scripted-model.ts";

const three = ["First page\nits second line", "Second (page)", "Third page"];
const readPart = (bytes, request = {}, limit = 1000) => readPdf(bytes, request, limit, new AbortController().signal);

test("read_file gives a PDF's text by page, whether it is ASCII, binary or oddly named", async () => {
  const files = {
    "plain.pdf": pdfOf(three),
    "packed.PDF": pdfOf(three, { compressed: true }),
    download: pdfOf(three),
    "pointer.pdf": "Not a PDF at all.\n",
  };
  const script = [calls(...Object.keys(files).map((file) => read(file)), read("plain.pdf", { pages: 2 }))];
  const { run, chat } = await engineWith({ files, script });
  await run();
  const whole =
    "[Page 1]\nFirst page\nits second line\n[Page 2]\nSecond (page)\n[Page 3]\nThird page\n[Pages 1-3 of 3. End of file.]";
  const second = '[Page 2]\nSecond (page)\n[Pages 2-2 of 3. Read on with pages "3-3".]';
  const texts = callResults(chat).map(({ text }) => text);
  expect(texts.sort()).toEqual([whole, whole, whole, second, "Not a PDF at all.\n"].sort());
});

test("following the last line reads everything once, even a page longer than a result", async () => {
  const pages = ["short", Array.from({ length: 30 }, (_, n) => `line-${n}`).join("\n"), "the end"];
  let [text, request] = ["", {}];
  for (let more = true; more; ) {
    const [, body, footer] = /^(.*)\n(\[Pages .*)$/s.exec(await readPart(pdfOf(pages), request, 150));
    const [, range, startChar = 0] = /pages "(.+)"(?: and start_char (\d+))?/.exec(footer) ?? [];
    [text, request, more] = [text + body, { pages: range, startChar: Number(startChar) }, range !== undefined];
  }
  expect(text.replace(/\[Page \d\]|\n/g, "")).toBe(pages.join("").replaceAll("\n", ""));
});

test("takes lines too, and marks a scanned page among others", async () => {
  const text = await readPart(pdfOf(["One", SCAN, "Three"]), { startLine: 3, lineCount: 2 });
  expect(text).toBe('[Page 2]\n[No text: blank, a picture or a scan.]\n[Pages 2-2 of 3. Read on with pages "3-3".]');
});

test.each([
  ["a scan", pdfOf([SCAN, SCAN]), {}, "pdf.scanned"],
  ["an encrypted file", pdfOf(three, { locked: true }), {}, "pdf.encrypted"],
  ["a file that was cut short", pdfOf(three).subarray(0, 120), {}, "pdf.damaged"],
  ["a page past the end", pdfOf(three), { pages: "4" }, "range.past_end"],
  ["a backward range", pdfOf(three), { pages: "3-1" }, "range.invalid"],
])("says what is wrong with %s", async (_, bytes, request, code) => {
  await expect(readPart(bytes, request)).rejects.toMatchObject({ code });
});

test("refuses a PDF over the limit without suggesting ranges", async () => {
  const files = { "big.pdf": Buffer.concat([pdfOf(three), Buffer.alloc(21 * 2 ** 20)]) };
  const { run, chat } = await engineWith({ files, script: [calls(read("big.pdf"))] });
  await run();
  expect(callResults(chat)).toMatchObject([{ code: "file.too_large", text: expect.stringContaining("up to 20 MB") }]);
});
