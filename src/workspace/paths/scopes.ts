import { Glob } from "./glob.ts";

/** Globs of canonical paths. A list that is left out allows everything; an empty one allows nothing. */
export interface Scope {
  read?: string[];
  write?: string[];
}

/** One list of a scope. A glob that names a folder covers what is in it, and one led by "!" excludes. */
export class GlobList {
  private readonly included: Glob[];
  private readonly excluded: Glob[];

  constructor(
    readonly globs: string[],
    nocase: boolean,
  ) {
    const compile = (glob: string) => {
      const tidy = glob.replace(/^(\.?\/)+|\/+$/g, "").replace(/^\.?$/, "**");
      return new Glob(`${tidy}/**`, { nocase });
    };
    this.excluded = globs.filter((glob) => glob.startsWith("!")).map((glob) => compile(glob.slice(1)));
    this.included = globs.filter((glob) => !glob.startsWith("!")).map(compile);
    if (this.included.length === 0 && this.excluded.length > 0) this.included.push(compile("**"));
  }

  covers(file: string): boolean {
    return this.included.some((glob) => glob.matches(file)) && !this.excludes(file);
  }

  /** Whether a folder may hold something that is covered. */
  reaches(dir: string): boolean {
    return !dir || (!this.excludes(dir) && this.included.some((glob) => glob.mayMatchInside(dir)));
  }

  private excludes(file: string): boolean {
    return this.excluded.some((glob) => glob.matches(file));
  }
}
