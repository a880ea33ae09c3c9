import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { provideEditor } from "./test-editor.mjs";
import { npm, root, withToolchain } from "./toolchain.mjs";
import { packVsix } from "./vsix.mjs";

const times = [];

async function phase(name, work) {
  const started = performance.now();
  try {
    return await work();
  } finally {
    times.push(`${name.padEnd(16)}${((performance.now() - started) / 1000).toFixed(0).padStart(4)} s`);
  }
}

/** Whatever fails here fails again in `provideEditor`, which reports it. */
function installEditorMeanwhile() {
  const script = 'import("./scripts/test-editor.mjs").then(({ provideEditor }) => provideEditor())';
  return once(spawn(process.execPath, ["-e", script], { cwd: root, stdio: "ignore" }), "exit");
}

async function testInEditor(installing) {
  let editor;
  try {
    editor = await phase("editor's install", () => installing.then(provideEditor));
  } catch (error) {
    const rule = "!".repeat(80);
    const notice = `${rule}\nTHE REAL-EDITOR TESTS DID NOT RUN: no editor could be installed.\n${error.message}\n${rule}`;
    if (process.env.CI) throw new Error(notice);
    return console.warn(`\n${notice}`);
  }
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "drydock-package-"));
  try {
    const vsix = await phase("package", () => packVsix({ dir }));
    const env = { ...process.env, DRYDOCK_TEST_EDITOR: editor.kind, DRYDOCK_TEST_VSIX: vsix };
    await phase("test:editor", () => npm(["run", "test:editor"], { env }));
  } finally {
    fs.rmSync(dir, { recursive: true, force: true });
  }
}

await withToolchain(async () => {
  const installing = installEditorMeanwhile();
  try {
    for (const script of ["lint", "types", "build", "test:unit"]) await phase(script, () => npm(["run", script]));
    await testInEditor(installing);
  } finally {
    console.log(`\n${times.join("\n")}`);
  }
});
