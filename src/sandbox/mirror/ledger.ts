import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import type { Pace } from "../../platform/pace.ts";
import { makePrivateDir, whenFree } from "../../storage/files.ts";

/** Notes by path, kept between processes. Each note holds the stamp that it is true of, so an old ledger only costs time. */
export type Ledger = Map<string, string>;

/** Notes on one line, which is parsed in one go. */
const BATCH = 2000;

/** A missing or damaged ledger is an empty one. */
export async function readLedger(file: string, pace: Pace): Promise<Ledger> {
  const ledger: Ledger = new Map();
  const text = await fs.readFile(file, "utf8").catch(() => "");
  for (const line of text.split("\n")) {
    try {
      for (const [key, note] of JSON.parse(line)) if (typeof note === "string") ledger.set(key, note);
    } catch {
      break;
    }
    if (pace.due) await pace.rest();
  }
  return ledger;
}

export async function writeLedger(file: string, ledger: Ledger): Promise<void> {
  await makePrivateDir(path.dirname(file));
  const temp = `${file}.${randomBytes(6).toString("hex")}.tmp`;
  try {
    await fs.writeFile(temp, linesOf(ledger), { mode: 0o600 });
    await whenFree(() => fs.rename(temp, file));
  } finally {
    await fs.rm(temp, { force: true });
  }
}

function* linesOf(ledger: Ledger): Generator<string> {
  let batch: [string, string][] = [];
  for (const entry of ledger) {
    if (batch.push(entry) < BATCH) continue;
    yield `${JSON.stringify(batch)}\n`;
    batch = [];
  }
  yield JSON.stringify(batch);
}
