import fs from "node:fs";
import path from "node:path";
import { PhotonImage } from "@silvia-odwyer/photon-node";
import { expect, test } from "vitest";
import { citedPages } from "../../../src/features/specialists/cited-pages.ts";
import { cast, delegate } from "../../support/cast.ts";
import { callResults, engineWith } from "../../support/engine.ts";
import { pdfOf, SCAN } from "../../support/media.ts";
import { calls, promptText, read } from "../../support/scripted-model.ts";

const files = {
  "docs/pump.pdf": pdfOf(["Pump manual", "The maximum pres-\nsure is 8 bar (a+b).", SCAN], { compressed: true }),
  "docs/other one.pdf": pdfOf(["Only page"]),
  "scan.pdf": pdfOf([SCAN]),
  "locked.pdf": pdfOf(["Secret"], { locked: true }),
  "a.txt": "text\n",
};
const reader = { profile: "pdf-reader" };
const search = (file, query) => ["pdf_search", { path: file, query }];
const look = (file, page) => ["pdf_page", { path: file, page }];

test("searches, reads and looks at a real PDF, and its citations are checked", { timeout: 60_000 }, async () => {
  const script = [
    calls(search("docs/pump.pdf", "Maximum pressure"), read("docs/pump.pdf", { pages: "2" }), look("docs/pump.pdf", 2)),
    { text: "8 bar (pump.pdf pp. 2, 7), and (`docs/other one.pdf` p. 2)." },
    { text: "8 bar (docs/pump.pdf p. 2)." },
  ];
  const { run, chat, model } = await engineWith({ files, script });
  expect((await run("What pressure?", reader)).status).toBe("completed");
  const [found, text, image] = callResults(chat);
  expect(found.text).toMatch(
    /^1 match\(es\), on page\(s\) 2 of 3\.\n\[Page 2\] The maximum.*\nPage\(s\) 3 have no text/,
  );
  expect(text.text).toContain("8 bar");
  expect(JSON.stringify(model.requests[1].messages)).toContain("data:image/png;base64,");
  expect(promptText(model.requests[2])).toMatch(
    /pump.pdf: It has pages 1 to 3, and no page 7\..*\n.*other one.pdf: .* no page 2\./,
  );

  const png = PhotonImage.new_from_byteslice(fs.readFileSync(path.join(chat.dir, image.images[0].path.slice(1))));
  const pixels = png.get_raw_pixels();
  const inkIn = (part) => part.filter((value) => value < 128).length;
  expect(png.get_height()).toBe(1280);
  expect(inkIn(pixels.subarray(0, pixels.length / 8))).toBeGreaterThan(100);
  expect(inkIn(pixels.subarray(pixels.length / 8))).toBe(0);
});

test("a scanned, encrypted or wrong file gets a clear message, which needs no citation", {
  timeout: 60_000,
}, async () => {
  const bad = [
    search("scan.pdf", "x"),
    search("locked.pdf", "x"),
    look("locked.pdf", 1),
    look("scan.pdf", 2),
    search("a.txt", "x"),
    search("scan.pdf", " "),
  ];
  const { run, chat } = await engineWith({ files, script: [calls(...bad), { text: "It is encrypted." }] });
  expect((await run("Read it", reader)).status).toBe("completed");
  expect(callResults(chat).map(({ code }) => code)).toEqual([
    "pdf.scanned",
    "pdf.encrypted",
    "pdf.encrypted",
    "range.past_end",
    "pdf.not_pdf",
    "arguments.invalid",
  ]);
});

test("delegated, an answer without a page goes back", { timeout: 60_000 }, async () => {
  const script = cast({
    parent: [calls(delegate("PUMP limits?", undefined, reader))],
    PUMP: [
      calls(search("docs/pump.pdf", "(a+b)"), ["submit", { summary: "8 bar." }]),
      calls(["submit", { summary: "8 bar, on page 2." }]),
    ],
  });
  const { run, chat } = await engineWith({ files, script });
  await run();
  expect(promptText(script.seen.PUMP[1])).toMatch(/1 match[\s\S]*cites no page/);
  expect(callResults(chat)[0].text).toContain("accepted (cited-pages passed)");
});

test("holds each page against the PDF that it is said to be of", { timeout: 60_000 }, async () => {
  const { chat } = await engineWith({ files: { ...files, "big-pump.pdf": pdfOf(["Only page"]) } });
  const wrong = async (summary, opened = ["docs/pump.pdf", "big-pump.pdf"]) => {
    const submission = {
      summary,
      calls: opened.map((file) => ({ name: "read_file", args: { path: file }, result: {} })),
    };
    const problems = await citedPages({ draft: chat.draft, signal: new AbortController().signal, submission });
    return problems.map((problem) => problem.path || problem.code);
  };
  const cases = [
    ["(pump.pdf p. 3), and more (p. 2)", []],
    ["See page 3 of pump.pdf.", []],
    ["pump.pdf p. 3, printed as page 47, links to `?page=50`", []],
    ["It refers you to spec.pdf for that (p. 1)", []],
    ["pump.pdf says so on page 3, 99 times", []],
    ["pump.pdf p. 1 and page 3 of big-pump.pdf", ["big-pump.pdf"]],
    ["(docs/pump.pdf p. 2, 99)", ["docs/pump.pdf"]],
    ["[here](docs/pump.pdf#page=9)", ["docs/pump.pdf"]],
    ["(spec.pdf p. 1)", ["spec.pdf"]],
  ];
  for (const [summary, paths] of cases) expect(await wrong(summary), summary).toEqual(paths);
  expect(await wrong("The limit is 5 (p. 99).", [])).toEqual(["citation.missing"]);
});
