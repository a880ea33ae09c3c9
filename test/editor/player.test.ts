import { expect, test } from "vitest";
import { openPanel, playerOf } from "../support/panel.ts";
import { calls, commit, edit, finish, toolResults, write } from "../support/scripted-model.ts";

const GAME = `<!doctype html><title>Game</title>
<style>body { font: 16px sans-serif; background: #123; color: #fff } a { color: #9cf }</style>
<h1>Level one</h1><p>Press the right arrow. <output>0</output></p>
<a href="rules.html">Rules</a> <a href="gone.html">Scores</a>
<button onclick="location.reload()">Reset</button> <button onclick="boom()">Break</button>
<button onclick="setTimeout(() => { while (true); }, 200)">Hang</button>
<script>
onkeydown = async ({ key }) => {
  if (key === "ArrowRight") document.querySelector("output").value -= -(await (await fetch("step.json")).json());
};
</script>`;
const RULES = `<h1>Rules</h1><a href="game.html">Back</a> <output></output>
<script>fetch(".env").then(({ status }) => (document.querySelector("output").value = "Secret: " + status))</script>`;

test("a demo in the project is played by keys and links, restarted, stopped when stuck, and moved to a tab", async () => {
  const { panel, page, ...editor } = await openPanel({
    files: { "step.json": "5", "rules.html": RULES, ".env": "KEY=1\n" },
    settings: { "drydock.review": "auto" },
    script: [
      calls(write("game.html", GAME), commit, finish),
      calls(edit("game.html", "Level one", "Level two"), ["preview_html", { path: "game.html" }]),
      calls(commit, ["finish", { summary: "Renamed." }]),
    ],
  });
  const game = playerOf(panel);
  const score = (value) => game.getByText(value, { exact: true }).waitFor();
  const problem = (text) => panel.getByRole("alert").getByText(text).waitFor();
  await editor.choose(/^Profile/, /^demo-builder/i);
  await editor.send("Put a game in the project");
  await editor.button("Play").click();
  await expect.poll(() => game.locator("body").evaluate(() => document.hasFocus())).toBe(true);
  await page.keyboard.press("ArrowRight");
  await score("5");

  await editor.send("Call it level two");
  await editor.ended("Renamed.");
  expect(toolResults(editor.model.requests[2]).at(-1)).toBe("game.html loaded without errors.");
  await score("5");
  await game.getByRole("button", { name: "Reset" }).click();
  await score("0");
  await game.getByRole("button", { name: "Break" }).click();
  await problem(/boom is not defined \(game\.html:5\)/);
  await editor.expectAccessible();
  await editor.screenshot("player-error");
  await game.getByRole("link", { name: "Scores" }).click();
  await problem(/gone\.html/);
  await game.getByRole("link", { name: "Rules" }).click();
  await game.getByText("Secret: 404").waitFor();
  await editor.button("Restart page").click();
  await game.getByText("Level two").waitFor();

  const sash = panel.getByRole("separator", { name: "Height of the page" });
  const { x, y } = await sash.boundingBox();
  await page.mouse.move(x + 50, y + 2);
  await page.mouse.down();
  await page.mouse.move(x + 50, y - 98, { steps: 4 });
  await page.mouse.up();
  await expect.poll(async () => (await sash.boundingBox()).y).toBeCloseTo(y - 100, -1);
  await sash.press("ArrowDown");
  await expect.poll(async () => (await sash.boundingBox()).y).toBeGreaterThan(y - 80);

  await game.getByRole("button", { name: "Hang" }).click();
  await editor.message.fill("still typing");
  await problem(/The page was stopped/);
  await editor.screenshot("player-stuck");
  await editor.button("Restart page").click();
  await score("0");

  await editor.button("Open page in editor").click();
  const tab = page.frameLocator('iframe.webview[src*="drydock-agent"]:not([src*="webviewView"])');
  const large = playerOf(tab.frameLocator("#active-frame"));
  await large.getByText("Level two").click();
  await page.keyboard.press("ArrowRight");
  await large.getByText("5", { exact: true }).waitFor();
  expect([await panel.locator("#player").isVisible(), await editor.message.inputValue()]).toEqual([
    false,
    "still typing",
  ]);
  await editor.screenshot("player-tab");
});
