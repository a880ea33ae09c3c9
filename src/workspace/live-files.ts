import fs from "node:fs/promises";
import { logged } from "../platform/log.ts";
import { codeOf, DrydockError } from "../protocol/errors.ts";
import { ifExists } from "../storage/files.ts";
import type { Buffers } from "./buffers.ts";
import {
  diskHolds,
  explainSystemError,
  type FileState,
  isLink,
  isRealPath,
  modeOf,
  readDisk,
  statDisk,
} from "./file-state.ts";
import { addChildren, IMPLIED_FOLDER, type Kind, kindOf, type Layer, type Stat, statOf } from "./layer.ts";
import { resolveLinks } from "./paths/resolve-links.ts";
import { below, type Roots } from "./paths/roots.ts";
import { decodeText } from "./text/codec.ts";
import { encodeExactly } from "./text-work.ts";

const SHARED_BYTES = 1024 * 1024;

/** The workspace as the user sees it: unsaved documents over the disk. */
export class LiveFiles implements Layer {
  private readonly large = new Map<string, WeakRef<Uint8Array>>();

  constructor(
    readonly roots: Roots,
    readonly buffers: Buffers | undefined,
    /** Resolves when no transaction is under way. */
    private readonly atRest: () => Promise<void>,
  ) {}

  /** The user's `files.encoding` for a file. */
  hint(path: string): string | undefined {
    return this.buffers?.encoding(this.roots.absolute(path));
  }

  /** The editor's path of each unsaved document in the workspace, by canonical path. */
  async unsaved(): Promise<Map<string, string>> {
    const documents = new Map<string, string>();
    for (const document of this.buffers?.unsaved() ?? []) {
      const path = this.roots.relative(
        (await resolveLinks(document).catch(logged(`Resolving ${document}`))) ?? document,
      );
      if (path) documents.set(path, document);
    }
    return documents;
  }

  async file(path: string): Promise<FileState | null> {
    const document = (await this.unsaved()).get(path);
    // The text comes first: if the user saves in between, the disk is then no older than it.
    const text = document && this.buffers?.text(document);
    const read = () => this.readDisk(path).catch((error) => unreadable(path, error));
    // Another process's commit may have deleted the file, and may yet be rolled back.
    const disk = (await read()) ?? (await this.atRest().then(read));
    if (!document || text === undefined || isLink(disk)) return disk;
    return { bytes: await this.encode(disk, text, path), mode: disk?.mode, buffer: { path: document, text } };
  }

  async stat(path: string): Promise<Stat | undefined> {
    if (!this.roots.rootOf(path)) return path ? undefined : IMPLIED_FOLDER;
    const stats = await statDisk(this.roots.absolute(path)).catch((error) => unreadable(path, error));
    const unsaved = await this.unsaved();
    const size = unsaved.has(path) ? (await this.file(path).catch(logged(`Loading ${path}`)))?.bytes.length : undefined;
    if (size !== undefined)
      return { mode: 0o644, ...(stats && statOf(stats)), kind: "file", size, mtimeMs: Date.now() };
    if (stats) return statOf(stats);
    return [...unsaved.keys()].some((other) => below(path, other)) ? IMPLIED_FOLDER : undefined;
  }

  async children(dir: string): Promise<Map<string, Kind>> {
    if (!this.roots.rootOf(dir)) return new Map(dir ? [] : this.roots.all.map(({ name }) => [name, "directory"]));
    const absolute = this.roots.absolute(dir);
    const children = (await isRealPath(absolute))
      ? await readChildren(absolute).catch((error) => unreadable(dir, error))
      : new Map<string, Kind>();
    return addChildren(children, dir, (await this.unsaved()).keys());
  }

  async overlay(): Promise<Map<string, FileState | null>> {
    const files = new Map<string, FileState | null>();
    for (const path of (await this.unsaved()).keys()) {
      // One document that is too large to load must not stop every search; its saved version stands in.
      const file = await this.file(path).catch(logged(`Loading ${path}`));
      if (file?.buffer) files.set(path, file);
    }
    return files;
  }

  draftedSpelling(): undefined {
    return undefined;
  }

  removedLinks(): string[] {
    return [];
  }

  /** One edit and its commit read a file several times. While a large one is unchanged, they share one copy. */
  private async readDisk(path: string): Promise<FileState | null> {
    const file = this.roots.absolute(path);
    const bytes = this.large.get(path)?.deref();
    const stats = bytes && (await diskHolds(file, { bytes })) && (await statDisk(file));
    if (bytes && stats) return { bytes, mode: modeOf(stats) };
    const disk = await readDisk(file, path);
    if (disk && disk.bytes.length > SHARED_BYTES) this.large.set(path, new WeakRef(disk.bytes));
    return disk;
  }

  /** Bytes that decode to exactly `text`, and that match the disk wherever the text does. */
  private async encode(disk: FileState | null, text: string, path: string): Promise<Uint8Array> {
    const hint = this.hint(path);
    try {
      const bytes = await encodeExactly(disk?.bytes ?? null, text, hint);
      if ((await decodeText(bytes, hint)).text === text) return bytes;
    } catch (error) {
      if (!["text.unencodable", "file.binary"].includes(codeOf(error) ?? "")) throw error;
    }
    // The user typed something that the file's encoding cannot hold. The BOM overrides any hint.
    return Buffer.from(`\ufeff${text}`);
  }
}

export async function readChildren(dir: string): Promise<Map<string, Kind>> {
  const entries = (await ifExists(fs.readdir(dir, { withFileTypes: true }))) ?? [];
  return new Map(entries.map((entry) => [entry.name, kindOf(entry)]));
}

function unreadable(path: string, cause: unknown): never {
  const reason = explainSystemError(cause);
  if (!reason) throw cause;
  throw new DrydockError("file.unreadable", `${path || "."} cannot be read: ${reason} and try again.`, { cause });
}
