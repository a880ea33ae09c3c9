import fs from "node:fs";
import path from "node:path";
import { cacheDir, findCodeServer, installCodeServer, VSCODE_VERSION } from "./code-server.mjs";
import { findProgram } from "./toolchain.mjs";

async function findBrowser() {
  const { chromium } = await import("playwright-core");
  const browser = [
    process.env.DRYDOCK_TEST_BROWSER,
    ...["chromium", "chromium-browser", "google-chrome"].map(findProgram),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    chromium.executablePath(),
  ].find((file) => file && fs.existsSync(file));
  if (!browser) throw new Error("No Chromium was found. Install it, or name one in DRYDOCK_TEST_BROWSER.");
  return browser;
}

const kinds = {
  async "code-server"() {
    return { kind: "code-server", browser: await findBrowser(), command: findCodeServer() ?? installCodeServer() };
  },
  async desktop() {
    if (process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
      throw new Error("Desktop VS Code needs a display; xvfb-run provides one.");
    }
    const { downloadAndUnzipVSCode, resolveCliPathFromVSCodeExecutablePath } = await import("@vscode/test-electron");
    const executable = await downloadAndUnzipVSCode({
      version: VSCODE_VERSION,
      cachePath: path.join(cacheDir, "vscode"),
    });
    return { kind: "desktop", executable, cli: resolveCliPathFromVSCodeExecutablePath(executable) };
  },
};

/**
 * The editor that the tests drive, installed if need be: the kind named in DRYDOCK_TEST_EDITOR, else a code-server
 * that is already here, else desktop VS Code, else a new code-server. Throws with every reason if there is none.
 */
export async function provideEditor() {
  const named = process.env.DRYDOCK_TEST_EDITOR;
  if (named && !(named in kinds)) throw new Error(`DRYDOCK_TEST_EDITOR must be ${Object.keys(kinds).join(" or ")}.`);
  const order = named ? [named] : findCodeServer() ? ["code-server", "desktop"] : ["desktop", "code-server"];
  const reasons = [];
  for (const kind of order) {
    try {
      return await kinds[kind]();
    } catch (error) {
      reasons.push(`${kind}: ${error.message}`);
    }
  }
  throw new Error(reasons.join("\n"));
}
