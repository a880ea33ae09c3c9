import { posix } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { IMPLIED_FOLDER, type Kind, type Stat } from "../../workspace/layer.ts";
import { below, joinPath } from "../../workspace/paths/roots.ts";
import { isScratch, type Stage } from "./stage.ts";

/** Where the workspace appears when it has no one POSIX path: on Windows, or with several folders. */
const STAND_IN_ROOT = "/workspace";
/** Held in memory. Process substitution goes through /dev/fd. */
const SCRATCH_FOLDERS = ["/tmp", "/dev/fd"];

export interface Place {
  /** A canonical path, or the absolute path of something that is not in the workspace. */
  key: string;
  secret?: boolean;
  stat?: Stat;
}

/** Says what is at a path of the shell's: in the stage, else in the draft, whose path rules apply. */
export class Places {
  readonly root: string;
  private readonly located = new Map<string, Promise<Place>>();
  private readonly listed = new Map<string, Promise<Map<string, Kind>>>();

  constructor(
    private readonly draft: Draft,
    private readonly stage: Stage,
  ) {
    const [first, second] = draft.workspace.folders;
    this.root = first?.path.startsWith("/") && first.path !== "/" && !second ? first.path : STAND_IN_ROOT;
  }

  /** With `follow` false, a link at the end of the path stands for itself. */
  async find(path: string, follow = true): Promise<Place> {
    const place = (!follow && (await this.linkAt(path))) || (await this.beneathStage(path));
    const entry = this.stage.get(place.key);
    if (!entry) return place;
    if (entry.kind === "removed") return { ...place, stat: undefined };
    if (entry.kind === "directory") return { ...place, stat: (!entry.replaces && place.stat) || IMPLIED_FOLDER };
    const mode = entry.mode ?? (place.stat?.kind === "file" ? place.stat.mode : 0o644);
    return { ...place, stat: { kind: "file", size: entry.size, mode, mtimeMs: Date.now() } };
  }

  async children(path: string): Promise<Map<string, Kind>> {
    const { key, stat } = await this.beneathStage(path);
    if (isScratch(key)) this.refuseOutside(key);
    const children = new Map(!isScratch(key) && stat?.kind === "directory" ? await this.draftChildren(key) : []);
    for (const [name, entry] of this.stage.childrenOf(key)) {
      if (entry.kind === "removed") children.delete(name);
      else if (entry.kind === "file" || entry.replaces || !children.has(name)) children.set(name, entry.kind);
    }
    return children;
  }

  pathOf(key: string): string {
    return posix.resolve(this.root, key);
  }

  /** Throws unless a key that is not in the workspace is a scratch path. */
  refuseOutside(key: string): void {
    const scratch = SCRATCH_FOLDERS.find((folder) => below(folder, key) !== undefined);
    // A workspace may itself be under /tmp. A write beside it must not seem to succeed.
    const isAround = scratch && key !== scratch && below(key.split("/", 3).join("/"), this.root) !== undefined;
    if (scratch && !isAround) return;
    throw new DrydockError("path.outside", `${key} is outside the workspace. Use a path inside it, or /tmp.`);
  }

  /** To be called when the draft has changed. */
  forget(): void {
    this.located.clear();
    this.listed.clear();
  }

  private draftPath(path: string): string | undefined {
    return below(this.root, path) ?? this.draft.workspace.relative(path);
  }

  private async beneathStage(path: string): Promise<Place> {
    const inside = this.draftPath(path);
    if (inside !== undefined) {
      const locate = () => this.draft.locate(inside).then(({ path: key, secret, stat }) => ({ key, secret, stat }));
      return remembered(this.located, inside, locate);
    }
    const leadsSomewhere = [this.root, ...SCRATCH_FOLDERS].some((folder) => below(path, folder) !== undefined);
    if (path === "/" || leadsSomewhere) return { key: path, stat: IMPLIED_FOLDER };
    this.refuseOutside(path);
    return { key: path };
  }

  private async linkAt(path: string): Promise<Place | undefined> {
    if (!this.draftPath(path)) return undefined;
    const { key, stat } = await this.beneathStage(posix.dirname(path));
    const name = posix.basename(path);
    if (isScratch(key) || stat?.kind !== "directory") return undefined;
    if ((await this.draftChildren(key)).get(name) !== "link") return undefined;
    return { key: joinPath(key, name), stat: { kind: "link", size: 0, mode: 0o777, mtimeMs: stat.mtimeMs } };
  }

  private draftChildren(key: string): Promise<Map<string, Kind>> {
    return remembered(this.listed, key, () => this.draft.children(key));
  }
}

function remembered<T>(cache: Map<string, T>, key: string, compute: () => T): T {
  const value = cache.get(key) ?? compute();
  cache.set(key, value);
  return value;
}
