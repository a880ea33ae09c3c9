import { DrydockError } from "../../protocol/errors.ts";
import { unlessRefused } from "../../workspace/draft/view.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { FoundLine } from "../../workspace/find/search.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { LINE_BREAK } from "../../workspace/text/lines.ts";
import { definedName, isTest, kindOf, type TextFile } from "./outline.ts";
import { emphasisOf, holds, weightOf } from "./scoring.ts";
import type { Term } from "./task.ts";

/** Past this, a file is still found by its full path or its contents, but not by its name alone. */
const MAX_LISTED = 50_000;
const MAX_HITS = 2000;
const MAX_FILE_CHARS = 1_000_000;
/** Files that hold a project's words without being where they are changed. */
const DERIVED =
  /(^|\/)(dist|vendor|node_modules)\/|[.-]lock\b|\.min\.|\.(map|svg|snap)$|(^|\/)(changelog|history|license)\b/i;

export interface RankedFile {
  path: string;
  score: number;
  /** The line that says most about why it is here. */
  line?: string;
}

/** The files that guided mode may show the model without asking: the draft's view of the workspace, less secrets. */
export class Project {
  private listing?: Promise<string[]>;
  private readonly searches = new Map<string, Promise<{ lines: FoundLine[]; more: boolean }>>();

  constructor(
    private readonly draft: Draft,
    private readonly signal: AbortSignal,
  ) {}

  paths(): Promise<string[]> {
    this.listing ??= this.draft
      .list({ limit: MAX_LISTED, signal: this.signal })
      .then(({ entries }) => entries.flatMap(({ path, directory }) => (directory ? [] : path)));
    return this.listing;
  }

  /** The files that a path or its ending names. */
  async named(written: string): Promise<string[]> {
    const place = await this.draft.locate(written).catch(unlessRefused);
    if (place?.stat?.kind === "file") return [place.path];
    const ending = `/${written.toLowerCase().replace(/^\/+/, "")}`;
    return (await this.paths()).filter((path) => `/${path.toLowerCase()}`.endsWith(ending));
  }

  /** For a file that a `read_file` call has cleared, which may be a secret. */
  async open(path: string): Promise<TextFile> {
    const { text, more } = await this.draft.readText(path, {}, MAX_FILE_CHARS);
    if (more)
      throw new DrydockError(
        "guided.beyond",
        `${path} is too long for guided mode, which reads files of up to a million characters.`,
      );
    const lines = text.split(LINE_BREAK);
    return { path, lines: lines.at(-1) === "" ? lines.slice(0, -1) : lines };
  }

  /** Undefined for a file that is secret, hidden, binary or too long. */
  async peek(path: string): Promise<TextFile | undefined> {
    const place = await this.draft.locate(path).catch(unlessRefused);
    return place?.secret === false ? this.open(place.path).catch(unlessRefused) : undefined;
  }

  search({ pattern, isName }: Term): Promise<{ lines: FoundLine[]; more: boolean }> {
    // The word may begin in the middle of a name, as in `maxAge`.
    const query = isName ? pattern.source : `(?i)${pattern.source.replace("[^a-z]", "(?-i:[^a-z]|[a-z](?=[A-Z]))")}`;
    const found =
      this.searches.get(query) ?? this.draft.search({ query, regex: true, limit: MAX_HITS, signal: this.signal });
    this.searches.set(query, found);
    return found;
  }

  /** The files that define a function, method or class of this name. */
  async definers(term: Term): Promise<string[]> {
    const { lines } = await this.search(term);
    const defining = lines.filter(
      ({ path, text }) => definedName(text) === term.text && kindOf(path) === "code" && !DERIVED.test(path),
    );
    return [...new Set(defining.map(({ path }) => path))];
  }

  /** The files whose names or lines hold these terms, best first. A term counts for more the fewer files hold it. */
  async rank(terms: Term[]): Promise<RankedFile[]> {
    const paths = await this.paths();
    const files = new Map<string, { score: number; lines: Map<string, number> }>();
    const entry = (path: string) => {
      const file = files.get(path) ?? { score: 0, lines: new Map<string, number>() };
      files.set(path, file);
      return file;
    };
    for (const term of terms) {
      const { lines, more } = await this.search(term);
      const holders = new Set(lines.map(({ path }) => path));
      const weight = weightOf(term, more ? MAX_HITS : holders.size);
      for (const path of holders) entry(path).score += weight / 3;
      for (const { path, line, text } of lines) {
        const key = `${line} ${text}`;
        entry(path).lines.set(key, (entry(path).lines.get(key) ?? 0) + weight * emphasisOf(text, kindOf(path), terms));
      }
      // Few files define a name, or are named for it, however many use it.
      const owners = [await this.definers(term), paths.filter((path) => holds(nameOf(path), term))];
      for (const some of owners) for (const path of some) entry(path).score += 2 * weightOf(term, some.length);
    }
    const wantsTests = terms.some(({ text }) => /^tests?$/.test(text));
    return [...files]
      .map(([path, { score, lines }]) => {
        const [line, best] = [...lines].reduce((most, one) => (one[1] > most[1] ? one : most), ["", 0]);
        const isAside = DERIVED.test(path) || (isTest(path) && !wantsTests);
        const share = isAside ? 1 / 3 : kindOf(path) === "prose" ? 0.7 : 1;
        return { path, score: (score + best) * share, line: line.replace(/^\d+\s+/, "") || undefined };
      })
      .sort((a, b) => b.score - a.score);
  }
}
