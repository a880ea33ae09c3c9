import path from "node:path";
import { pathToFileURL } from "node:url";
import { _electron, chromium } from "playwright-core";

const viewport = { width: 1400, height: 900 };

/**
 * One browser tab for all of a worker's tests, which ends with the worker. Compiling the workbench is much of a window's
 * start-up time, and a tab that stays at one origin, in a profile on disk, keeps that code.
 */
let sharedPage;

async function openTab({ dir, browser }) {
  const context = await chromium.launchPersistentContext(path.join(dir, "browser"), {
    ...browser,
    viewport,
    permissions: ["clipboard-read", "clipboard-write"],
  });
  return context.pages()[0].on("dialog", (dialog) => dialog.accept());
}

async function browserWindow(editor, target) {
  sharedPage ??= await openTab(editor);
  const [page, { url }] = [sharedPage, editor];
  const devtools = await page.context().newCDPSession(page);
  await devtools.send("Storage.clearDataForOrigin", { origin: url, storageTypes: "indexeddb,local_storage" });
  await devtools.detach();
  const query = target
    ? `${target.endsWith(".code-workspace") ? "workspace" : "folder"}=${encodeURIComponent(pathToFileURL(target).pathname)}`
    : "ew=true";
  await page.goto(`${url}/?${query}`);
  // Leaving the page tells the server to end the window's extension host.
  return { page, close: () => page.goto(`${url}/healthz`) };
}

async function desktopWindow({ desktop, env }, target) {
  const app = await _electron.launch({
    ...desktop,
    env,
    args: [...desktop.args, "--new-window", ...(target ? [target] : [])],
  });
  const page = await app.firstWindow();
  await page.setViewportSize(viewport);
  return { page, close: () => app.evaluate(({ app }) => app.exit()).catch(() => {}) };
}

/** A new window on a folder, a .code-workspace file, or nothing. */
export const openWindow = (editor, target) => (editor.desktop ? desktopWindow : browserWindow)(editor, target);
