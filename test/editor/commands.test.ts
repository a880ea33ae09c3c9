import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { promptText } from "../support/scripted-model.ts";

const CART =
  'export function total(cents: number[]) {\n  return cents.length;\n}\nexport const old: number = "wrong";\n';
const files = {
  "tsconfig.json": JSON.stringify({ compilerOptions: { lib: ["es5"], types: [] } }),
  "src/cart.ts": CART,
  "docs/guide.md": "Read me first.\n",
  ".env": "TOKEN=before\n",
};

/** What the nth request (from 1) added to the chat, once its reply is shown. */
async function asked({ model, panel }, count) {
  await panel.getByText(`Reply ${count}.`).first().waitFor();
  const { messages } = model.requests[count - 1];
  return promptText({ messages: messages.slice(messages.findLastIndex(({ role }) => role !== "user") + 1) });
}
const replies = () => [1, 2, 3, 4, 5].map((count) => ({ text: `Reply ${count}.` }));

test("sends code from the context menu, a quick fix, the palette and the explorer", async () => {
  const editor = await openEditor({ files, script: replies() });
  const { page } = editor;
  const select = (from, to) =>
    editor.host(
      (vscode, range) => {
        vscode.window.activeTextEditor.selection = new vscode.Selection(...range);
        return vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
      },
      [...from, ...to],
    );
  await editor.openFile("src/cart.ts");
  await select([0, 0], [3, 0]);
  await page.locator(".view-lines").getByText("length").click({ button: "right" });
  await editor.menu("Drydock", "Explain");
  expect(await asked(editor, 1)).toMatch(/Explain src\/cart\.ts:1-3\./);
  expect(await asked(editor, 1)).toContain("return cents.length;");

  await editor.command("Drydock: Add Tests");
  expect(await asked(editor, 2)).toContain("Add tests for src/cart.ts:1-3");
  await editor.command("Drydock: Edit Selection");
  await editor.answer("What should change?", "sum them");
  expect(await asked(editor, 3)).toContain("In src/cart.ts:1-3: sum them");

  await page.locator(".squiggly-error").waitFor();
  await select([3, 14], [3, 14]);
  await editor.command("Quick Fix...");
  await page.locator(".action-widget").getByText("Fix with Drydock").waitFor();
  await editor.screenshot("quick-fix");
  await page.keyboard.press("Enter");
  expect(await asked(editor, 4)).toMatch(/src\/cart\.ts:4: error \(ts 2322\)/);

  await select([1, 2], [1, 8]);
  await editor.command("Drydock: Add Selection to Chat");
  await editor.panel.getByText("cart.ts:2").first().waitFor();
  await page.getByRole("tab", { name: /^Explorer/ }).click();
  await page.getByRole("treeitem", { name: "docs" }).click({ button: "right" });
  await editor.menu("Add to Drydock Chat");
  await editor.panel.getByText("docs/", { exact: true }).waitFor();
  expect(await editor.button("Remove src/cart.ts:2").count()).toBe(1);
  await editor.screenshot("chips");
  await editor.send("Compare these");
  expect(await asked(editor, 5)).toContain("src/cart.ts:2");
  expect(await asked(editor, 5)).toContain("docs/guide.md");
});

test("mentions a file, a symbol, problems, the git diff and the terminal, and writes a commit message", async () => {
  const editor = await openEditor({ files, script: replies(), summary: "```\nSay more in the guide\n```" });
  const { page, panel, disk, model } = editor;
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd: disk.dir });
  git("init", "-q");
  git("add", "-f", ".");
  git("commit", "-qm", "Start the shop", "--no-gpg-sign");
  disk.write("docs/guide.md", "Read me first.\nThen read the code.\n");
  disk.write(".env", "TOKEN=hunter2\n");
  await editor.host((vscode, dir) => vscode.commands.executeCommand("git.openRepository", dir), disk.dir);
  await editor.openFile("src/cart.ts");
  await page.locator(".squiggly-error").waitFor();
  await editor.host((vscode) => vscode.window.createTerminal().show());
  await expect.poll(() => editor.host((vscode) => Boolean(vscode.window.activeTerminal?.shellIntegration))).toBe(true);
  await editor.inTerminal("node -p \"40 + 2 + ' apples'\"", "42 apples");

  await editor.openPanel();
  for (const [typed, offered] of [
    ["guid", "guide.md"],
    ["total", "total"],
    ["prob", "problems"],
    ["diff", "git diff"],
    ["term", "terminal"],
  ]) {
    const option = panel.getByRole("option", { name: new RegExp(`^${offered}`) }).first();
    // Symbols are offered only once the language server answers quickly.
    await expect
      .poll(async () => {
        await editor.message.fill("");
        await editor.message.pressSequentially(`@${typed}`);
        return option.click({ timeout: 5000 }).then(() => true);
      })
      .toBe(true);
  }
  await editor.screenshot("mentions");
  await editor.send("Look at these");
  const prompt = await asked(editor, 1);
  for (const part of [
    "Read me first.\nThen",
    "return cents.length;\n}",
    "ts 2322",
    "+Then read the code.",
    "\n42 apples",
  ]) {
    expect(prompt).toContain(part);
  }
  expect(prompt).not.toMatch(/hunter2|633;/);

  await editor.command("Drydock: Write Git Commit Message");
  await page.locator(".scm-editor").getByText("Say more in the guide").waitFor();
  expect(promptText(model.sideRequests.at(-1))).toMatch(/Start the shop[\s\S]*\+Then read the code/);
  expect(promptText(model.sideRequests.at(-1))).not.toContain("hunter2");
  await page
    .locator(".part.sidebar")
    .getByRole("button", { name: /Changes Section/ })
    .hover();
  await page.getByRole("button", { name: "Write Git Commit Message" }).waitFor();
  await editor.screenshot("commit-message");

  // The editor reads extensions' walkthroughs only once it has been asked for one.
  const open = (vscode) =>
    vscode.commands.executeCommand("workbench.action.openWalkthrough", "drydock.drydock-agent#start");
  await expect
    .poll(() => editor.host(open).then(() => page.getByText("Review, accept, undo").count()), { interval: 1000 })
    .not.toBe(0);
  await editor.screenshot("walkthrough");
});
