import fs from "node:fs/promises";
import { ifExists } from "../storage/files.ts";
import { WorkspaceStorage } from "../storage/workspace-storage.ts";
import type { Buffers } from "./buffers.ts";
import { CommitLog } from "./commit-log.ts";
import { isLink, refuseSpecial } from "./file-state.ts";
import { LiveFiles } from "./live-files.ts";
import { type Folder, Roots } from "./paths/roots.ts";

export type { Folder };

/** The user's folders, and what Drydock stores about them. Opening one stores nothing new. */
export class Workspace {
  /** With real paths and distinct names. */
  readonly folders: Folder[];
  readonly storage: WorkspaceStorage;
  readonly storageDir: string;
  readonly buffers?: Buffers;
  readonly commits: CommitLog;
  /** What recovery did, in words for the user. Grows if a later commit finds a crash, or has to rescue a file. */
  readonly recovered: string[] = [];

  private constructor(
    readonly files: LiveFiles,
    home: string,
    readonly ripgrep: () => Promise<string>,
    redact = (text: string) => text,
  ) {
    this.folders = files.roots.all.map(({ name, path }) => ({ name, path }));
    this.storage = new WorkspaceStorage(home, this.folders);
    this.storageDir = this.storage.dir;
    this.buffers = files.buffers;
    this.commits = new CommitLog(this.storageDir, files, (note) => this.recovered.push(note), redact);
  }

  static async open(options: {
    folders: Folder[];
    home: string;
    buffers?: Buffers;
    ripgrep: () => Promise<string>;
    /** Keeps keys out of the messages in the commit log. */
    redact?: (text: string) => string;
  }): Promise<Workspace> {
    const files = new LiveFiles(await Roots.open(options.folders), options.buffers, () => workspace.commits.atRest());
    const workspace: Workspace = new Workspace(files, options.home, options.ripgrep, options.redact);
    workspace.recovered.push(...(await workspace.storage.open()));
    await workspace.commits.open();
    return workspace;
  }

  absolute(file: string): string {
    return this.files.roots.absolute(file);
  }

  /** The canonical form of an absolute path, or undefined if it is outside. Links below a folder are not resolved. */
  relative(absolute: string): string | undefined {
    return this.files.roots.relative(absolute);
  }

  /** The unsaved document, else the disk. For the host's own use: it applies no path rules, and follows links. */
  async read(file: string): Promise<Uint8Array | null> {
    const found = await this.files.file(file);
    if (found && !isLink(found)) return found.bytes;
    const stats = await ifExists(fs.stat(this.absolute(file)));
    if (!stats || stats.isDirectory()) return null;
    refuseSpecial(stats, file);
    return fs.readFile(this.absolute(file));
  }
}
