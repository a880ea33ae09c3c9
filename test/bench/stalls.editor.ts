// How long the extension host's event loop stands still during runs, in the real editor.
// With DRYDOCK_BENCH_PROFILE set to a file, it also writes a processor profile of the host there, and prints
// where in it each long stall lies.
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, edit, read, toolResults, write } from "../support/scripted-model.ts";
import { fileName, fileText } from "./support/fixtures.ts";
import { verdict } from "./support/measure.ts";
import { watchStalls } from "./support/stalls.ts";

const FILES = 5000;
const TARGET_MS = 50;

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const lines = (count) => upTo(count).reduce((text, n) => `${text}export const value${n} = "old ${n}";\n`, "");
const shell = (command) => ["shell", { command }];
const PROSE = "The total in `src/cart.js:7` ignores quantities, which is why the receipt is wrong.\n\n".repeat(40);

/** The runs of one chat. The first also loads the code that a run needs. */
const RUNS = {
  "an everyday run": [
    { text: PROSE, ...calls(["list_files", {}], ["search_files", { query: "needle" }]) },
    calls(...upTo(10).map((n) => read(fileName(n))), read("module.txt")),
    calls(edit("module.txt", '"old 1500"', '"new"'), edit(fileName(1), "// File 1.", "// One.")),
    calls(write("added.txt", lines(500)), shell(`sed -i s/value/amount/ packages/p0/src/d1/*`)),
    calls(["check", {}]),
    calls(commit),
    calls(["run_command", { command: 'node -e "for (let n = 0; n < 20000; n++) console.log(n)"' }]),
  ],
  "sed -i on every line of 400,000": [calls(shell("sed -i s/old/new/ huge.txt")), calls(commit)],
  "one edit among 400,000 lines": [
    calls(read("huge.txt", { start_line: 200_000, line_count: 20 })),
    calls(edit("huge.txt", "new 200001;", "newer;")),
    calls(commit),
  ],
};

async function startProfile(_vscode) {
  const session = new (process.getBuiltinModule("node:inspector/promises").Session)();
  session.connect();
  await session.post("Profiler.enable");
  await session.post("Profiler.start");
  globalThis.saveProfile = async (file) =>
    process
      .getBuiltinModule("node:fs")
      .writeFileSync(file, JSON.stringify((await session.post("Profiler.stop")).profile));
}

test("stalls of the extension host", { timeout: 900_000 }, async () => {
  const editor = await openEditor({
    files: {
      ...Object.fromEntries(upTo(FILES).map((n) => [fileName(n), fileText(n)])),
      "module.txt": lines(3000),
      "huge.txt": upTo(400_000).reduce((text, n) => `${text}old ${n};\n`, ""),
      ".drydock/checks.json": JSON.stringify({ test: { command: "node --version", gate: true } }),
    },
    settings: { "drydock.review": "auto" },
  });
  const { host, model, panel } = editor;
  const profile = process.env.DRYDOCK_BENCH_PROFILE;

  async function measure(label, work, most) {
    await host(`() => void (globalThis.stopWatching = (${watchStalls})())`);
    await work();
    const gaps = await host(() => globalThis.stopWatching().filter(({ elapsed }) => elapsed > 5));
    const longest = (field) => Math.round(Math.max(0, ...gaps.map((gap) => gap[field])));
    const over = gaps.filter(({ own }) => own > TARGET_MS);
    if (profile) console.log(JSON.stringify(over));
    const own = longest("own");
    console.log(
      `${label}: ${own} ms${verdict(own, most)}, ${over.length} over ${TARGET_MS} ms; ${longest("elapsed")} ms elapsed`,
    );
  }

  // The editor's own extensions start in the same host, TypeScript's with the first file that is opened.
  await measure("Opening a TypeScript file with Drydock unused", async () => {
    await editor.openFile(fileName(0));
    await editor.page.waitForTimeout(15_000);
  });
  await measure("At rest", () => editor.page.waitForTimeout(5000));
  if (profile) await host(startProfile);
  await measure("Opening the panel", editor.openPanel, TARGET_MS);
  for (const [label, replies] of Object.entries(RUNS)) {
    const summary = `The end of ${label}.`;
    model.play(...replies, calls(["finish", { summary }]));
    await measure(
      `In ${label}`,
      async () => {
        await editor.send("Go on");
        const [approval, end] = [editor.button(/^(Allow|Run)\b/).first(), panel.getByText(summary).first()];
        while (!(await end.isVisible())) {
          await approval.or(end).first().waitFor({ timeout: 300_000 });
          if (await approval.isVisible()) await approval.click({ timeout: 5000 }).catch(() => {});
        }
      },
      TARGET_MS,
    );
  }
  if (profile) await host((_vscode, file) => globalThis.saveProfile(file), profile);
  expect(toolResults(model.requests.at(-1)).filter((text) => text.startsWith("Error"))).toEqual([]);
});
