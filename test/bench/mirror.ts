// How long it takes to prepare a mirror of a large workspace in which little has changed.
// Run with: node --experimental-transform-types test/bench/mirror.ts [FILES]
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Mirrors } from "../../src/workspace/mirror/mirrors.ts";
import { Workspace } from "../../src/workspace/workspace.ts";

const FILES = Number(process.argv[2] ?? 50_000);
const ROUNDS = 5;
const TARGET_MS = 1500;

const top = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-bench-")));
const project = path.join(top, "project");
const nameOf = (n) => `packages/p${Math.floor(n / 1000)}/src/d${Math.floor(n / 20)}/file-${n}.ts`;

/** Times one preparation with three drafted files, and checks what it gave. */
async function prepare(mirrors, round) {
  const drafted = [0, 1, 2].map((n) => nameOf((round * 7919 + n * 104_729) % FILES));
  const overlay = new Map(drafted.map((name) => [name, { bytes: Buffer.from(`round ${round}`) }]));
  const cpu = process.cpuUsage();
  const started = performance.now();
  const mirror = await mirrors.open(overlay, "check");
  const ms = performance.now() - started;
  const { user, system } = process.cpuUsage(cpu);
  for (const name of drafted) {
    assert.equal(fs.readFileSync(mirror.paths.path(path.join(project, name)), "utf8"), `round ${round}`);
  }
  await mirror.release();
  return { ms, cpuMs: (user + system) / 1000 };
}

async function median(measure) {
  const times = [];
  for (let round = 1; round <= ROUNDS; round++) times.push(await measure(round));
  return times.sort((a, b) => a.ms - b.ms)[Math.floor(ROUNDS / 2)];
}

try {
  for (let n = 0; n < FILES; n++) {
    const file = path.join(project, nameOf(n));
    if (n % 20 === 0) fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(file, `export const value = ${n};\n`.repeat(40));
  }
  fs.writeFileSync(path.join(project, ".gitignore"), "node_modules\ndist\n*.log\n");
  const workspace = await Workspace.open({
    folders: [{ name: "project", path: project }],
    home: path.join(top, "home"),
  });
  const mirrors = new Mirrors(workspace);
  const delay = monitorEventLoopDelay({ resolution: 1 });
  delay.enable();
  const first = await prepare(mirrors, 0);
  const again = await median((round) => prepare(mirrors, round));
  const fromDisk = await median((round) => prepare(new Mirrors(workspace), ROUNDS + round));
  delay.disable();

  const row = (label, { ms, cpuMs }) => console.log(`${label}: ${ms.toFixed(0)} ms (${cpuMs.toFixed(0)} ms of CPU)`);
  row(`First sync of ${FILES} files`, first);
  row("3 files changed", again);
  row("3 files changed, nothing kept in memory", fromDisk);
  console.log(`Longest pause of the event loop: ${(delay.max / 1e6).toFixed(0)} ms`);
  console.log(`A later sync takes ${(again.ms / first.ms).toFixed(2)} of the first. The target is ${TARGET_MS} ms.`);
} finally {
  fs.rmSync(top, { recursive: true, force: true });
}
