import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import os from "node:os";
import path from "node:path";
import { installExtensions, profileFlags, startCodeServer } from "../../scripts/code-server.mjs";
import { provideEditor } from "../../scripts/test-editor.mjs";
import { root, run } from "../../scripts/toolchain.mjs";
import { build, packVsix, vsce } from "../../scripts/vsix.mjs";

/** What the editor inherits. The rest stays out, so that no test sees the developer's keys, skills or git settings. */
const INHERITED =
  /^(PATH|PATHEXT|LANG|SHELL|TMPDIR|TEMP|TMP|DISPLAY|WAYLAND_DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR|SYSTEMROOT|COMSPEC)$/i;

const BROWSER_FLAGS = [
  // Emulating a graphics card costs more than drawing without one.
  "--disable-gpu",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-quic",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost, EXCLUDE *.localhost",
];

/** Packs the extension (or takes DRYDOCK_TEST_VSIX), and starts an editor with it for each of vitest's workers. */
export default async function setup({ provide, config }) {
  const editor = await provideEditor();
  const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-editor-")));
  if (!process.env.DRYDOCK_TEST_VSIX) build();
  const extensions = [process.env.DRYDOCK_TEST_VSIX ?? packVsix({ dir: top })];
  for (const name of ["editor-driver", config.name === "bench" ? "empty-extension" : "tool-extension"]) {
    extensions.push(path.join(top, `${name}.vsix`));
    vsce(path.join(root, "test/fixtures", name), extensions.at(-1), ["--skip-license"]);
  }
  console.log(`Testing in ${editor.kind === "desktop" ? "desktop VS Code" : "code-server"}`);
  const dirs = Array.from({ length: config.maxWorkers }, (_, index) => path.join(top, String(index)));
  const started = await Promise.all(dirs.map((dir) => startEditor(editor, dir, extensions)));
  provide(
    "editors",
    started.map(({ stop: _, ...facts }) => facts),
  );
  return async () => {
    await Promise.all(started.map(({ stop }) => stop?.()));
    fs.rmSync(top, { recursive: true, force: true, maxRetries: 10 });
  };
}

/** An editor whose settings, extensions and home are all in `dir`. */
async function startEditor(editor, dir, extensions) {
  const user = path.join(dir, "user");
  fs.mkdirSync(user, { recursive: true });
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => INHERITED.test(name))),
    HOME: user,
    USERPROFILE: user,
    DRYDOCK_HOME: path.join(user, ".drydock"),
    DRYDOCK_TEST_DRIVER: path.join(dir, "driver-address"),
    NODE_COMPILE_CACHE: path.join(dir, "compile-cache"),
    npm_config_update_notifier: "false",
  };
  if (editor.kind === "desktop") {
    run(editor.cli, [...profileFlags(dir), ...extensions.flatMap((file) => ["--install-extension", file])]);
    const own = ["--no-sandbox", "--disable-workspace-trust", "--use-inmemory-secretstorage"];
    const args = [...profileFlags(dir), ...BROWSER_FLAGS, ...own];
    return { dir, env, desktop: { executablePath: editor.executable, args } };
  }

  installExtensions(editor.command, dir, extensions);
  const port = await freePort();
  // Without a proxy domain, code-server forwards a port under a path, where an app's absolute links lead nowhere.
  const flags = [
    "--auth=none",
    "--disable-workspace-trust",
    "--ignore-last-opened",
    `--proxy-domain=localhost:${port}`,
  ];
  const { url, stop } = await startCodeServer(editor.command, { dir, env, flags, port });
  return { dir, env, url, browser: { executablePath: editor.browser, args: BROWSER_FLAGS }, stop };
}

async function freePort() {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  return port;
}
