// How long it takes to prepare a mirror of a large workspace in which little has changed.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { Mirrors } from "../../src/sandbox/mirror/mirrors.ts";
import { fileName, sourceTree } from "./support/fixtures.ts";
import { alternate, median, verdict } from "./support/measure.ts";
import { openDraft } from "./support/open-draft.ts";
import { watchStalls } from "./support/stalls.ts";

const FILES = 50_000;
const RUNS = 5;
const TARGET_MS = 1500;

const project = sourceTree(FILES, { inGit: true });
const { workspace } = await openDraft(project);
let round = 0;

/** Times one preparation with three drafted files, and checks what it gave. */
async function prepare(mirrors) {
  const content = `round ${++round}`;
  const drafted = [0, 1, 2].map((n) => fileName((round * 7919 + n * 104_729) % FILES));
  const overlay = new Map(drafted.map((name) => [name, { bytes: Buffer.from(content) }]));
  const stopWatching = watchStalls();
  const cpu = process.cpuUsage();
  const started = performance.now();
  const mirror = await mirrors.open(overlay, "check");
  const ms = performance.now() - started;
  const { user, system } = process.cpuUsage(cpu);
  const stallMs = Math.max(...stopWatching().map(({ own }) => own));
  for (const name of drafted)
    assert.equal(fs.readFileSync(mirror.paths.path(path.join(project, name)), "utf8"), content);
  await mirror.release();
  return { ms, cpuMs: (user + system) / 1000, stallMs };
}

function row(label, runs, most) {
  const [ms, cpuMs] = ["ms", "cpuMs"].map((field) => Math.round(median(runs.map((run) => run[field]))));
  const stallMs = Math.round(Math.max(...runs.map((run) => run.stallMs)));
  console.log(`${label}: ${ms} ms${verdict(ms, most)}, ${cpuMs} ms of processor time, longest stall ${stallMs} ms`);
}

const mirrors = new Mirrors(workspace);
row(`First sync of ${FILES} files`, [await prepare(mirrors)]);
const later = await alternate(RUNS, { same: () => prepare(mirrors), fresh: () => prepare(new Mirrors(workspace)) });
row("3 files changed", later.same, TARGET_MS);
row("3 files changed, nothing kept in memory", later.fresh, TARGET_MS);
