import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { parseArgs } from "node:util";
import {
  configFile,
  findCodeServer,
  installCodeServer,
  installExtensions,
  profileFlags,
  startCodeServer,
} from "./code-server.mjs";
import { findProgram, root, run, withToolchain } from "./toolchain.mjs";
import { build, packVsix } from "./vsix.mjs";

/** An editor profile of its own, so that the user's extensions and settings stay as they are. */
const dir = path.join(root, ".cache", "start");

function pack() {
  build();
  try {
    return packVsix({ dir, target: `${process.platform}-${process.arch}` });
  } catch (error) {
    console.warn(`${error.message}\nGoing on without the built-in model's runtime; Drydock offers to download it.`);
    return packVsix({ dir });
  }
}

function sampleProject() {
  const copy = path.join(dir, "sample-project");
  if (!fs.existsSync(copy)) fs.cpSync(path.join(root, "test/fixtures/sample-project"), copy, { recursive: true });
  return copy;
}

async function serve(vsix, folder, port) {
  const command = findCodeServer() ?? installCodeServer();
  const password = randomBytes(12).toString("hex");
  fs.writeFileSync(configFile(dir), `auth: password\npassword: "${password}"\n`, { mode: 0o600 });
  installExtensions(command, dir, [vsix]);
  // Either variable would replace the password that is printed below.
  const { PASSWORD: _plain, HASHED_PASSWORD: _hashed, ...env } = process.env;
  const server = await startCodeServer(command, { dir, port, env });
  console.log(`\nOpen      ${server.url}/?folder=${encodeURIComponent(folder)}\nPassword  ${password}\n`);
  console.log("Trust the folder when asked, then click the Drydock icon in the activity bar. Ctrl+C stops the server.");
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, server.stop);
  await server.exited;
}

await withToolchain(async () => {
  const { values, positionals } = parseArgs({
    options: { port: { type: "string" }, browser: { type: "boolean" } },
    allowPositionals: true,
  });
  const folder = positionals[0] ? path.resolve(process.env.INIT_CWD ?? ".", positionals[0]) : sampleProject();
  if (!fs.existsSync(folder)) throw new Error(`There is no folder at ${folder}.`);
  const vsix = pack();
  const code = values.browser ? undefined : findProgram("code");
  // In a remote window's terminal, `code` only passes requests to that window, and cannot start a profile.
  if (!code || code.includes("remote-cli")) return serve(vsix, folder, values.port);
  run(code, [...profileFlags(dir), "--install-extension", vsix, "--force"]);
  run(code, [...profileFlags(dir), "--new-window", folder]);
  console.log("Trust the folder when asked, then click the Drydock icon in the activity bar.");
});
