import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { chromium } from "playwright-core";
import { installExtensions, profileFlags, startCodeServer } from "../../scripts/code-server.mjs";
import { provideEditor } from "../../scripts/test-editor.mjs";
import { root, run } from "../../scripts/toolchain.mjs";
import { build, packVsix, vsce } from "../../scripts/vsix.mjs";

/** What the editor inherits. The rest stays out, so that no test sees the developer's keys, skills or git settings. */
const INHERITED =
  /^(PATH|PATHEXT|LANG|SHELL|TMPDIR|TEMP|TMP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|SYSTEMROOT|COMSPEC)$/i;

const OFFLINE = [
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/** Packs the extension (or takes DRYDOCK_TEST_VSIX), installs it, and starts the editor that every test shares. */
export default async function setup({ provide, config }) {
  const editor = await provideEditor();
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-editor-")));
  if (!process.env.DRYDOCK_TEST_VSIX) build();
  const extensions = [process.env.DRYDOCK_TEST_VSIX ?? packVsix({ dir })];
  for (const name of config.name === "bench"
    ? ["editor-driver", "empty-extension"]
    : ["editor-driver", "tool-extension"]) {
    extensions.push(path.join(dir, `${name}.vsix`));
    vsce(path.join(root, "test/fixtures", name), extensions.at(-1), ["--skip-license"]);
  }

  const user = path.join(dir, "user");
  fs.mkdirSync(user);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    HOME: user,
    USERPROFILE: user,
    DRYDOCK_HOME: path.join(user, ".drydock"),
    DRYDOCK_TEST_DRIVER: path.join(dir, "driver-address"),
    npm_config_update_notifier: "false",
  };
  const remove = () => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
  console.log(`Testing in ${editor.kind === "desktop" ? "desktop VS Code" : "code-server"}`);

  if (editor.kind === "desktop") {
    run(editor.cli, [...profileFlags(dir), ...extensions.flatMap((file) => ["--install-extension", file])]);
    const args = [
      ...profileFlags(dir),
      ...OFFLINE,
      "--no-sandbox",
      "--disable-workspace-trust",
      "--use-inmemory-secretstorage",
    ];
    provide("editor", { dir, env, desktop: { executablePath: editor.executable, args } });
    return remove;
  }

  installExtensions(editor.command, dir, extensions);
  const flags = ["--auth", "none", "--disable-workspace-trust", "--ignore-last-opened"];
  const [server, browser] = await Promise.all([
    startCodeServer(editor.command, { dir, env, flags }),
    chromium.launchServer({ executablePath: editor.browser, host: "127.0.0.1", args: OFFLINE }),
  ]);
  provide("editor", { dir, env, url: server.url, browser: browser.wsEndpoint() });
  return async () => {
    await browser.close();
    await server.stop();
    remove();
  };
}
