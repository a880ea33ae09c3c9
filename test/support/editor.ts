import fs from "node:fs";
import path from "node:path";
import { expect, inject, onTestFinished } from "vitest";
import { openWindow } from "./editor-window.ts";
import { installDir, scratch } from "./scratch.ts";
import { scriptedModel } from "./scripted-model.ts";

const THEMES = {
  light: ["Default Light Modern", "vs"],
  dark: ["Default Dark Modern", "vs-dark"],
  contrast: ["Default High Contrast", "hc-black"],
};

/** A quiet workbench that contacts nothing, with dialogs that a test can click. */
const BASE_SETTINGS = {
  "drydock.detectLocalServers": false,
  "workbench.colorTheme": THEMES.dark[0],
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.reduceMotion": "on",
  // A tooltip would cover what the test clicks next.
  "workbench.hover.delay": 600_000,
  "editor.hover.enabled": "off",
  "editor.cursorBlinking": "solid",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "window.dialogStyle": "custom",
  "window.menuStyle": "custom",
  "files.simpleDialog.enable": true,
  "files.autoSave": "off",
  "editor.minimap.enabled": false,
  "diffEditor.useInlineViewWhenSpaceIsLimited": false,
  "terminal.integrated.gpuAcceleration": "off",
  "terminal.integrated.enablePersistentSessions": false,
  "editor.quickSuggestions": { other: "off" },
  "chat.disableAIFeatures": true,
  "extensions.ignoreRecommendations": true,
  "extensions.autoCheckUpdates": false,
  "git.openRepositoryInParentFolders": "never",
  "json.schemaDownload.enable": false,
  "npm.fetchOnlinePackageInfo": false,
  "typescript.disableAutomaticTypeAcquisition": true,
  "telemetry.telemetryLevel": "off",
  "remote.autoForwardPorts": false,
  "update.mode": "none",
};

/**
 * A window of the real editor, with the packaged extension, on a fresh folder of `files` and of `links` to its folders.
 * It closes with the test.
 *
 * `script` is played by a scripted model, which is the chosen one unless `settings` say otherwise. `homeFiles` go in
 * DRYDOCK_HOME. `open` is what to open in place of the folder: a path inside it, or false for an empty window.
 */
export async function openEditor({
  files = {},
  links = {},
  script = [],
  summary,
  settings = {},
  homeFiles = {},
  open = ".",
} = {}) {
  const editor = inject("editors")[process.env.VITEST_POOL_ID - 1];
  const { DRYDOCK_HOME: home, DRYDOCK_TEST_DRIVER: driverFile } = editor.env;
  const disk = scratch(files);
  for (const [link, target] of Object.entries(links)) {
    fs.mkdirSync(path.dirname(disk.at(link)), { recursive: true });
    fs.symlinkSync(disk.at(target), disk.at(link), "junction");
  }
  const model = await scriptedModel(script, { summary });
  onTestFinished(() => model.close());

  const put = (file, content) => {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, content);
  };
  const settingsFile = path.join(editor.dir, "data/User/settings.json");
  const chosen = { "drydock.model": "test/scripted", "drydock.endpoints": [{ id: "test", baseUrl: model.url }] };
  put(settingsFile, JSON.stringify({ ...BASE_SETTINGS, ...chosen, ...settings }));
  for (const stale of [home, driverFile]) fs.rmSync(stale, { recursive: true, force: true, maxRetries: 5 });
  for (const [file, content] of Object.entries(homeFiles)) put(path.join(home, file), content);

  const { page, close } = await openWindow(editor, open && disk.at(open));
  page.setDefaultTimeout(60_000);
  onTestFinished(async ({ task }) => {
    if (task.result?.state === "fail") {
      const name = `failed-${task.name.replace(/\W+/g, "-").slice(0, 80)}`;
      await screenshot(name);
      // The cause is often in a notification that has gone by now.
      await page
        .locator("[id='status.notifications']")
        .click({ timeout: 5000 })
        .catch(() => {});
      await screenshot(`${name}-notifications`);
    }
    await close();
  });
  const started = () => expect.poll(() => fs.existsSync(driverFile), { timeout: 120_000 }).toBe(true);
  await started();

  const panel = page
    .frameLocator('iframe.webview[src*="extensionId=drydock.drydock-agent"]')
    .first()
    .frameLocator("#active-frame");
  const message = panel
    .getByRole("textbox", { name: "Message", exact: true })
    .or(panel.getByRole("combobox", { name: "Message", exact: true }));
  const quickInput = page.locator(".quick-input-widget");

  /** Runs `action(vscode, argument)` in the extension host. It is sent as text, so it cannot use the test's variables. */
  async function host(action, argument) {
    const body = JSON.stringify({ source: String(action), argument });
    const { value, error } = await (await fetch(fs.readFileSync(driverFile, "utf8"), { method: "POST", body })).json();
    if (error) throw new Error(error);
    return value;
  }

  /** Clicks the first row of the open quick pick that has this text. */
  async function pick(text) {
    await quickInput.locator(".monaco-progress-container.active").waitFor({ state: "detached" });
    await quickInput.locator(".monaco-list-row", { hasText: text }).filter({ visible: true }).first().click();
  }

  /** Runs a command from the palette, by its title: "Drydock: Open Chat". */
  async function command(title) {
    const row = quickInput.locator(".label-name").getByText(title, { exact: true }).first();
    // The palette closes when something else takes the focus, as a panel that is still opening does.
    await expect
      .poll(async () => {
        await host(
          (vscode, text) => void vscode.commands.executeCommand("workbench.action.quickOpen", `>${text}`),
          title,
        );
        await row.waitFor({ timeout: 10_000 });
        return row.isVisible();
      })
      .toBe(true);
    await row.click();
  }

  async function screenshot(name, target = page) {
    await target.screenshot({ path: path.join(installDir, ".cache/screenshots", `${name}.png`) });
  }

  async function openPanel() {
    const icon = page.locator(".activitybar").getByRole("tab", { name: /^Drydock/ });
    if ((await icon.getAttribute("aria-selected")) !== "true") await icon.click();
    await panel.locator("body *").filter({ visible: true }).first().waitFor();
  }

  async function openFile(file) {
    await host(
      async (vscode, at) => void (await vscode.window.showTextDocument(vscode.Uri.file(at), { preview: false })),
      disk.at(file),
    );
  }

  return {
    page,
    panel,
    message,
    disk,
    model,
    home,
    host,
    command,
    pick,
    screenshot,
    openPanel,
    openFile,
    userSettings: () => JSON.parse(fs.readFileSync(settingsFile, "utf8")),
    notification: (text) => page.locator(".notification-toast", { hasText: text }),
    dialog: page.locator(".monaco-dialog-box"),
    /** A button of the panel, by its whole name or a pattern. */
    button: (name) => panel.getByRole("button", { name, exact: true }),
    /** The two sides of the open diff editor. */
    diff: {
      before: page.locator(".monaco-diff-editor .editor.original"),
      after: page.locator(".monaco-diff-editor .editor.modified"),
    },

    /** Clicks a file on the panel's latest card that lists it. */
    async openDiff(file) {
      await panel.locator("section").getByRole("button", { name: file, exact: true }).last().click();
      await page.locator(".monaco-diff-editor").waitFor();
    },

    /** Walks down the open context menu. It ignores clicks for a moment after it opens, but not keys. */
    async menu(...labels) {
      for (const name of labels) {
        const item = page.locator(".monaco-menu .action-item", { has: page.getByText(name, { exact: true }) }).last();
        await item.hover();
        await item.and(page.locator(".focused")).waitFor();
        await page.keyboard.press("Enter");
      }
    },

    /** Answers the open or save dialog that has this title. */
    async chooseFile(title, file) {
      const heading = quickInput.getByText(title).first();
      await heading.waitFor();
      const input = quickInput.locator(".quick-input-box input");
      // The dialog writes to its input whenever it has listed a folder, and takes no Enter while it is listing one.
      const settled = async () => {
        await page.waitForTimeout(300);
        await quickInput.locator(".monaco-progress-container.active").waitFor({ state: "detached" });
        return (await input.inputValue()).replace(/[\\/]$/, "");
      };
      await expect.poll(settled).not.toBe("");
      await expect.poll(() => input.fill(file).then(settled)).toBe(file);
      await page.keyboard.press("Enter");
      await heading.waitFor({ state: "hidden" });
    },

    /** Types a command in the terminal that is showing, and waits for some of its output. */
    async inTerminal(line, output) {
      const terminal = page.locator(".terminal-wrapper.active .xterm");
      await terminal
        .getByText(/[$#>%]\s*$/)
        .first()
        .waitFor();
      await terminal.click();
      await page.keyboard.type(`${line}\n`);
      await terminal.getByText(output).waitFor();
    },

    /** Fills the input box (or file dialog) that shows this title or prompt, and presses Enter. */
    async answer(prompt, text) {
      await quickInput.getByText(prompt).first().waitFor();
      await quickInput.locator(".quick-input-box input").fill(text);
      await page.keyboard.press("Enter");
    },

    /** Opens the panel if it is closed, types a message and presses Enter. */
    async send(text) {
      await openPanel();
      await message.fill(text);
      await message.press("Enter");
    },

    /** Types at the start of a line (from 1) of a file, and leaves it unsaved. */
    async type(file, line, text) {
      await openFile(file);
      await page.locator(".editor-group-container.active .view-lines").first().click();
      await host((vscode, at) => {
        vscode.window.activeTextEditor.selection = new vscode.Selection(at, 0, at, 0);
        return vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
      }, line - 1);
      await page.keyboard.type(text);
      await expect
        .poll(() => host((vscode) => vscode.window.activeTextEditor.document.getText().replaceAll("\r", "")))
        .toContain(text);
    },

    /** The text of a file's open document, and whether it has unsaved changes. */
    buffer: (file) =>
      host(async (vscode, at) => {
        const document = await vscode.workspace.openTextDocument(vscode.Uri.file(at));
        return { text: document.getText(), unsaved: document.isDirty };
      }, disk.at(file)),

    /** Reloads the window, which ends the extension host and starts another. */
    async reload() {
      await host((vscode) => void setTimeout(() => vscode.commands.executeCommand("workbench.action.reloadWindow")));
      fs.rmSync(driverFile);
      await started();
    },

    /** "light", "dark" or "contrast". */
    async theme(name) {
      const [theme, className] = THEMES[name];
      await host(
        (vscode, value) => vscode.workspace.getConfiguration().update("workbench.colorTheme", value, true),
        theme,
      );
      await page.locator(`.monaco-workbench.${className}`).waitFor();
    },

    /** Drags the side bar's edge until it is this wide. */
    async resizePanel(width) {
      const box = await page.locator(".part.sidebar").boundingBox();
      await page.mouse.move(box.x + box.width, box.y + 200);
      await page.mouse.down();
      await page.mouse.move(box.x + width, box.y + 200, { steps: 3 });
      await page.mouse.up();
    },
  };
}
