import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { decodeUserText } from "../../library/user-files.ts";
import type { Overlay } from "../../sandbox/tree.ts";
import { isLink, sameContent } from "../../workspace/file-state.ts";
import { PathRules, type Visible } from "../../workspace/paths/path-rules.ts";
import { resolveLinks } from "../../workspace/paths/resolve-links.ts";
import { below, joinPath, type Root } from "../../workspace/paths/roots.ts";
import type { Workspace } from "../../workspace/workspace.ts";

/** A draft as a check sees it: fixed at one moment, and free of the path rules of whichever profile asked. */
export class DraftView {
  constructor(
    readonly workspace: Workspace,
    readonly root: Root,
    readonly overlay: Overlay,
  ) {}

  /** The canonical form of a path that starts from the check's folder. */
  canonical(file: string): string {
    return joinPath(this.root.prefix, path.posix.normalize(file.replaceAll("\\", "/")).replace(/^\.?\/?$|\/$/, ""));
  }

  /** Where a canonical path leads through the links on the disk. */
  async resolve(file: string): Promise<string> {
    if (this.overlay.has(file)) return file;
    const real = await resolveLinks(this.workspace.absolute(file)).catch(() => undefined);
    return (real && this.workspace.relative(real)) ?? file;
  }

  /** Undefined if there is no such file. */
  async text(file: string): Promise<string | undefined> {
    const drafted = this.overlay.get(await this.resolve(file));
    if (isLink(drafted)) return undefined;
    const bytes = drafted === undefined ? await this.workspace.read(file) : drafted?.bytes;
    return bytes ? decodeUserText(bytes) : undefined;
  }

  /** A folder is gone once the draft has deleted all that was in it. */
  async exists(asked: string): Promise<boolean> {
    const file = await this.resolve(asked);
    const inside = [...this.overlay].filter(([other]) => below(file, other) !== undefined);
    if (inside.some(([, state]) => state !== null)) return true;
    if (this.overlay.has(file)) return false;
    const absolute = this.workspace.absolute(file);
    if (inside.length === 0) return (await fs.stat(absolute).catch(() => undefined)) !== undefined;
    for (const name of await fs.readdir(absolute).catch(() => []))
      if (await this.exists(joinPath(file, name))) return true;
    return false;
  }

  /** What .drydockignore lets a confined command see. Undefined if the workspace has no such file. */
  async visibility(): Promise<Visible | undefined> {
    const { files } = this.workspace;
    const hides = files.roots.all.some((root) => existsSync(path.join(root.path, ".drydockignore")));
    return hides ? new PathRules(files.roots, files).visibility() : undefined;
  }

  /** Whether the draft, and not just the user's unsaved typing, has changed a file. */
  async isDrafted(file: string): Promise<boolean> {
    const state = this.overlay.get(file);
    return state !== undefined && !sameContent(state, await this.workspace.files.file(file).catch(() => null));
  }
}
