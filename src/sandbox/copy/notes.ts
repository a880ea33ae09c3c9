import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import type { Pace } from "../../platform/pace.ts";
import { ifExists, makePrivateDir, whenFree } from "../../storage/files.ts";

// Notes by path, kept between processes. Each holds the stamp that it is true of, so old notes only cost time.

/** Notes on one line, which is parsed in one go. */
const BATCH = 2000;

/** Those past a damaged line are left out. */
export async function readNotes<T>(file: string, pace: Pace): Promise<Map<string, T>> {
  const notes = new Map<string, T>();
  for (const line of (await ifExists(fs.readFile(file, "utf8")))?.split("\n") ?? []) {
    try {
      for (const [key, note] of JSON.parse(line)) notes.set(key, note);
    } catch (error) {
      if (error instanceof SyntaxError || error instanceof TypeError) break;
      throw error;
    }
    if (pace.due) await pace.rest();
  }
  return notes;
}

export async function writeNotes<T>(file: string, notes: Iterable<[string, T]>): Promise<void> {
  await makePrivateDir(path.dirname(file));
  const temp = `${file}.${randomBytes(6).toString("hex")}.tmp`;
  try {
    await fs.writeFile(temp, linesOf(notes), { mode: 0o600 });
    await whenFree(() => fs.rename(temp, file));
  } finally {
    await fs.rm(temp, { force: true });
  }
}

function* linesOf<T>(notes: Iterable<[string, T]>): Generator<string> {
  let batch: [string, T][] = [];
  for (const entry of notes) {
    if (batch.push(entry) < BATCH) continue;
    yield `${JSON.stringify(batch)}\n`;
    batch = [];
  }
  yield JSON.stringify(batch);
}
