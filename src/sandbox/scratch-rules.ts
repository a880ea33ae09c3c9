import type { Dirent } from "node:fs";
import path from "node:path";
import type { FileState } from "../workspace/file-state.ts";
import { GitIgnores } from "../workspace/find/filters.ts";
import { ancestorsOf, joinPath, type Roots } from "../workspace/paths/roots.ts";
import { ifReachable, lstat, readState } from "./disk.ts";
import { GENERATED_NAME, isGenerated, type Survey } from "./survey.ts";
import type { Overlay } from "./tree.ts";

/** Tells scratch from what belongs in a draft, during one walk from the top of a tree down. */
export class ScratchRules {
  private readonly generated: Set<string>;
  private readonly drafted: Set<string>;

  private constructor(
    private readonly survey: Survey,
    private readonly files: Map<string, FileState | null>,
    private readonly ignores: GitIgnores,
  ) {
    this.generated = new Set(survey.generated);
    this.drafted = new Set([...files.keys()].flatMap((file) => [file, ...ancestorsOf(file)]));
  }

  static async for(roots: Roots, survey: Survey, overlay: Overlay): Promise<ScratchRules> {
    const files = new Map(overlay);
    return new ScratchRules(survey, files, await GitIgnores.from("", roots, files));
  }

  /** To be called before asking about a folder's entries: a command may have written its .gitignore, or made it a cache. */
  enter(dir: string, absolute: string, entries: Dirent[], isRoot: boolean): void {
    if (!isRoot && isGenerated(entries)) this.generated.add(dir);
    if (!entries.some((entry) => entry.name === ".gitignore" && entry.isFile())) return;
    const file = path.join(absolute, ".gitignore");
    const stats = lstat(file);
    const state = stats && stats.size < 2 ** 20 && ifReachable(() => readState(file, stats));
    if (state) this.files.set(joinPath(dir, ".gitignore"), state);
  }

  /** A folder is scratch only if nothing in it is tracked or drafted. */
  async isScratch(file: string, isFolder: boolean): Promise<boolean> {
    if (this.survey.tracked.has(file) || this.drafted.has(file)) return false;
    if (GENERATED_NAME.test(file) || [file, ...ancestorsOf(file)].some((dir) => this.generated.has(dir))) return true;
    return this.ignores.ignores(file, isFolder);
  }
}
