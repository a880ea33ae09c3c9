import { expect, test } from "vitest";
import { cast, delegate, submit } from "../support/cast.ts";
import { pdfOf } from "../support/media.ts";
import { openPanel, playerOf } from "../support/panel.ts";
import { calls, edit, promptText, toolResults, write } from "../support/scripted-model.ts";
import { html, siteWith } from "../support/site.ts";

const QUIZ = {
  kind: "predict",
  topic: "Sorting",
  question: "After this runs, what is in `prices`?\n```js\nconst prices = [3, 1, 2];\ncheapest(prices);\n```",
  options: ["`[3, 1, 2]`, as before", "`[1, 2, 3]`, sorted in place", "Nothing: *prices* is emptied"],
  answer: "`[3, 1, 2]`, as before",
  explanation: "`toSorted` makes a copy, so the caller's array is untouched. See `cheapest.js:1`.",
};
const DEMO = "@artifacts/count.html";
const COUNTER = `<!doctype html><title>Count</title><style>body { font: 24px sans-serif; background: #fff; color: #000 }</style>
<button onclick="add()">Add</button> <output>0</output>
<script>const output = document.querySelector("outpt"); output.value = 0; const add = () => output.value++;</script>`;

test("a quiz keeps its answer and its order through a reload, and the tutor's demo is played in the panel", async () => {
  const pages = {};
  const host = `127.0.0.1:${(await siteWith(pages)).port}`;
  pages[`${host}/search`] = { body: JSON.stringify({ results: [{ title: "Arrays", url: `http://${host}/arrays` }] }) };
  pages[`${host}/arrays`] = html("<h1>Arrays</h1><p><code>toSorted</code> returns a new array.</p>");
  const script = cast({
    parent: [
      { text: "First, what you know already.", thinking: "It makes a copy.", ...calls(["quiz", QUIZ]) },
      {
        text: "Try it for yourself.",
        ...calls(
          delegate("WHERE is it sorted", undefined, { profile: "explorer" }),
          delegate("MANUAL of arrays", undefined, { profile: "researcher" }),
          delegate("FLOW chart", undefined, { profile: "visual-maker" }),
          delegate("PUMP data", undefined, { profile: "pdf-reader" }),
          delegate("COUNT demo", undefined, { profile: "demo-builder", background: true }),
        ),
      },
      { text: "The demo is on its way." },
      { text: "The demo is ready." },
      calls(["topics", {}], ["quiz", QUIZ]),
      { text: "Well done." },
    ],
    WHERE: [9, 1].map((line) => calls(["submit", { summary: `In cheapest.js:${line}.` }])),
    MANUAL: [
      calls(["web_search", { query: "toSorted" }], ["web_fetch", { url: `http://${host}/arrays` }]),
      calls(submit),
    ],
    PUMP: [calls(["pdf_page", { path: "pump.pdf", page: 1 }]), calls(["submit", { summary: "8 bar (p. 1)." }])],
    FLOW: [calls(["render_diagram", { source: "flowchart LR\n prices --> toSorted --> copy" }]), calls(submit)],
    COUNT: [calls(write(DEMO, COUNTER), submit), calls(edit(DEMO, "outpt", "output"), submit)],
  });
  const files = {
    "pump.pdf": pdfOf(["8 bar"]),
    "cheapest.js": "export const cheapest = (prices) => prices.toSorted((a, b) => a - b)[0];\n",
  };
  const settings = {
    "drydock.webAllowedHosts": [host],
    "drydock.webSearch": { service: "searxng", url: `http://${host}` },
  };
  const { panel, body, ...editor } = await openPanel({ files, script, settings });
  await body.evaluate(() => {
    window.heard = [];
    window.addEventListener("message", ({ data }) => window.heard.push(data));
  });
  await editor.choose(/^Profile/, /^tutor/i);
  await editor.send("Teach me how prices are sorted");
  const card = panel.getByRole("region", { name: "Quiz" });
  const options = () => card.locator("button.choice").allInnerTexts();
  await card.getByRole("button", { name: /I don't know/ }).waitFor();
  const before = await options();
  const heard = await body.evaluate(() => JSON.stringify(window.heard));
  expect(heard).toContain("sorted in place");
  expect(heard).not.toContain("makes a copy");
  await editor.expectAccessible();
  await editor.screenshot("quiz-open");

  await editor.reload();
  await editor.openPanel();
  await expect.poll(options, { timeout: 60_000 }).toEqual(before);
  await card.getByRole("button", { name: /sorted in place/ }).click();
  await card.getByText("Not quite.").waitFor();
  await card.getByText("makes a copy").waitFor();
  await card.getByRole("img", { name: "Right answer" }).waitFor();
  expect(toolResults(script.seen.parent[1])[0]).toContain("Sorting: weak");
  await editor.screenshot("quiz-graded");

  await panel.getByText("The demo is on its way.").first().waitFor();
  await panel.getByRole("img", { name: "Rendered image" }).waitFor();
  await editor.button("Play").click();
  expect(promptText(script.seen.WHERE[1])).toContain("It has no line 9");
  expect(toolResults(script.seen.MANUAL[1])).toEqual([
    expect.stringContaining(`${host}/arrays`),
    expect.stringMatching(/<web-content.*`toSorted` returns a new array/s),
  ]);
  expect(JSON.stringify(script.seen.PUMP[1].messages)).toContain("data:image/png");
  expect(promptText(script.seen.COUNT[1])).toContain("preview.error");
  const demo = playerOf(panel);
  await demo.getByRole("button", { name: "Add" }).dblclick();
  await demo.getByText("2", { exact: true }).waitFor();
  await editor.expectAccessible();
  await editor.screenshot("demo-played");

  // The lesson goes on under the page, which keeps its state.
  await editor.ended("The demo is ready.");
  await editor.send("/practice");
  await card
    .last()
    .getByRole("button", { name: /as before/ })
    .click();
  await editor.ended("Well done.");
  expect(toolResults(script.seen.parent.at(-1)).join()).toMatch(/Weakest: Sorting.*Sorting: learning/s);
  await demo.getByRole("button", { name: "Add" }).click();
  await demo.getByText("3", { exact: true }).waitFor();
  await editor.button("Close page").click();
  await panel.locator("#player").waitFor({ state: "hidden" });
});
