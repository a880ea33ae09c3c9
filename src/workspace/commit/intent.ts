import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { mapLimited } from "../../platform/concurrency.ts";
import { isValid } from "../../platform/validate.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { isRecord, nullable, parseJson } from "../../protocol/schema.ts";
import type { BlobStore } from "../../storage/blobs.ts";
import { verifyChecksum, withChecksum } from "../../storage/checksum.ts";
import { ifExists, lstatIfExists, syncDir, writeAtomic } from "../../storage/files.ts";
import type { FileState } from "../file-state.ts";
import { type Roots, within } from "../paths/roots.ts";
import { FORMAT_VERSION, newerFormat, StoredFile } from "./log-file.ts";

/** The change to one file on the disk. Paths are absolute, except `path`. */
const Step = Type.Object({
  path: Type.String(),
  file: Type.String(),
  before: nullable(StoredFile),
  after: nullable(StoredFile),
  /** The stem of the step's temporary files. */
  temp: Type.String(),
  /** The file has other hard links, or an owner that a new file could not be given. */
  inPlace: Type.Optional(Type.Boolean()),
});
export type Step = Static<typeof Step>;

/** Everything that a transaction is about to do, written down before it does any of it. */
const Intent = Type.Object({
  version: Type.Integer(),
  /** The transaction has happened exactly if the log has a record with this id. */
  id: Type.String(),
  /** What to call it in a message. */
  label: Type.String(),
  /** Where the workspace's folders were. Version 0.1.0 did not say. */
  roots: Type.Optional(Type.Array(Type.String())),
  steps: Type.Array(Step),
  /** Folders to create, outermost first. */
  make: Type.Array(Type.String()),
  /** Folders to remove afterwards if they are empty. */
  prune: Type.Array(Type.String()),
});
export type Intent = Static<typeof Intent>;

/** `next` is the staged version and `old` the displaced one. `back` and `out` are the same for a rollback. */
export function tempsOf({ temp }: Step): { next: string; old: string; back: string; out: string } {
  return { next: `${temp}.new`, old: `${temp}.old`, back: `${temp}.back`, out: `${temp}.out` };
}

export async function loadFile(blobs: BlobStore, stored: StoredFile | null): Promise<FileState | null> {
  return stored && { bytes: await blobs.get(stored.hash), mode: stored.mode };
}

export async function storeVersions(
  blobs: BlobStore,
  versions: { before: FileState | null; after: FileState | null },
): Promise<{ before: StoredFile | null; after: StoredFile | null }> {
  const store = async (file: FileState | null) => file && { hash: await blobs.put(file.bytes), mode: file.mode };
  const [before = null, after = null] = await mapLimited([versions.before, versions.after], store);
  return { before, after };
}

/** Where the intent of the one transaction in flight is kept. */
export class IntentFile {
  constructor(
    private readonly file: string,
    private readonly roots: Roots,
  ) {}

  exists(): boolean {
    return lstatIfExists(this.file) !== undefined;
  }

  /** With its paths in the workspace as it lies now, which may have moved since. */
  async read(): Promise<Intent | undefined> {
    const text = await ifExists(fs.readFile(this.file, "utf8"));
    if (text === undefined) return undefined;
    const intent = parseJson(text);
    if (isRecord(intent) && Number(intent.version) > FORMAT_VERSION) throw newerFormat(this.file);
    if (isRecord(intent) && verifyChecksum(text, intent) !== "bad" && isValid(Intent, intent)) {
      return relocate(intent, this.roots);
    }
    throw new DrydockError(
      "storage.damaged",
      `${this.file} is damaged, so an interrupted commit may be half made. Check your files: a .drydock-*.old beside one is its earlier version. Then move ${path.basename(this.file)} away to commit again.`,
    );
  }

  async write(intent: Intent): Promise<void> {
    await writeAtomic(this.file, withChecksum(JSON.stringify(intent)));
    await syncDir(path.dirname(this.file));
  }

  /** Not waited onto the disk: if a power cut brings the intent back, it is recovered again to the same end. */
  async clear(): Promise<void> {
    await ifExists(fs.unlink(this.file));
  }
}

function relocate(intent: Intent, roots: Roots): Intent {
  const [first] = intent.steps;
  const now = roots.all.map((root) => root.path);
  const soleRoot = first && now.length === 1 ? [path.resolve(first.file, ...first.path.split("/").fill(".."))] : now;
  const then = intent.roots ?? soleRoot;
  if (then.every((dir) => now.includes(dir))) return intent;
  const moves = then.map((from, index) => ({ from, to: now.includes(from) ? from : (now[index] ?? from) }));
  moves.sort((a, b) => b.from.length - a.from.length);
  const moved = (file: string) => {
    const move = moves.find(({ from }) => within(from, file) !== undefined);
    return move ? path.join(move.to, path.relative(move.from, file)) : file;
  };
  return {
    ...intent,
    steps: intent.steps.map((step) => ({ ...step, file: moved(step.file), temp: moved(step.temp) })),
    make: intent.make.map(moved),
    prune: intent.prune.map(moved),
  };
}
