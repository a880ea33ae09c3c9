import type { Draft } from "../../workspace/draft.ts";

const MAX_PATH_CHARS = 300;
/** How many ways of cutting a path out of the text around it are tried. */
const MAX_STARTS = 8;

const RANGE = String.raw`\d+(?::\d+)?(?:[-–—]L?\d+)?`;
/** What follows a path: `:3`, `:3:7`, `:3-9,12`, `#L3-L9` */
const SUFFIX = new RegExp(String.raw`(?::L?|#L)(${RANGE}(?:,${RANGE})*)(?![a-zA-Z\d]|\.\d)`, "g");
const SPAN = String.raw`\d+(?:(?: ?[-–] ?| to )\d+)?`;
const IN_WORDS = new RegExp(String.raw`\b(?:line (${SPAN})|lines (${SPAN}(?:(?:,? and |, ?)${SPAN})*))`, "gi");
/** "line 3 of a.js" */
const NAME_AFTER = /^ (?:of|in) [*"“]*(?:`([^`\n]+)`|([^\s`*]+?)[.,;:!?)*"”]*(?:\s|$))/;
/** "`a.js` at line 3", "a.js (lines 3 to 9)" */
const NAME_BEFORE = /(?:`([^`\n]+)`|([^\s`*("“]+?))[*"”]*[,:]? (?:at |on |\()?$/;

/** A name with one of these is taken for a file in any project. Otherwise `db.internal:5432` would be one too. */
const USUAL_FILE =
  /\.([cm]?[jt]sx?|py|rb|go|rs|java|kt|swift|[ch](pp)?|cs|php|html|s?css|json|ya?ml|toml|md|sql)$|^[A-Z][a-z]+file$/;

export interface Citation {
  path: string;
  first: number;
  last: number;
}

/** A text that is a citation from its start. Of several ranges, it gives the first. */
export function parseCitation(text: string): Citation | undefined {
  const [found] = text.slice(0, MAX_PATH_CHARS).matchAll(SUFFIX);
  return found?.index ? rangesIn(text.slice(0, found.index), found[1] ?? "")[0] : undefined;
}

/** The places that some prose cites, whether or not they exist. */
export async function citationsIn(prose: string, draft: Draft, signal: AbortSignal): Promise<Citation[]> {
  const files = new Files(draft, signal);
  // A link's target says more than its text.
  const text = prose.replace(/\[[^\]\n]{0,300}\]\(([^\s()]{1,300}(?::|#L)\d[^\s()]{0,20})\)/g, " $1 ");
  const before = (index: number) => text.slice(Math.max(0, index - MAX_PATH_CHARS), index);
  const found: Citation[] = [];

  for (const { index, 1: ranges = "" } of text.matchAll(SUFFIX)) {
    const path = await files.endOf(before(index).replace(/`$/, ""));
    if (path) found.push(...rangesIn(path, ranges));
  }
  for (const { index, 0: words, 1: one, 2: many = "" } of text.matchAll(IN_WORDS)) {
    const after = text.slice(index + words.length, index + words.length + MAX_PATH_CHARS);
    const path = (await files.named(NAME_AFTER.exec(after))) ?? (await files.named(NAME_BEFORE.exec(before(index))));
    if (path) found.push(...rangesIn(path, one ?? many));
  }
  return [...new Map(found.map((citation) => [JSON.stringify(citation), citation])).values()];
}

function rangesIn(path: string, ranges: string): Citation[] {
  return ranges.split(/,? and |,/).map((range) => {
    const [first, last = first] = range.replace(/:\d+/, "").match(/\d+/g) ?? [];
    return { path, first: Number(first), last: Number(last) };
  });
}

/** Tells a path from a host, an image's tag or a bit of code, by what the project holds. */
class Files {
  private readonly listings = new Map<string, string[]>();

  constructor(
    private readonly draft: Draft,
    private readonly signal: AbortSignal,
  ) {}

  /** The path in which this text ends. */
  async endOf(text: string): Promise<string | undefined> {
    const word = /[^\s`]*$/.exec(text)?.[0] ?? "";
    if (word.includes("://")) return undefined;
    // In backticks a path may hold spaces. Brackets may be prose, or part of one such as `(shop)/[id]/page.tsx`.
    const quoted = /`([^`\n]+)$/.exec(text)?.[1] ?? word;
    const starts = [...word.matchAll(/(?<=^_+|[^\w./\\-])(?![/\\_])/g)].slice(0, MAX_STARTS);
    for (const path of new Set([quoted, word, ...starts.map(({ index }) => word.slice(index))]))
      if (await this.is("file", path)) return path;
    const path = /(?:[\p{L}\d_.@\\/-]|(?<=\/)[([][^/\s]+[)\]](?=\/))*$/u.exec(word)?.[0] ?? "";
    return (await this.seemsFile(path)) ? path : undefined;
  }

  /** The path that a name in a sentence stands for. A sentence may leave the folders out. */
  async named(match: RegExpExecArray | null): Promise<string | undefined> {
    const [, quoted, name = quoted] = match ?? [];
    if (!name || name.includes("://")) return undefined;
    if (await this.is("file", name)) return name;
    if (!(await this.seemsFile(name))) return undefined;
    if (!/^[\w.-]+$/.test(name)) return quoted ?? this.endOf(name);
    const [only, other] = await this.matching(name);
    // Outside backticks it may be a product, such as Node.js.
    return other ? undefined : (only ?? quoted);
  }

  private async seemsFile(path: string): Promise<boolean> {
    const [top = "", ...below] = path.split(/[\\/]/);
    const extension = /\.[a-z]\w{0,9}$/i.exec(path)?.[0];
    if (below.length > 0) return extension !== undefined || (/^\w/.test(top) && this.is("directory", top));
    return USUAL_FILE.test(path) || (extension !== undefined && (await this.matching(`*${extension}`)).length > 0);
  }

  private async is(kind: string, path: string): Promise<boolean> {
    this.signal.throwIfAborted();
    return (await this.draft.locate(path).catch(() => undefined))?.stat?.kind === kind;
  }

  /** Up to two files of this name, in any folder. */
  private async matching(name: string): Promise<string[]> {
    const known = this.listings.get(name);
    if (known) return known;
    const { entries } = await this.draft.list({ glob: `**/${name}`, limit: 2, signal: this.signal });
    const paths = entries.flatMap(({ path, directory }) => (directory ? [] : path));
    this.listings.set(name, paths);
    return paths;
  }
}
