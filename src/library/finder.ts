import type { Dirent } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { messageOf } from "../protocol/errors.ts";
import type { Profile } from "../protocol/profile.ts";
import { within } from "../workspace/paths/roots.ts";
import { isInGit, isSecret } from "../workspace/paths/special-names.ts";
import type { Folder } from "../workspace/workspace.ts";
import { type MarkdownFile, parseMarkdown } from "./front-matter.ts";
import { FileFault, type LibraryProblem, type Notify } from "./problems.ts";
import { isAbsent, readUserText } from "./user-files.ts";

/** Rules and commands may be sorted into folders, but nobody nests them deeper than this. */
const MAX_DEPTH = 4;
const MARKDOWN = /\.(md|mdc|markdown)$/i;

export type Origin = Profile["origin"];

/** A folder that may hold library files. `folder` is the workspace folder that it belongs to. */
export interface Place {
  origin: Origin;
  dir: string;
  folder?: Folder;
}

export type Loaded<T> = { kind: "ok"; value: T } | { kind: "broken"; problem: LibraryProblem };

/** Finds and reads library files, and collects what is wrong with them so that one bad file stops no other. */
export class Finder {
  readonly problems: LibraryProblem[] = [];
  private realRoots?: Promise<string[]>;

  constructor(
    readonly folders: Folder[],
    readonly home: string,
    private readonly installDir: string,
  ) {}

  /** Where files of a kind are looked for, nearest first. `foreign` names other agents' folders in a project. */
  places(kind: string, foreign: string[] = []): Place[] {
    const inProject = this.folders.flatMap((folder) =>
      [`.drydock/${kind}`, ...foreign].map(
        (dir): Place => ({ origin: "project", dir: path.join(folder.path, dir), folder }),
      ),
    );
    return [
      ...inProject,
      { origin: "user", dir: path.join(this.home, kind) },
      { origin: "built-in", dir: path.join(this.installDir, "prompts", kind) },
    ];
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

  /** The Markdown files under a folder, READMEs aside. `name` has forward slashes, and `stem` is it less the extension. */
  async markdownIn(dir: string, prefix: string[] = []): Promise<{ file: string; name: string; stem: string }[]> {
    const found = (await this.entries(dir)).map((entry) => {
      const file = path.join(dir, entry.name);
      const parts = [...prefix, entry.name];
      if (/^(\.|readme\.)/i.test(entry.name)) return [];
      const name = parts.join("/");
      if (MARKDOWN.test(name)) return [{ file, name, stem: name.replace(MARKDOWN, "") }];
      return !entry.isFile() && parts.length < MAX_DEPTH ? this.markdownIn(file, parts) : [];
    });
    return (await Promise.all(found)).flat();
  }

  /**
   * Reads a file and passes its text to `use`. A project's file must really be in the workspace, or in `alsoWithin`:
   * otherwise a repository could send any file on the machine to the model with a link.
   */
  async read<T>(
    file: string,
    { origin, alsoWithin }: { origin: Origin; alsoWithin?: string },
    use: (text: string, notify: Notify) => T | Promise<T>,
  ): Promise<Loaded<T>> {
    try {
      if (origin === "project") await this.checkLinks(file, alsoWithin);
      const text = await readUserText(file);
      if (text === undefined) throw new FileFault(1, "This is a link to a file that does not exist.");
      return { kind: "ok", value: await use(text, (line, message) => this.report(file, line, message, "notice")) };
    } catch (error) {
      const line = error instanceof FileFault ? error.line : 1;
      return { kind: "broken", problem: this.report(file, line, messageOf(error), "error") };
    }
  }

  /** As `read`, for Markdown with front matter. */
  parse<T>(
    file: string,
    place: { origin: Origin; alsoWithin?: string },
    use: (markdown: MarkdownFile, notify: Notify) => T,
  ): Promise<Loaded<T>> {
    return this.read(file, place, async (text, notify) => use(await parseMarkdown(text), notify));
  }

  report(file: string, line: number, message: string, severity: LibraryProblem["severity"]): LibraryProblem {
    const problem = { file, line, message, severity };
    if (!this.problems.some((known) => known.file === file && known.message === message)) this.problems.push(problem);
    return problem;
  }

  private async checkLinks(file: string, alsoWithin: string | undefined): Promise<void> {
    const real = await fs.realpath(file).catch(() => undefined);
    if (!real) return;
    this.realRoots ??= Promise.all(this.folders.map((folder) => realPath(folder.path)));
    const root = [...(await this.realRoots), alsoWithin].find((dir) => dir && within(dir, real) !== undefined);
    if (!root) {
      throw new FileFault(1, "This is a link that leads out of the workspace, so it is not read. Copy the file here.");
    }
    const inside = path.relative(root, real).replaceAll(path.sep, "/");
    if (path.basename(real) !== path.basename(file) && (isSecret(inside) || isInGit(inside))) {
      throw new FileFault(1, `This is a link to ${inside}, which may hold secrets, so it is not read.`);
    }
  }
}

/** The path with its links resolved, or as it is if they lead nowhere. */
export function realPath(file: string): Promise<string> {
  return fs.realpath(file).catch(() => file);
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
