import type { Dirent } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import ignore from "ignore";
import { codeOf, messageOf } from "../protocol/errors.ts";
import { ancestorsOf, below, joinPath, within } from "../workspace/paths/roots.ts";
import { isInGit, isSecret } from "../workspace/paths/special-names.ts";
import { type MarkdownFile, parseMarkdown } from "./front-matter.ts";
import { type Base, findBases, type Kind, type LibraryOptions, type Origin, type Place, placesIn } from "./places.ts";
import { FileFault, type LibraryProblem, type Notify } from "./problems.ts";
import { isAbsent, readUserText } from "./user-files.ts";

/** Rules and commands may be sorted into folders, but nobody nests them deeper than this. */
const MAX_DEPTH = 6;
export const MARKDOWN = /\.(md|mdc|markdown)$/i;

/** A file that was found. */
export interface Source {
  kind: Kind;
  name: string;
  /** Absolute. */
  file: string;
  origin: Origin;
}

/** What became of a file, for the view of the set-up. */
export interface InventoryItem extends Source {
  status: "loaded" | "skipped" | "broken";
  /** Why it was skipped or is broken, or which parts of it have no effect. */
  notes: string[];
  /** Where it is broken. */
  line?: number;
}

/** How a reader speaks of the file in hand. A notice is shown in the chat; a note, only in the view of the set-up. */
export interface Remarks {
  notify: Notify;
  note(text: string): void;
}

export type Loaded<T> = { kind: "ok"; value: T } | { kind: "broken"; problem: LibraryProblem };

/** Finds and reads library files, and records what became of each, so that one bad file stops no other. */
export class Finder {
  readonly problems: LibraryProblem[] = [];
  private readonly items = new Map<string, InventoryItem>();

  private constructor(
    readonly options: LibraryOptions,
    private readonly bases: Base[],
    /** The real folders that a project's files must be in, outermost first. */
    private readonly projectRoots: string[],
  ) {}

  static async open(options: LibraryOptions): Promise<Finder> {
    const bases = await findBases(options);
    const roots = await Promise.all(bases.filter(({ origin }) => origin === "project").map(({ dir }) => realPath(dir)));
    return new Finder(options, bases, roots.reverse());
  }

  get inventory(): InventoryItem[] {
    return [...this.items.values()].sort((a, b) => (a.file < b.file ? -1 : 1));
  }

  /** Where files of a kind are looked for, nearest first. */
  places(kind: Kind): Place[] {
    return placesIn(this.bases, kind);
  }

  /** A folder's entries by name. One that is there but cannot be listed is reported, and gives none. */
  async entries(dir: string): Promise<Dirent[]> {
    try {
      return (await fs.readdir(dir, { withFileTypes: true })).sort((a, b) => (a.name < b.name ? -1 : 1));
    } catch (error) {
      if (!isAbsent(error)) this.report(dir, 1, `Cannot list this folder: ${messageOf(error)}.`, "error");
      return [];
    }
  }

  /** The files under a place whose names match, READMEs aside. `name` is the path from it, with forward slashes. */
  async filesIn(place: Place, kind: Kind, wanted = MARKDOWN): Promise<(Source & { place: Place })[]> {
    const walk = async (dir: string, prefix: string[]): Promise<(Source & { place: Place })[]> => {
      const found = (await this.entries(dir)).map(async (entry) => {
        const parts = [...prefix, entry.name];
        const source = { kind, name: parts.join("/"), file: path.join(dir, entry.name), origin: place.origin, place };
        if (/^(\.|readme\.)/i.test(entry.name)) return [];
        if (!(await isFolder(entry, source.file))) {
          return wanted.test(entry.name) ? [source] : this.skip(source, "Only Markdown files are read here.");
        }
        return parts.length < MAX_DEPTH ? walk(source.file, parts) : this.skip(source, "It is nested too deep.");
      });
      return (await Promise.all(found)).flat();
    };
    return walk(place.path, []);
  }

  /** Those of the places that are files, whatever the case of their names. */
  async existingFiles(places: Place[]): Promise<Place[]> {
    const dirs = [...new Set(places.map((place) => path.dirname(place.path)))];
    const listings = new Map(await Promise.all(dirs.map(async (dir) => [dir, await this.entries(dir)] as const)));
    return places.flatMap((place) => {
      const { dir, base } = path.parse(place.path);
      const matches = listings.get(dir)?.filter((entry) => keyOf(entry.name) === keyOf(base) && !entry.isDirectory());
      return (matches ?? []).map(({ name }) => ({ ...place, path: path.join(dir, name) }));
    });
  }

  /** The first source of each name. The others are recorded as hidden by it. */
  nearest<T extends Source>(sources: T[]): T[] {
    const winners = nearest(sources);
    for (const source of sources) {
      const winner = winners.get(keyOf(source.name));
      if (winner && winner.file !== source.file) this.skip(source, `It is hidden by ${winner.file}.`);
    }
    return [...winners.values()];
  }

  /**
   * Reads a file and passes its text to `use`. A project's file must really be in the repository, or in `alsoWithin`:
   * otherwise a repository could send any file on the machine to the model with a link.
   */
  async read<T>(
    source: Source & { alsoWithin?: string },
    use: (text: string, remarks: Remarks) => T | Promise<T>,
  ): Promise<Loaded<T>> {
    const { file } = source;
    const item = this.record(source, "loaded", []);
    const note = (text: string) => void item.notes.push(text);
    try {
      if (source.origin === "project") await this.checkLinks(file, source.alsoWithin);
      const text = await readUserText(file);
      if (text === undefined) throw new FileFault(1, "This is a link to a file that does not exist.");
      const notify: Notify = (line, message) => note(this.report(file, line, message, "notice").message);
      const value = await use(text, { notify, note });
      // An agent's file says what it is called.
      item.name = source.name;
      return { kind: "ok", value };
    } catch (error) {
      const line = error instanceof FileFault ? error.line : 1;
      Object.assign(item, { status: "broken", notes: [messageOf(error)], line });
      return { kind: "broken", problem: this.report(file, line, messageOf(error), "error") };
    }
  }

  /** As `read`, for Markdown with front matter. */
  parse<T>(
    source: Source & { alsoWithin?: string },
    use: (markdown: MarkdownFile, remarks: Remarks) => T | Promise<T>,
  ): Promise<Loaded<T>> {
    const builtIn = source.origin === "built-in";
    return this.read(source, async (text, remarks) => use(await parseMarkdown(text, { builtIn }), remarks));
  }

  /** Records a file that is left out on purpose. Returns nothing to load. */
  skip(source: Source, reason: string): [] {
    this.record(source, "skipped", [reason]);
    return [];
  }

  report(file: string, line: number, message: string, severity: LibraryProblem["severity"]): LibraryProblem {
    const problem = { file, line, message, severity };
    if (!this.problems.some((known) => known.file === file && known.message === message)) this.problems.push(problem);
    return problem;
  }

  /** The path by which the model knows a file: in the workspace if it is there, and otherwise under `@rules/`. */
  nameFor(file: string): string {
    const { folders, home, userHome } = this.options;
    const prefixes = [
      ...folders.map((folder) => [folder.path, folders.length > 1 ? folder.name : ""]),
      ...this.projectRoots.map((root) => [root, `@rules/${path.basename(root)}`]),
      [home, "@rules"],
      [userHome, "@rules/home"],
      [path.parse(file).root, "@rules/disk"],
    ];
    const names = prefixes.map(([dir, prefix = ""]) => {
      const rest = dir ? within(dir, file) : undefined;
      return rest && joinPath(prefix, rest);
    });
    return names.find(Boolean) ?? file;
  }

  /** Why a project's file may not bring in the file at this real path, or undefined if it may. */
  async refusal(real: string, alsoWithin?: string): Promise<string | undefined> {
    const root = [...this.projectRoots, alsoWithin].find((dir) => dir && within(dir, real) !== undefined);
    if (!root) return "leads out of the workspace and its repository";
    const inside = within(root, real) ?? "";
    if (isSecret(inside) || isInGit(inside)) return `leads to ${inside}, which may hold secrets`;
    for (const dir of ["", ...ancestorsOf(inside)]) {
      const rules = await readUserText(path.join(root, dir, ".drydockignore"));
      const hides = ignore({ allowRelativePaths: true }).add(rules ?? "");
      if (hides.ignores(below(dir, inside) ?? "")) return `leads to ${inside}, which .drydockignore hides`;
    }
    return undefined;
  }

  private record({ kind, name, file, origin }: Source, status: InventoryItem["status"], notes: string[]) {
    const item: InventoryItem = { kind, name, file, origin, status, notes };
    this.items.set(`${kind}:${file}`, item);
    return item;
  }

  /** A file that keeps its name behind a linked folder is the file that it seems to be, so only its place counts. */
  private async checkLinks(file: string, alsoWithin: string | undefined): Promise<void> {
    const real = await realPath(file);
    const isInside = [...this.projectRoots, alsoWithin].some((dir) => dir && within(dir, real) !== undefined);
    if (real === file || (isInside && path.basename(real) === path.basename(file))) return;
    const refusal = await this.refusal(real, alsoWithin);
    if (refusal) throw new FileFault(1, `This is a link that ${refusal}, so it is not read.`);
  }
}

/** The path with its links resolved, or as it is if they lead nowhere. */
export async function realPath(file: string): Promise<string> {
  try {
    return await fs.realpath(file);
  } catch (error) {
    if (leadsNowhere(error)) return file;
    throw error;
  }
}

/** Follows a link. Undefined if nothing can be reached there. */
export async function statOrNothing(file: string) {
  try {
    return await fs.stat(file);
  } catch (error) {
    if (leadsNowhere(error)) return undefined;
    throw error;
  }
}

function leadsNowhere(error: unknown): boolean {
  return isAbsent(error) || ["ELOOP", "EACCES", "EPERM", "ENAMETOOLONG", "EINVAL"].includes(codeOf(error) ?? "");
}

async function isFolder(entry: Dirent, file: string): Promise<boolean> {
  return entry.isSymbolicLink() ? (await statOrNothing(file))?.isDirectory() === true : entry.isDirectory();
}

/** The first item of each name, whatever its case, keyed by the name in lower case. */
export function nearest<T extends { name: string }>(items: T[]): Map<string, T> {
  const byName = new Map<string, T>();
  for (const item of items) if (!byName.has(keyOf(item.name))) byName.set(keyOf(item.name), item);
  return byName;
}

export function keyOf(name: string): string {
  return name.normalize().toLowerCase();
}

export function valuesOf<T>(results: Loaded<T>[]): T[] {
  return results.flatMap((result) => (result.kind === "ok" ? [result.value] : []));
}
