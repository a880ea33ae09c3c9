import path from "node:path";
import { pathToFileURL } from "node:url";
import { _electron, chromium } from "playwright-core";

const viewport = { width: 1400, height: 900 };

/**
 * One browser for all of a worker's tests, which ends with the worker. Its profile is on disk, since only there is the
 * workbench's compiled code cached, and that is most of a window's start-up time.
 */
let sharedContext;

async function browserWindow({ dir, url, browser }, target) {
  sharedContext ??= await chromium.launchPersistentContext(path.join(dir, "browser"), {
    ...browser,
    viewport,
    permissions: ["clipboard-read", "clipboard-write"],
  });
  const page = await sharedContext.newPage();
  const devtools = await sharedContext.newCDPSession(page);
  await devtools.send("Storage.clearDataForOrigin", { origin: url, storageTypes: "indexeddb,local_storage" });
  await devtools.detach();
  page.on("dialog", (dialog) => dialog.accept());
  const query = target
    ? `${target.endsWith(".code-workspace") ? "workspace" : "folder"}=${encodeURIComponent(pathToFileURL(target).pathname)}`
    : "ew=true";
  await page.goto(`${url}/?${query}`);
  return {
    page,
    async close() {
      // Leaving the page, unlike closing it, tells the server to end the window's extension host.
      await page.goto("about:blank");
      await page.close();
    },
  };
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
