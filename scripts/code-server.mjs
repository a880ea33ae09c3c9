import { spawn } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { findProgram, npm, run } from "./toolchain.mjs";

/** The code-server release, whose minor number is the VS Code that it contains. */
const USUAL_VERSION = "4.114.0";
const VERSION = process.env.DRYDOCK_CODE_SERVER ?? USUAL_VERSION;
export const VSCODE_VERSION = "1.114.0";

export const cacheDir = path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), ".cache"), "drydock");
const condaDir = path.join(cacheDir, VERSION === USUAL_VERSION ? "code-server" : `code-server-${VERSION}`);
const npmDir = `${condaDir}-npm`;

/** The command line of an installed code-server. conda-forge's launcher splits arguments at spaces, so it is passed by. */
export function findCodeServer() {
  return [
    [path.join(condaDir, "bin/node"), path.join(condaDir, "share/code-server/out/node/entry.js")],
    [process.execPath, path.join(npmDir, "node_modules/code-server/out/node/entry.js")],
  ].find((command) => command.every((file) => fs.existsSync(file)));
}

/** Installs from conda-forge if micromamba is here, else from npm, which compiles native modules. */
export function installCodeServer() {
  const micromamba = findProgram("micromamba");
  const dir = micromamba ? condaDir : npmDir;
  console.log(`Installing code-server ${VERSION} in ${dir}`);
  try {
    if (micromamba) run(micromamba, ["create", "-y", "-q", "-p", dir, "-c", "conda-forge", `code-server=${VERSION}`]);
    else {
      fs.mkdirSync(dir, { recursive: true });
      const manifest = {
        private: true,
        dependencies: { "code-server": VERSION },
        allowScripts: { "code-server": true, argon2: true },
      };
      fs.writeFileSync(path.join(dir, "package.json"), JSON.stringify(manifest));
      npm(["install", "--prefix", dir, "--no-audit", "--no-fund"], {
        cwd: dir,
        env: { ...process.env, npm_config_unsafe_perm: "true" },
      });
    }
  } catch (error) {
    fs.rmSync(dir, { recursive: true, force: true });
    throw new Error(`code-server could not be installed. ${error.message}`);
  }
  return findCodeServer();
}

/** Keeps everything that an instance stores, its configuration included, inside `dir`. */
export function profileFlags(dir) {
  return ["--user-data-dir", path.join(dir, "data"), "--extensions-dir", path.join(dir, "extensions")];
}

export const configFile = (dir) => path.join(dir, "config.yaml");

export function installExtensions([program, ...entry], dir, files) {
  const flags = files.flatMap((file) => ["--install-extension", file]);
  run(program, [...entry, ...profileFlags(dir), "--config", configFile(dir), ...flags, "--force"], {
    env: { ...process.env, EXTENSIONS_GALLERY: "{}" },
    stdio: ["ignore", "ignore", "inherit"],
  });
}

/** Starts code-server on loopback. It asks for the password in its configuration file unless `flags` say otherwise. */
export function startCodeServer([program, ...entry], { dir, port = 0, flags = [], env }) {
  const fixed = [
    "--config",
    configFile(dir),
    "--bind-addr",
    `127.0.0.1:${port}`,
    "--disable-telemetry",
    "--disable-update-check",
  ];
  const child = spawn(
    program,
    [
      ...entry,
      ...profileFlags(dir),
      ...fixed,
      "--session-socket",
      path.join(os.tmpdir(), `drydock-editor-${process.pid}-${path.basename(dir)}.sock`),
      ...flags,
    ],
    {
      env: { ...env, EXTENSIONS_GALLERY: "{}" },
      stdio: ["ignore", "pipe", "pipe"],
    },
  );
  const exited = new Promise((resolve) => child.once("exit", resolve));
  const stop = () => child.kill() && exited;
  process.once("exit", stop);
  return new Promise((resolve, reject) => {
    let output = "";
    const read = (chunk) => {
      output = (output + chunk).slice(-10_000);
      const url = /listening on (http:\/\/127\.0\.0\.1:\d+)/.exec(output)?.[1];
      if (url) resolve({ url, exited, stop });
    };
    child.stdout.on("data", read);
    child.stderr.on("data", read);
    child.once("error", reject);
    exited.then(() => reject(new Error(`code-server did not start:\n${output}`)));
  });
}
