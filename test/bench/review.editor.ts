// How long the extension host stands still while a draft of 1,000 files is opened and reviewed, in the real editor.
import { test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { calls, commit, finish } from "../support/scripted-model.ts";
import { timed, verdict } from "./support/measure.ts";
import { watchStalls } from "./support/stalls.ts";

const FILES = 1000;
const TARGET_MS = 50;

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const text = (n) => upTo(60).reduce((all, line) => `${all}value_${n}_${line} = "${line % 25 ? "same" : "old"}"\n`, "");

test("a draft of 1,000 files", { timeout: 900_000 }, async () => {
  const { page, host, button, send } = await openEditor({
    files: Object.fromEntries(upTo(FILES).map((n) => [`src/d${n % 20}/f${n}.py`, text(n)])),
    script: [calls(["shell", { command: "sed -i s/old/new/ src/*/*.py" }], commit), calls(finish)],
  });
  page.setDefaultTimeout(300_000);
  const status = (words) => page.locator(".statusbar").getByText(words).waitFor();

  async function measure(label, work) {
    await host(`() => void (globalThis.stopWatching = (${watchStalls})())`);
    const elapsed = await timed(work);
    const stalls = await host(() => globalThis.stopWatching().flatMap(({ own }) => (own > 5 ? own : [])));
    const longest = Math.round(Math.max(0, ...stalls));
    const over = stalls.filter((ms) => ms > TARGET_MS).length;
    console.log(
      `${label}: longest stall ${longest} ms${verdict(longest, TARGET_MS)}, ${over} over; ${Math.round(elapsed)} ms in all`,
    );
  }

  await send("Renew the values");
  await button("Accept all").waitFor();
  await status(`0 of ${FILES} viewed`);
  await measure("Opening the review", async () => {
    await button("Review").click();
    await page.locator(".multiDiffEditor .line-insert").first().waitFor();
    await page.locator(".multiDiffEditor .monaco-editor.focused").first().waitFor();
  });
  await measure("Going on to its second part", async () => {
    await page.getByRole("button", { name: "Next Part of the Review" }).click();
    await page.getByRole("tab", { name: /Part 2 of 10/ }).waitFor();
    await page.locator(".multiDiffEditor .monaco-editor.focused").first().waitFor();
  });
  await measure("Dropping ten files by key", async () => {
    for (const n of upTo(10)) {
      await page.keyboard.press("Shift+Alt+n");
      await status(`${n + 1} dropped`);
    }
  });
});
