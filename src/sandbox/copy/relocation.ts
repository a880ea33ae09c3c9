import path, { type PlatformPath } from "node:path";
import { pathToFileURL } from "node:url";
import type { Root } from "../../workspace/paths/roots.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { lstat } from "../disk.ts";
import { segmentsOf } from "./nodes.ts";

/** Linux reads no more of a script's first line than this, and ends the program's name at a space. */
const MAX_SHEBANG = 127;

const slashed = (file: string) => file.replaceAll("\\", "/");

/** A folder's path as a command must write it at this place: in quotes if it needs them, unless some are open. */
export function spelledAt(command: string, at: number, dir: string): string {
  const line = command.slice(command.lastIndexOf("\n", at) + 1, at);
  const isQuoted = /['"]/.test(line.replace(/'[^']*'|"[^"]*"/g, ""));
  return isQuoted || /^[\w@./:+-]+$/.test(dir) ? dir : `"${dir}"`;
}

/** Translates between the paths of the workspace and those of one copy. */
export class Relocation {
  private readonly real: RegExp;

  constructor(
    /** The folder that stands for the top of the disk. */
    readonly top: string,
    private readonly roots: readonly Root[],
    private readonly system: PlatformPath = path,
    /** The folder that takes the place of /tmp, if one does. */
    private readonly tmp?: string,
  ) {
    const windows = system.sep === "\\";
    // There a path may be written in any case, with forward slashes, or with the doubled backslashes of a string.
    const spellings = (dir: string) => (windows ? dir.split("\\") : [dir]).map(escapeRegex).join("(?:/|\\\\{1,2})");
    const dirs = roots.map((root) => spellings(root.path)).join("|");
    // The copy comes first, so that a path into it is left alone even where it lies inside the workspace.
    this.real = new RegExp(`(?<![\\w.~-])(?:(${spellings(top)})|${dirs})(?![\\w.-])`, windows ? "gi" : "g");
  }

  /** Where the copy keeps an absolute path. */
  path(absolute: string): string {
    return this.system.join(this.top, ...segmentsOf(absolute, this.system));
  }

  /** Points every path into the workspace at the copy. */
  text(text: string): string {
    return text.replace(this.real, (dir, isCopy) => {
      if (isCopy) return dir;
      const separator = /(?<=^\w:)(\/|\\\\)/.exec(dir)?.[0] ?? this.system.sep;
      return this.path(this.system.normalize(dir)).replaceAll(this.system.sep, separator);
    });
  }

  /** The same for a command, which may also spell the workspace from the home folder. */
  command(command: string, home: string): string {
    const expanded = command.replace(/(?<![\w./])(?:~|"?\$HOME"?|"?\$\{HOME\}"?)(\/[\w./-]+)/g, (all, rest: string) => {
      const moved = this.text(home + rest);
      if (moved === home + rest) return all;
      // An opening quote that is closed later in the command must stay.
      if (all.split('"').length === 2) return `"${moved}`;
      return moved.includes(" ") ? `"${moved}"` : moved;
    });
    // What the machine's own /tmp already holds, such as a workspace, is meant as it is written.
    const inTmp = (all: string, name: string | undefined, at: number, text: string) =>
      this.tmp && !(name && lstat(all)) ? spelledAt(text, at, slashed(this.tmp)) + (name ?? "") : all;
    return this.text(expanded).replace(/(?<![\w./~})-])\/tmp(\/[\w.-]+)?(?![\w.-])/g, inTmp);
  }

  /** Takes the copy's paths out of a text that a command wrote, whatever its encoding. */
  original(bytes: Uint8Array): Uint8Array {
    if (bytes.includes(0)) return bytes;
    const pairs = this.roots.map((root) => [this.path(root.path), root.path] as const);
    const spellings = [
      ...pairs,
      ...pairs.map((pair) => pair.map(slashed)),
      ...(this.tmp ? [[slashed(this.tmp), "/tmp"]] : []),
    ];
    const asBytes = (text = "") => Buffer.from(text).toString("latin1");
    let text = Buffer.from(bytes).toString("latin1");
    for (const [copy, real] of spellings) text = text.replaceAll(asBytes(copy), () => asBytes(real));
    return Buffer.from(text, "latin1");
  }

  /** As `text`, for a script or a list of paths that an installer wrote. */
  script(bytes: Buffer): Buffer {
    if (bytes.includes(0)) return bytes;
    const before = bytes.toString();
    const after = this.text(before);
    if (after === before) return bytes;
    return Buffer.from(
      after.replace(/^#!(\/.*\/python[\d.]*)$/m, (line, program: string) =>
        line.length > MAX_SHEBANG || program.includes(" ") ? `#!/bin/sh\n'''exec' "${program}" "$0" "$@"\n' '''` : line,
      ),
    );
  }

  /** Turns the copy's paths in a command's output into the ones that the file tools take. */
  readable(output: string): string {
    let text = this.tmp ? output.replaceAll(slashed(this.tmp), "/tmp") : output;
    for (const root of this.roots.toSorted((a, b) => b.path.length - a.path.length)) {
      const dir = this.path(root.path);
      const prefix = root.prefix && `${root.prefix}/`;
      text = text
        .replaceAll(`${pathToFileURL(dir).href}/`, () => prefix)
        .replaceAll(dir + this.system.sep, () => prefix)
        .replace(new RegExp(`${escapeRegex(dir)}(?![\\w.-])`, "g"), () => root.prefix || ".");
    }
    return text;
  }
}
