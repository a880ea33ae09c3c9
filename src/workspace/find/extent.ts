import { execFile } from "node:child_process";
import os from "node:os";
import { promisify } from "node:util";
import { logged } from "../../platform/log.ts";
import type { View } from "../draft/view.ts";
import { Glob } from "../paths/glob.ts";
import type { Place, Visible } from "../paths/path-rules.ts";
import { ancestorsOf, below, joinPath, nameOf, type Root } from "../paths/roots.ts";
import { GitIgnores, type IgnoreRule, type Overlay } from "./filters.ts";

const GIT_TIMEOUT_MS = 10_000;
const MAX_GIT_OUTPUT_BYTES = 64 * 2 ** 20;

/** Something that a listing left out, or did not look into. What the path rules hide is not named. */
export type Skipped =
  | { cause: "ignored"; path: string; rule: IgnoreRule }
  | { cause: "link" | "unreadable" | "depth"; path: string }
  | { cause: "hidden" };

/** Which files a search or a listing covers. */
export class Extent {
  private readonly glob?: Glob;
  private readonly excludes: boolean;
  /** A glob without a slash matches names at any depth. One with a slash counts from `start` or from the top. */
  private readonly anyDepth: boolean;
  private tracked?: Promise<{ files: string[]; andFolders: Set<string> }>;

  private constructor(
    private readonly view: View,
    readonly start: Place,
    readonly pattern: string,
    /** Absent in a mount. */
    readonly ignores: GitIgnores | undefined,
    private readonly visible: Visible,
  ) {
    this.excludes = pattern.startsWith("!") && !pattern.startsWith("!(");
    this.anyDepth = this.excludes || !pattern.includes("/");
    const body = pattern.slice(this.excludes ? 1 : 0);
    this.glob = body ? new Glob(body) : undefined;
  }

  static async open(view: View, overlay: Overlay, { path = "", glob = "" }): Promise<Extent> {
    const tidy = glob
      .replace(/\\(?=[\w*])/g, "/")
      .replace(/^(!?)(\.?\/)+/, "$1")
      .replace(/\/$/, "/**");
    const given = await view.rules.forReading(path);
    const { start, pattern } = (await folderInGlob(view, overlay, given, tidy)) ?? { start: given, pattern: tidy };
    const ignores = start.mounted ? undefined : await GitIgnores.from(start.path, view.files.roots, overlay);
    return new Extent(view, start, pattern, ignores, await view.rules.visibility());
  }

  /** Whether the glob matches a file, or could match something in a folder. */
  wants(file: string, isFolder: boolean): boolean {
    const { glob } = this;
    if (!glob || (isFolder && this.anyDepth)) return true;
    const forms = [file, below(this.start.path, file)];
    if (isFolder) return forms.some((form) => form && glob.mayMatchInside(form));
    return this.excludes !== [...forms, nameOf(file)].some((form) => form && glob.matches(form));
  }

  /** Why a path is left out, if it is. As in git, an ignore rule does not apply to a tracked file. */
  async skips(file: string, isFolder: boolean): Promise<Skipped | undefined> {
    if (!this.ignores) return undefined;
    if (!this.visible(file, isFolder)) return { cause: "hidden" };
    const rule = file === this.start.path ? undefined : await this.ignores.ruleFor(file, isFolder);
    if (!rule || (await this.trackedThoughIgnored()).andFolders.has(file)) return undefined;
    return { cause: "ignored", path: isFolder ? `${file}/` : file, rule };
  }

  trackedThoughIgnored(): Promise<{ files: string[]; andFolders: Set<string> }> {
    const ask = async (root: Root) => ((await this.ignores?.followsGit(root)) ? askGit(root) : []);
    this.tracked ??= Promise.all(this.view.files.roots.all.map(ask)).then((lists) => {
      const files = lists.flat().filter((file) => below(this.start.path, file));
      return { files, andFolders: new Set(files.flatMap((file) => [file, ...ancestorsOf(file)])) };
    });
    return this.tracked;
  }
}

/** A glob such as `dist/*.js` names its folder as `path` would, so a link there is followed and an ignore rule set aside. */
async function folderInGlob(view: View, overlay: Overlay, given: Place, pattern: string) {
  const [, lead, rest] = /^(?!!)((?:[^/*?{]+\/)+)(.+)$/.exec(pattern) ?? [];
  if (!lead || given.mounted || lead.split("/").includes("..")) return undefined;
  const { roots } = view.files;
  for (const folder of [joinPath(given.path, lead.slice(0, -1)), lead.slice(0, -1)]) {
    if (!below(given.path, folder) || !roots.rootOf(folder)) continue;
    const kinds = await Promise.all([folder, ...ancestorsOf(folder)].map((dir) => view.layer.stat(dir)));
    const isLinked = kinds.some((stat) => stat?.kind === "link");
    const isIgnored = async () => (await GitIgnores.from(given.path, roots, overlay)).ignoresContents(folder);
    if (!isLinked && !(kinds[0]?.kind === "directory" && (await isIgnored()))) continue;
    const start = await view.rules.forReading(folder);
    if ((await view.stat(start))?.kind === "directory") return { start, pattern: joinPath(start.path, rest ?? "") };
  }
  return undefined;
}

/** Without git these files count as ignored, and a result that misses them names the rule. */
async function askGit(root: Root): Promise<string[]> {
  const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
  // Windows looks for a program in the working folder first, and the workspace must not supply one.
  const options = { cwd: os.tmpdir(), timeout: GIT_TIMEOUT_MS, maxBuffer: MAX_GIT_OUTPUT_BYTES, windowsHide: true };
  const answer = await promisify(execFile)("git", ["-C", root.path, ...args], options).catch(
    logged("Asking git for the ignored files that it tracks"),
  );
  return [...new Set(answer?.stdout.split("\0").filter(Boolean))].map((file) => joinPath(root.prefix, file));
}
