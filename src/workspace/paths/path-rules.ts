import { statSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { fileURLToPath } from "node:url";
import ignore, { type Ignore } from "ignore";
import { logged } from "../../platform/log.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { ifExistsSync, lstatIfExists } from "../../storage/files.ts";
import type { Layer } from "../layer.ts";
import { decodeText } from "../text/codec.ts";
import { resolveLinks } from "./resolve-links.ts";
import { ancestorsOf, below, joinPath, type Root, type Roots, within } from "./roots.ts";
import { GlobList, type Scope } from "./scopes.ts";
import { holdsToken, isInGit, isProtected, isSecret, isUnsafeOnWindows, PROTECTED_NAMES } from "./special-names.ts";

/** A folder or file from outside the workspace, under a name such as "@output" or "@skills/release". */
export interface Mount {
  name: string;
  dir: string;
  writable?: boolean;
}

/** A path that has passed the rules. */
export interface Place {
  /** Canonical, with links resolved; "" is the top. */
  path: string;
  /** Canonical in form, but as it was asked for. */
  asked: string;
  secret: boolean;
  /** Set outside the workspace. `file` is missing for a name that only groups mounts, such as "@skills". */
  mounted?: { file?: string; writable: boolean };
}

/** Whether the rules let a canonical path be seen. */
export type Visible = (file: string, isFolder: boolean) => boolean;

/** Whoever is given this need not ask about each path. */
export const ALL_VISIBLE: Visible = () => true;

const MOUNT_NAMES = ["@skills", "@rules", "@output", "@artifacts"];
/** What common file systems allow for one name, in bytes, and for a whole path. */
const MAX_NAME_BYTES = 255;
const MAX_PATH_LENGTH = 4096;

/** The one place where a path from a model becomes a path that may be used. */
export class PathRules {
  mounts: Mount[] = [];
  private readable: GlobList[] = [];
  private writable: GlobList[] = [];
  private readonly ignoreFiles = new Map<Root, { version: string; rules: Ignore }>();

  constructor(
    private readonly roots: Roots,
    private readonly view: Layer,
  ) {}

  configure({ scopes, mounts }: { scopes: Scope[]; mounts: Mount[] }): void {
    const nocase = this.roots.all.some((root) => root.foldsCase);
    this.readable = scopes.flatMap(({ read }) => (read ? [new GlobList(read, nocase)] : []));
    this.writable = scopes.flatMap(({ write }) => (write ? [new GlobList(write, nocase)] : []));
    this.mounts = mounts.map((mount) => ({ ...mount, name: mount.name.replace(/\/+$/, "") }));
  }

  /** Whether a scope lets only some of the workspace be read. */
  get limitsReading(): boolean {
    return this.readable.length > 0;
  }

  async forReading(input: string): Promise<Place> {
    const place = await this.resolve(input, true);
    if (!place.mounted) await this.refuseHidden(place);
    return place;
  }

  /** With `followLast` false, a link at the end of the path stands for itself. */
  async forWriting(input: string, followLast = true): Promise<Place> {
    const place = await this.resolve(input, followLast);
    if (place.mounted?.writable) return place;
    if (place.mounted) {
      throw new DrydockError("path.read_only", `${place.path} is read-only. Write in the workspace or in @artifacts/.`);
    }
    if (isInGit(place.asked) || isInGit(place.path) || (await this.isLinkedAs([".git"], place.path))) {
      throw new DrydockError(
        "path.git",
        `${place.asked} belongs to git and is never written. Run git with run_command.`,
      );
    }
    await this.refuseHidden(place);
    const scope = this.writable.find((globs) => !globs.covers(place.path));
    if (scope) throw outOfScope(place, "write", scope);
    return place;
  }

  async isProtected(place: Place): Promise<boolean> {
    return isProtected(place.asked) || isProtected(place.path) || this.isLinkedAs(PROTECTED_NAMES, place.path);
  }

  /** The rules as they are now, in a form that is quick to ask of many paths. */
  async visibility(): Promise<Visible> {
    const ignored = await this.ignored();
    const hasRules = await Promise.all(this.roots.all.map((root) => this.ignoreFile(root)));
    if (!this.limitsReading && !hasRules.some(Boolean)) return ALL_VISIBLE;
    return (file, isFolder) => !ignored(file, isFolder) && !this.barringScope(file, isFolder);
  }

  private barringScope(file: string, isFolder: boolean): GlobList | undefined {
    return this.readable.find((globs) => !(isFolder ? globs.reaches(file) : globs.covers(file)));
  }

  private async refuseHidden(place: Place): Promise<void> {
    const ignored = await this.ignored();
    const isHidden = (isFolder: boolean) => ignored(place.path, isFolder) || ignored(place.asked, isFolder);
    // The disk is asked what is there only if that could matter.
    if (![false, true].some((isFolder) => isHidden(isFolder) || this.barringScope(place.path, isFolder))) return;
    const isFolder = (await this.view.stat(place.path))?.kind === "directory";
    if (isHidden(isFolder)) {
      throw new DrydockError(
        "path.hidden",
        `${place.asked} is hidden by .drydockignore. Work without it, or ask the user to change that file.`,
      );
    }
    const scope = this.barringScope(place.path, isFolder);
    if (scope) throw outOfScope(place, "read", scope);
  }

  private async resolve(input: string, followLast: boolean): Promise<Place> {
    const text = tidy(input);
    const mounted = await this.resolveMounted(text, input.startsWith("@"));
    if (mounted) return mounted;
    if (text === "") return { path: "", asked: "", secret: false };

    const single = this.roots.rootOf("");
    if (!single && below("..", text) !== undefined) throw outside(input);
    const wanted = path.isAbsolute(text) ? path.resolve(text) : this.roots.absolute(text);
    // Windows sends the user's credentials to a server as soon as a path on it is looked up.
    if (wanted.startsWith("\\\\") && this.roots.relative(wanted) === undefined) throw outside(input);
    const removed = this.view.removedLinks().map((link) => this.roots.absolute(link));
    const keepLast = !followLast && lstatIfExists(wanted)?.isSymbolicLink();
    const real = keepLast
      ? path.join(await resolveLinks(path.dirname(wanted), removed), path.basename(wanted))
      : await resolveLinks(wanted, removed);
    const resolved = this.roots.relative(real);
    const asked = this.roots.relative(wanted);
    if (resolved === undefined) throw outside(input, asked !== undefined);
    const file = this.spelledAsDrafted(resolved);
    return { path: file, asked: asked ?? file, secret: isSecret(file) || isSecret(asked ?? file) || holdsToken(real) };
  }

  private async resolveMounted(text: string, explicit: boolean): Promise<Place | undefined> {
    const top = text.split("/", 1)[0] ?? "";
    if (!MOUNT_NAMES.includes(top) && !this.mounts.some(({ name }) => below(top, name) !== undefined)) return undefined;
    const mount = this.mounts.find(({ name }) => below(name, text) !== undefined);
    // A real folder of the same name keeps the paths that no mount claims, and all those led by "./".
    if (!(mount && explicit) && (await this.view.stat(top))) return undefined;
    const place = { path: text, asked: text, secret: isSecret(text) };
    if (!mount) return { ...place, mounted: { writable: false } };
    const dir = await resolveLinks(path.resolve(mount.dir));
    const file = await resolveLinks(path.join(dir, below(mount.name, text) ?? ""));
    if (within(dir, file) === undefined) throw outside(text, true);
    const secret = place.secret || isSecret(file.replaceAll(path.sep, "/"));
    return { ...place, secret, mounted: { file, writable: mount.writable ?? false } };
  }

  /** The disk cannot correct the case of a name that exists only in the draft. */
  private spelledAsDrafted(file: string): string {
    if (!this.roots.rootOf(file)?.foldsCase) return file;
    for (const prefix of [file, ...ancestorsOf(file)]) {
      const spelling = this.view.draftedSpelling(prefix);
      if (spelling) return spelling + file.slice(prefix.length);
    }
    return file;
  }

  /** Whether one of these names at the top of the file's root leads, through links, to the file or above it. */
  private async isLinkedAs(names: string[], file: string): Promise<boolean> {
    const root = this.roots.rootOf(file);
    if (!root) return false;
    // Most of the names are absent, which is far cheaper to learn than to fail at resolving each.
    const present = names.map((name) => path.join(root.path, name)).filter((name) => lstatIfExists(name));
    const targets = await Promise.all(present.map((name) => resolveLinks(name).catch(logged(`Resolving ${name}`))));
    const holds = (target: string) => within(target, this.roots.absolute(file)) !== undefined;
    return targets.some((target) => target && within(root.path, target) && holds(target));
  }

  private async ignored(): Promise<Visible> {
    const lists = await Promise.all(this.roots.all.map((root) => this.ignoreFile(root)));
    return (file, isFolder) =>
      this.roots.all.some((root, index) => {
        const rules = lists[index];
        if (!rules) return false;
        // A root's rules also cover a root that is nested in it.
        const rest =
          below(root.prefix, file) ?? (this.roots.rootOf(file) && within(root.path, this.roots.absolute(file)));
        return Boolean(rest) && rules.ignores(isFolder ? `${rest}/` : `${rest}`);
      });
  }

  /** Read from the disk, never from the draft, or a model could unhide files by drafting a change to it. */
  private async ignoreFile(root: Root): Promise<Ignore | undefined> {
    const file = path.join(root.path, ".drydockignore");
    const stats = ifExistsSync(() => statSync(file, { throwIfNoEntry: false }));
    if (!stats?.isFile()) return undefined;
    const version = `${stats.ino}:${stats.size}:${stats.mtimeMs}:${stats.ctimeMs}`;
    if (this.ignoreFiles.get(root)?.version !== version) {
      const { text } = await fs
        .readFile(file)
        .then(decodeText)
        .catch((cause) => {
          const name = joinPath(root.prefix, ".drydockignore");
          throw new DrydockError("path.ignore_unreadable", `${name} cannot be read as text. Repair it.`, { cause });
        });
      const rules = ignore({ ignorecase: root.foldsCase, allowRelativePaths: true }).add(text);
      this.ignoreFiles.set(root, { version, rules });
    }
    return this.ignoreFiles.get(root)?.rules;
  }
}

/** Forward slashes, no "." or ".." inside, no slash at the end, and "" for the top. */
function tidy(input: string): string {
  const invalid = (reason: string) =>
    new DrydockError("path.invalid", `${JSON.stringify(input.slice(0, 200))} is not a usable path: ${reason}.`);
  if (input.length > MAX_PATH_LENGTH) throw invalid("it is too long. Give only the file's path");
  const given = input.startsWith("file:///") ? pathOfUrl(input) : input;
  if (given === undefined) throw invalid("it is a malformed file URL. Give the path itself");
  if (/[\0\r\n]/.test(given) || !given.isWellFormed()) throw invalid("it holds a control character. Leave that out");
  const slashed = given.replaceAll("\\", "/");
  const windows = process.platform === "win32";
  const drive = /^[a-z]:(\/|$)/i.test(slashed);
  if (/^~(\/|$)/.test(slashed) || (drive && !windows)) throw outside(input);
  if (windows && slashed.startsWith("//")) return path.win32.normalize(slashed).replaceAll("\\", "/");
  const text = path.posix.normalize(slashed).replace(/(?<=.)\/$/, "");
  for (const name of text.split("/").slice(drive ? 1 : 0)) {
    if (Buffer.byteLength(name) > MAX_NAME_BYTES) throw invalid(`a name is over ${MAX_NAME_BYTES} bytes. Shorten it`);
    if (windows && !/^\.\.?$/.test(name) && isUnsafeOnWindows(name)) throw invalid("Windows forbids it. Rename it");
  }
  return text === "." ? "" : text;
}

function pathOfUrl(url: string): string | undefined {
  try {
    return fileURLToPath(url);
  } catch {
    return undefined;
  }
}

function outside(input: string, throughLink = false): DrydockError {
  // Small models invent a leading "/path/to/", and need to see a path without one.
  const named = /\.\w+$/.test(input) ? `, such as "${path.basename(input)}"` : ', which is "."';
  const example = !throughLink && path.isAbsolute(input) ? named : "";
  return new DrydockError(
    "path.outside",
    `${input} ${throughLink ? "leads through a link to a place" : "is"} outside the workspace. Use a path inside it, relative to its top${example}.`,
  );
}

function outOfScope(place: Place, verb: string, { globs }: GlobList): DrydockError {
  const allowed = globs.length > 0 ? `may ${verb} only ${globs.join(", ")}` : `may not ${verb} workspace files`;
  return new DrydockError(
    "path.out_of_scope",
    `${place.path || "."} is out of bounds: this profile ${allowed}. Keep within that, or tell the user what is needed.`,
  );
}
