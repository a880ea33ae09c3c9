import picomatch from "picomatch";
import { below } from "./roots.ts";

/** Globs of canonical paths. A list that is left out allows everything; an empty one allows nothing. */
export interface Scope {
  read?: string[];
  write?: string[];
}

/** One list of a scope. A glob that names a folder covers what is in it, and one led by "!" excludes. */
export class GlobList {
  private readonly included: (file: string) => boolean;
  private readonly excluded: (file: string) => boolean;
  /** The fixed leading folders of the globs that include. */
  private readonly bases: string[];

  constructor(
    readonly globs: string[],
    private readonly nocase: boolean,
  ) {
    const tidy = (glob: string) => glob.replace(/^(\.?\/)+|\/+$/g, "").replace(/^\.?$/, "**");
    const matcher = (list: string[]) =>
      picomatch(
        list.flatMap((glob) => [glob, `${glob}/**`]),
        { dot: true, nocase },
      );
    const exclude = globs.filter((glob) => glob.startsWith("!")).map((glob) => tidy(glob.slice(1)));
    const include = globs.filter((glob) => !glob.startsWith("!")).map(tidy);
    if (include.length === 0 && exclude.length > 0) include.push("**");
    this.included = matcher(include);
    this.excluded = matcher(exclude);
    this.bases = include.map((glob) => this.fold(picomatch.scan(glob).base));
  }

  covers(file: string): boolean {
    return this.included(file) && !this.excluded(file);
  }

  /** Whether a folder may hold something that is covered. */
  reaches(dir: string): boolean {
    if (!dir) return true;
    const folded = this.fold(dir);
    const onTheWay = (base: string) => below(base, folded) !== undefined || below(folded, base) !== undefined;
    return !this.excluded(dir) && this.bases.some(onTheWay);
  }

  private fold(file: string): string {
    return this.nocase ? file.toLowerCase() : file;
  }
}
