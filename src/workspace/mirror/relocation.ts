import path from "node:path";
import { pathToFileURL } from "node:url";
import type { Root } from "../paths/roots.ts";
import { escapeRegex } from "../text/regex.ts";
import { segmentsOf } from "./tree.ts";

/** Linux reads no more of a script's first line than this, and ends the program's name at a space. */
const MAX_SHEBANG = 127;

/** Translates between the paths of the workspace and those of one mirror. */
export class Relocation {
  private readonly real: RegExp;

  constructor(
    /** The folder that stands for the top of the disk. */
    readonly top: string,
    private readonly roots: readonly Root[],
  ) {
    // The mirror comes first, so that a path into it is left alone even where it lies inside the workspace.
    const dirs = [top, ...roots.map((root) => root.path)].map(escapeRegex).join("|");
    this.real = new RegExp(`(?<![\\w.~-])(?:${dirs})(?![\\w.-])`, process.platform === "win32" ? "gi" : "g");
  }

  /** Where the mirror keeps an absolute path. */
  path(absolute: string): string {
    return path.join(this.top, ...segmentsOf(absolute));
  }

  /** Points every path into the workspace at the mirror. */
  text(text: string): string {
    return text.replace(this.real, (dir) => (dir === this.top ? dir : this.path(dir)));
  }

  /** The same for a script or a list of paths that an installer wrote. */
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

  /** Turns the mirror's paths in a command's output into the ones that the file tools take. */
  readable(output: string): string {
    let text = output;
    for (const root of this.roots.toSorted((a, b) => b.path.length - a.path.length)) {
      const dir = this.path(root.path);
      const prefix = root.prefix && `${root.prefix}/`;
      text = text
        .replaceAll(`${pathToFileURL(dir).href}/`, () => prefix)
        .replaceAll(dir + path.sep, () => prefix)
        .replace(new RegExp(`${escapeRegex(dir)}(?![\\w.-])`, "g"), () => root.prefix || ".");
    }
    return text;
  }
}
