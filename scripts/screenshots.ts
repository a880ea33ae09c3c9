// Regenerates the pictures in media/ from the packaged extension in a real editor, with a scripted model on the sample
// project. Every state also goes to .cache/screenshots, at two widths in three themes, for looking over.
// Run with: npm run screenshots
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openEditor } from "../test/support/editor.ts";
import { installDir } from "../test/support/scratch.ts";
import { calls, edit, read, write } from "../test/support/scripted-model.ts";

const sample = path.join(installDir, "test/fixtures/sample-project");
const files = Object.fromEntries(
  fs
    .readdirSync(sample, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => path.join(entry.parentPath, entry.name))
    .map((file) => [path.relative(sample, file), fs.readFileSync(file, "utf8")]),
);

const plan = (...statuses) => {
  const texts = ["Find where the total is summed", "Count quantities in the total", "Run the tests and commit"];
  return ["plan", { steps: texts.map((text, index) => ({ text, status: statuses[index] })) }];
};
const LINE_TOTAL = "export const lineTotal = (item) => item.cents * item.quantity;";
const SUMMARY = `The total now counts quantities, and the tests pass. The fault was in \`src/cart.js:7\`:

\`\`\`js
// Each line costs its price times its quantity.
cart.reduce((sum, item) => sum + lineTotal(item), 0);
\`\`\`

- Receipts were right line by line, so only **Total** changes.
- An empty cart still costs \`0\`.`;

/** The editor, with `state` to picture the panel as it is now, and `publish` to put a picture in media/. */
async function studio(options) {
  const editor = await openEditor({ files: { ...files, "AGENTS.md": "Prices are whole cents.\n" }, ...options });
  const { page } = editor;
  const sideBar = page.locator(".part.sidebar");
  let currentTheme = "dark";
  async function arrange(theme, width) {
    if (theme !== currentTheme) await editor.theme(theme);
    currentTheme = theme;
    await editor.resizePanel(width);
    await page.mouse.move(1390, 450);
    await page.waitForTimeout(500);
  }
  const button = (name) => editor.panel.getByRole("button", { name, exact: true });
  return {
    ...editor,
    arrange,
    button,
    /** Waits for what follows the sample's gate, which asks first where commands cannot be confined. */
    async passGate(next) {
      const allow = button("Allow in this workspace");
      await allow.or(next).waitFor();
      if (await allow.isVisible()) await allow.click();
      await next.waitFor();
    },
    publish: (name, target = sideBar) => target.screenshot({ path: path.join(installDir, "media", `${name}.png`) }),
    async state(name) {
      for (const theme of ["light", "contrast", "dark"]) {
        for (const width of [700, 300]) {
          await arrange(theme, width);
          await editor.screenshot(`panel/${name}-${theme}-${width}`, sideBar);
        }
      }
    },
  };
}

test("a change, from the request to the commit", { timeout: 600_000 }, async () => {
  const { page, panel, button, state, arrange, publish, passGate, ...editor } = await studio({
    settings: {
      "diffEditor.renderSideBySide": false,
      "comments.openView": "never",
      "editor.occurrencesHighlight": "off",
      "editor.fontSize": 13,
      "diffEditor.renderGutterMenu": false,
      "window.commandCenter": false,
      "window.title": "sample-project",
    },
    script: [
      {
        thinking: "The receipt's lines are right, so the fault must be in the sum.",
        text: "I'll start with where the total is worked out.",
        ...calls(
          ["load_tools", { names: ["plan"] }],
          ["search_files", { query: "total(" }],
          read("src/cart.js"),
          read("src/receipt.js"),
        ),
      },
      {
        text: "`total` in src/cart.js:7 adds each price once, whatever the quantity.",
        ...calls(
          plan("done", "done", "doing"),
          edit("src/cart.js", "/** A cart is a list of", "/** The cart: a list of"),
          edit("src/cart.js", "export function total(cart) {", `${LINE_TOTAL}\n\nexport function total(cart) {`),
          edit("src/cart.js", "sum + item.cents,", "sum + lineTotal(item),"),
          edit("src/receipt.js", "{ total }", "{ lineTotal, total }"),
          edit("src/receipt.js", "item.cents * item.quantity", "lineTotal(item)"),
          ["commit", { message: "Count quantities in the total" }],
        ),
      },
      calls(plan("done", "done", "done"), ["finish", { summary: SUMMARY }]),
    ],
  });
  await editor.openPanel();
  await editor.message.waitFor();
  await state("welcome");
  await editor.send("The receipt's total is wrong when I buy two of something. Fix it.");
  await passGate(button("Accept all"));
  await state("review");

  await button("Collapse all").click();
  await button("Review").click();
  const press = async (key, progress) => {
    await page.keyboard.press(key);
    await page.locator(".statusbar").getByText(progress).waitFor();
    await page.waitForTimeout(2000);
  };
  await page.locator(".multiDiffEditor .monaco-editor.focused").first().waitFor();
  await page.waitForTimeout(2000);
  await press("Alt+n", "1 dropped");
  await press("Alt+y", "1 dropped");
  await page.keyboard.press("Alt+m");
  await page.locator(".comment-form .monaco-editor.focused").waitFor();
  await page.keyboard.type("Should a quantity of 0 be refused?");
  await press("Control+Enter", "1 comment");
  for (const theme of ["light", "contrast", "dark"]) {
    await arrange(theme, 420);
    await editor.screenshot(`review-${theme}`);
  }
  await publish("screenshot-review", page);

  await button("Accept selected").click();
  await panel.getByText("An empty cart still costs").waitFor();
  expect(editor.disk.read("src/cart.js")).toContain("item.cents * item.quantity");
  await editor.host((vscode) => vscode.commands.executeCommand("workbench.action.closeAllEditors"));
  await state("done");
  await arrange("light", 440);
  await publish("screenshot-commit");
});

test("questions, streaming, failures and the list of chats", { timeout: 600_000 }, async () => {
  const held = Promise.withResolvers();
  const discount = "/** Takes a percentage off. */\nexport function discount(cents, percent) {\n  return Math.round(";
  const { panel, button, state, message, ...editor } = await studio({
    script: [
      calls(["ask_user", { question: "How should a discount be given?", options: ["A percentage", "A fixed sum"] }]),
      calls(read("src/cart.js"), edit("src/cart.js", "list of", "frozen list of"), read("src/prices.js")),
      {
        text: "Now the discount itself.",
        ...calls(["write_file", JSON.stringify({ path: "src/discount.js", content: discount }).slice(0, -2)]),
        hold: held.promise,
        drop: true,
      },
      { status: 401, message: "Incorrect API key provided." },
    ],
  });
  await editor.openFile("src/cart.js");
  await editor.send("Add discounts to the cart.");
  await button("A percentage").waitFor();
  await state("question");
  await button("A percentage").click();
  await panel.getByText("return Math.round(").waitFor();
  await message.fill("Then add a test for it");
  await message.press("Alt+Enter");
  await message.fill("Round down, not to the nearest cent");
  await state("streaming");
  held.resolve();
  await button("Set API key").waitFor();
  await message.fill("Look at @c");
  await panel.getByRole("option").first().waitFor();
  await editor.screenshot("panel/mentions");
  await message.fill("");
  await state("failure");
  for (const name of [/^Profile:/, /^Model:/, /^Context used:/]) {
    await panel.getByRole("button", { name }).click();
    await editor.page.waitForTimeout(500);
    await editor.screenshot(`panel/${name.source.replace(/\W/g, "").toLowerCase()}`);
  }
  await button("All chats").click();
  await panel.getByRole("list", { name: "Chats" }).waitFor();
  await state("chats");
});

test("a command that waits on a larger review", { timeout: 600_000 }, async () => {
  const table = "| Code | Takes off |\n| --- | ---: |\n| `CREW` | 10% |\n| `HARBOUR` | 25% |";
  const { panel, button, state, passGate, ...editor } = await studio({
    script: [
      {
        text: `These are the codes:\n\n${table}\n\n1. Add them.\n2. List the files:\n   \`\`\`sh\n   ls src\n   \`\`\``,
        ...calls(
          write("src/pricing/seasonal/discount-codes-by-harbour.js", "export const codes = { CREW: 10 };\n".repeat(30)),
          edit("src/cart.js", "sum + item.cents,", "sum + item.cents * item.quantity,"),
          edit("src/receipt.js", "const dollars", "/** Formats cents. */\nconst dollars"),
          ["run_command", { command: "mkdir build" }],
        ),
      },
      { hold: new Promise(() => {}) },
    ],
  });
  await editor.send("Add discount codes.");
  const codes = panel.getByRole("checkbox", { name: "Include src/pricing" });
  await passGate(codes);
  await codes.click();
  await state("command");
  await button("Commit selected and run").click();
  await expect.poll(() => editor.model.requests.length).toBe(2);
  await button("Stop").click();
  await button("Ran mkdir build").click();
  await button("Undo file src/receipt.js").click();
  await button("Redo").waitFor();
  await state("stopped");
});
