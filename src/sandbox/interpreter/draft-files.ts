import fs from "node:fs/promises";
import { posix } from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Draft } from "../../workspace/draft.ts";
import { refuseLarge, specialFile } from "../../workspace/file-state.ts";
import type { Kind, Stat } from "../../workspace/layer.ts";
import { ancestorsOf, below, joinPath } from "../../workspace/paths/roots.ts";
import { isInGit, isSecret, mayHoldToken } from "../../workspace/paths/special-names.ts";
import { type ShellFiles, systemError } from "./messages.ts";
import type { Place, Places } from "./places.ts";
import { type Entry, isScratch, type Stage } from "./stage.ts";

type Found = Place & { path: string; stat: Stat };

/** The host's side of the shell's file system. Each call is checked in full before it changes anything. */
export class DraftFiles implements ShellFiles {
  /** Links are removed from the draft at once, since they decide what later paths mean. */
  readonly removedLinks: string[] = [];
  private readonly writable = new Set<string>();
  private overlay?: ReturnType<Draft["overlay"]>;

  constructor(
    private readonly draft: Draft,
    private readonly stage: Stage,
    private readonly places: Places,
  ) {}

  async stat(path: string, follow: boolean) {
    const { key, stat } = await this.places.find(path, follow);
    return stat && { ...stat, identity: this.places.pathOf(key) };
  }

  async list(path: string): Promise<Map<string, Kind>> {
    if ((await this.existing(path)).stat.kind !== "directory") throw systemError("ENOTDIR", path);
    return this.places.children(path);
  }

  async listWithSources(path: string) {
    const children = await this.list(path);
    const { key } = await this.places.find(path);
    const { workspace } = this.draft;
    this.overlay ??= this.draft.overlay();
    const overlay = await this.overlay;
    const sources = new Map<string, string>();
    const isMounted = this.draft.mounts.some(({ name }) => below(name, key) !== undefined);
    for (const [name, kind] of isScratch(key) || isMounted ? [] : children) {
      const file = joinPath(key, name);
      const isGuarded = isSecret(file) || mayHoldToken(file) || isInGit(file);
      if (kind === "file" && !isGuarded && !overlay.has(file) && !this.stage.get(file))
        sources.set(name, workspace.absolute(file));
    }
    return { children, sources };
  }

  async read(path: string): Promise<Uint8Array> {
    return this.contentOf(await this.existing(path));
  }

  async readLink(path: string): Promise<string> {
    const { key, stat } = await this.existing(path, false);
    if (stat.kind !== "link") throw systemError("EINVAL", path);
    return fs.readlink(this.draft.workspace.absolute(key));
  }

  async realPath(path: string): Promise<string> {
    return this.places.pathOf((await this.existing(path)).key);
  }

  async write(path: string, bytes: Uint8Array, append: boolean): Promise<void> {
    const { key, stat } = await this.fileTarget(path);
    if (append && stat && bytes.length === 0) return;
    const old = this.stage.get(key);
    const staged = old?.kind === "file" ? old : undefined;
    const pieces = append && stat ? (staged?.pieces ?? [await this.stage.read(key)]) : [];
    const size = bytes.length + (append ? (stat?.size ?? 0) : 0);
    refuseLarge(size, key);
    this.stage.checkRoom(old ? 0 : 1, size - (staged?.size ?? 0));
    pieces.push(bytes);
    await this.put(key, { kind: "file", pieces, size, mode: staged?.mode }, size === 0);
  }

  async makeFolder(path: string): Promise<void> {
    const { key, stat } = await this.places.find(path);
    if (stat?.kind === "directory") return;
    if (stat) throw systemError("EEXIST", path);
    if (isScratch(key)) this.places.refuseOutside(key);
    await this.refuseFileAbove(key);
    this.stage.checkRoom(1, 0);
    await this.put(key, { kind: "directory" });
  }

  async setMode(path: string, mode: number): Promise<void> {
    const found = await this.existing(path);
    if (found.stat.kind === "directory" || found.stat.mode === (mode & 0o777)) return;
    await this.checkWritable(path, found);
    this.stage.checkRoom(1, found.stat.size);
    await this.put(found.key, fileEntry(await this.contentOf(found), mode & 0o777));
  }

  async remove(path: string): Promise<void> {
    const tree = await this.tree(await this.existing(path, false));
    await this.checkRemovable(tree);
    await this.removeAll(tree);
  }

  async copy(from: string, to: string): Promise<void> {
    await this.transfer(await this.existing(from), to, false);
  }

  async move(from: string, to: string): Promise<void> {
    await this.transfer(await this.existing(from, false), to, true);
  }

  private async transfer(top: Found, to: string, moving: boolean): Promise<void> {
    const target = await this.places.find(to, !moving);
    if (below(top.key, target.key) !== undefined) throw systemError("EINVAL", to);
    const tree = await this.tree(top);
    const link = [...tree, target].find(({ stat }) => stat?.kind === "link");
    if (link) {
      throw new DrydockError(
        "shell.link",
        `${link.key} is a link, which a draft cannot move or copy. Use run_command.`,
      );
    }
    if (moving) await this.checkRemovable(tree);
    const times = moving ? 2 : 1;
    this.stage.checkRoom(times * tree.length, times * bytesIn(tree));

    const copies = await mapLimited(tree, (source) =>
      this.copyOf(source, to + source.path.slice(top.path.length), moving),
    );
    for (const [key, entry] of copies) await this.put(key, entry);
    if (moving) await this.removeAll(tree);
  }

  private async copyOf(source: Found, path: string, moving: boolean): Promise<[key: string, entry: Entry]> {
    if (source.stat.kind === "directory") {
      const { key, stat } = await this.places.find(path);
      if (stat && stat.kind !== "directory") throw systemError("ENOTDIR", path);
      if (isScratch(key)) this.places.refuseOutside(key);
      await this.refuseFileAbove(key);
      return [key, { kind: "directory" }];
    }
    const { key, stat } = await this.fileTarget(path);
    // A file that a redirection has just made has no mode of its own, so `x f > tmp && mv tmp f` keeps f's.
    const staged = this.stage.get(source.key);
    const isModeless = staged?.kind === "file" && staged.mode === undefined && source.stat.mode === 0o644;
    const mode = stat && (isModeless || !moving) ? stat.mode : source.stat.mode;
    return [key, fileEntry(await this.contentOf(source), mode)];
  }

  private async existing(path: string, follow = true): Promise<Found> {
    const { stat, ...place } = await this.places.find(path, follow);
    if (!stat) throw systemError("ENOENT", path);
    return { ...place, path, stat };
  }

  private async contentOf({ key, path, secret, stat }: Found): Promise<Uint8Array> {
    if (stat.kind === "directory") throw systemError("EISDIR", path);
    if (!secret) return this.stage.read(key);
    throw new DrydockError("path.secret", `${key} may hold secrets, so the shell skips it. read_file asks the user.`);
  }

  /** A place and all that is in it, each folder before its children. No link is followed. */
  private async tree(top: Found): Promise<Found[]> {
    const tree = [top];
    for (const { path, stat } of tree) {
      if (stat.kind !== "directory") continue;
      const names = [...(await this.places.children(path)).keys()];
      if (!isScratch(top.key)) this.stage.checkRoom(tree.length + names.length, 0);
      tree.push(...(await mapLimited(names, (name) => this.existing(posix.join(path, name), false))));
    }
    return tree;
  }

  private async fileTarget(path: string): Promise<Place> {
    const place = await this.places.find(path);
    if (place.stat?.kind === "directory") throw systemError("EISDIR", path);
    await this.checkWritable(path, place);
    if (!place.stat) await this.refuseFileAbove(place.key);
    return place;
  }

  private async checkWritable(path: string, { key, stat }: Place, removing = false): Promise<void> {
    if (isScratch(key)) return this.places.refuseOutside(key);
    if (!removing && this.writable.has(path)) return;
    if (stat?.kind === "special") throw specialFile(key);
    refuseLarge(stat?.size ?? 0, key);
    await this.draft.checkWritable(below(this.places.root, path) ?? key, { removing });
    if (!removing) this.writable.add(path);
  }

  private async checkRemovable(tree: Found[]): Promise<void> {
    const guarded = tree.filter(({ key, stat }) => stat.kind !== "directory" || isScratch(key));
    await mapLimited(guarded, (found) => this.checkWritable(found.path, found, true));
    const drafted = tree.filter(({ key }) => !isScratch(key) && !this.stage.get(key));
    this.stage.checkRoom(drafted.length, bytesIn(drafted));
  }

  private async removeAll(tree: Found[]): Promise<void> {
    for (const { key, stat } of tree) {
      if (stat.kind === "link") {
        await this.draft.remove(key);
        this.removedLinks.push(key);
        this.places.forget();
      } else this.stage.set(key, { kind: "removed", size: stat.kind === "file" ? stat.size : undefined });
    }
  }

  private async refuseFileAbove(key: string): Promise<void> {
    for (const folder of ancestorsOf(key).map((above) => this.places.pathOf(above))) {
      const kind = (await this.places.find(folder)).stat?.kind;
      if (kind === "directory") return;
      if (kind) throw systemError("ENOTDIR", folder);
    }
  }

  /** Missing folders are made on the way, as write_file makes them. */
  private async put(key: string, entry: Entry, opening = false): Promise<void> {
    for (const folder of ancestorsOf(key)) {
      if ((await this.places.find(this.places.pathOf(folder))).stat) break;
      this.stage.set(folder, { kind: "directory" });
    }
    this.stage.set(key, entry, { opening });
  }
}

function fileEntry(bytes: Uint8Array, mode: number): Entry {
  return { kind: "file", pieces: [bytes], size: bytes.length, mode };
}

function bytesIn(tree: Found[]): number {
  return tree.reduce((sum, { stat }) => sum + (stat.kind === "file" ? stat.size : 0), 0);
}
