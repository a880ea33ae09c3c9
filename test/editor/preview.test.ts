import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { playerOf } from "../support/panel.ts";
import { calls, commit, edit, finish, promptText, toolResults } from "../support/scripted-model.ts";

const preview = (path, probe) => ["preview_html", { path, probe }];
const lastResult = ({ model }, request) => toolResults(model.requests[request]).at(-1);
const requests = ({ model }, count) => expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(count);
const inTab = (page, extension) =>
  page.frameLocator(`iframe.webview[src*="${extension}"]:not([src*="webviewView"])`).frameLocator("#active-frame");

const COUNTER = `<!doctype html><style>body { font: 32px sans-serif; text-align: center }</style>
<h1>Counter</h1><form><input autofocus><button>Add</button></form><output>0</output><script src="app.js"></script>`;
const APP = `document.querySelector("input").focus();
document.querySelector("from").onsubmit = () => document.querySelector("output").value++;\n`;

test("the agent previews a page, sees its error and fixes it, and the user plays with it", async () => {
  const probe =
    'document.querySelector("button").click(); await new Promise(requestAnimationFrame); document.querySelector("output").value';
  const go = Promise.withResolvers();
  const editor = await openEditor({
    files: { "index.html": COUNTER, "app.js": APP, "loop.html": "<script>while (true);</script>" },
    settings: { "drydock.review": "auto" },
    script: [
      { ...calls(preview("index.html")), hold: go.promise },
      calls(preview("loop.html")),
      calls(edit("app.js", '"from"', '"form"'), preview("index.html", probe)),
      calls(["render_diagram", { source: "flowchart LR\n Draft --> Preview --> Commit" }], commit, finish),
    ],
  });
  await editor.send("Fix the counter");
  await requests(editor, 1);
  await editor.message.click();
  go.resolve();
  await editor.panel.getByText("Previewing loop.html").waitFor();
  await editor.panel.frameLocator("#stage").locator('[srcdoc*="while (true)"]').waitFor({ state: "attached" });
  await editor.page.keyboard.type("still typing");
  expect([await editor.message.inputValue(), editor.model.requests.length]).toEqual(["still typing", 2]);
  await editor.panel.getByText("All done.").first().waitFor();
  await editor.panel.getByRole("img", { name: "Rendered image" }).waitFor();
  await editor.screenshot("preview-cards");

  expect(lastResult(editor, 1)).toMatch(/TypeError: .* \(app\.js:2\)/);
  expect(lastResult(editor, 2)).toContain("Timed out");
  expect(lastResult(editor, 3)).toBe('index.html loaded without errors.\nProbe: "1"');
  // Only the system's browser takes screenshots, so the panel ran these.
  expect(await editor.panel.getByRole("img", { name: "Screenshot" }).count()).toBe(0);

  await editor.button("Play").last().click();
  const live = playerOf(editor.panel);
  await live.getByRole("button", { name: "Add" }).dblclick();
  await live.getByText("2", { exact: true }).waitFor();
  await editor.screenshot("preview-live");
});

test("a call that a reload cuts short has an unknown outcome, and is not sent again", async () => {
  const reachOut = ({ headers }) => {
    const fetched = `await fetch("http://${headers.host}/v1/models", { mode: "no-cors" }).catch(() => "refused")`;
    return calls(
      preview("a.html", `[${fetched}, await (async () => parent.parent.document)().catch(() => "refused")]`),
    );
  };
  const editor = await openEditor({
    files: { "a.html": "<p>Waiting</p>" },
    script: [calls(preview("a.html", "new Promise(() => {})")), reachOut, calls(finish)],
  });
  await editor.send("Preview it");
  await editor.panel.frameLocator("#stage").frameLocator("iframe").getByText("Waiting").waitFor({ state: "attached" });
  await editor.host((vscode) => vscode.commands.executeCommand("workbench.action.webview.reloadWebviewAction"));
  await editor.panel.getByText("All done.").first().waitFor();
  expect(lastResult(editor, 1)).toMatch(/^.*The view was reloaded during this call: outcome unknown/);
  expect(lastResult(editor, 2)).toContain('Probe: ["refused","refused"]');

  // The looser policy of previews must not reach the panel itself.
  const ranInline = await editor.panel.locator("body").evaluate((body) => {
    body.append(Object.assign(document.createElement("script"), { textContent: "window.ranInline = true" }));
    return "ranInline" in window;
  });
  expect(ranInline).toBe(false);
});

test("another extension contributes a host tool, a webview tool, a skill and a check", async () => {
  const editor = await openEditor({
    files: { "a.txt": "quiet\n" },
    settings: { "drydock.review": "auto" },
    script: [
      calls(["load_tools", { names: ["shout", "pin_note", "test_sum"] }], ["shout", { path: "a.txt" }]),
      calls(["pin_note", { text: "Ship it" }]),
      calls(["test_sum", { a: 2, b: 3 }]),
      calls(["check", { name: "no-logs" }], commit, finish),
    ],
  });
  await editor.host((vscode) => vscode.commands.executeCommand("toolExtension.start"));
  const board = inTab(editor.page, "tool-extension");
  await board.getByText("Board").waitFor();
  await editor.send("Use the tools");
  await editor.panel.getByText("Call this tool of drydock-tests.tool-extension?").waitFor();
  await editor.button("Allow").click();
  await board.getByText("Ship it").waitFor();
  await editor.panel.getByText("Call this tool of vscode?").waitFor();
  await editor.screenshot("extension-tools");
  await editor.button("Allow").click();
  await editor.panel.getByText("All done.").first().waitFor();

  expect(promptText(editor.model.requests[0])).toContain("pin-notes");
  expect([1, 2, 3].map((request) => lastResult(editor, request))).toEqual([
    "a.txt is in capitals.",
    "The board has 1 note.",
    "5",
  ]);
  expect(editor.disk.read("a.txt")).toBe("QUIET\n");
});
