// What tracking a command's changes adds to it in a large git workspace, beside a `git status` of the same files.
// Run with: node --experimental-transform-types test/bench/command-changes.ts [FILES]
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { FolderSnapshot } from "../../src/tools/commands/folder-snapshot.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";

const FILES = Number(process.argv[2] ?? 50_000);
const project = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-bench-")));
const git = (...args) => execFileSync("git", args, { cwd: project, stdio: "ignore" });
const fileOf = (n) => path.join(project, `d${Math.floor(n / 20)}`, `file-${n}.ts`);

async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

try {
  for (let n = 0; n < FILES; n++) {
    if (n % 20 === 0) fs.mkdirSync(path.dirname(fileOf(n)));
    fs.writeFileSync(fileOf(n), `export const value = ${n % 100};\n`);
    fs.utimesSync(fileOf(n), 1e9, 1e9);
  }
  git("init");
  git("add", ".");
  const ripgrep = await findRipgrep();
  const status = await timed(() => git("status"));
  const tracking = await timed(async () => {
    const snapshot = await FolderSnapshot.take(project, ripgrep);
    fs.writeFileSync(fileOf(0), "changed\n");
    const changes = await snapshot.changes();
    assert.deepEqual(
      changes.map(({ versions }) => String(versions.before)),
      ["export const value = 0;\n"],
    );
  });
  console.log(`${FILES} files: ${tracking.toFixed(0)} ms, ${(tracking / status).toFixed(1)} times git status`);
} finally {
  fs.rmSync(project, { recursive: true, force: true });
}
