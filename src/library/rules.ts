import { Glob } from "../workspace/paths/glob.ts";
import { escapeRegex } from "../workspace/text/regex.ts";
import type { Folder } from "../workspace/workspace.ts";
import { catalogueLines } from "./catalogue.ts";
import type { Finder } from "./finder.ts";
import { type Instructions, instructionsIn, loadInstructions, loadRules, type Rule } from "./rule-files.ts";

/** About 8,000 tokens. The model is told where to read the rest of a longer file. */
const MAX_FILE_CHARS = 32_000;
/** Every request carries the always-on files, so together they get about 16,000 tokens. */
const MAX_TOTAL_CHARS = 64_000;
/** However much the always-on files take, a few other rules are still named. */
const MIN_LIST_CHARS = 500;
/** A pasted log can name thousands of paths; the first ones say enough about the work. */
const MAX_MENTIONS = 200;

export interface Activation {
  text?: string;
  /** Canonical workspace paths. */
  paths?: string[];
  /** The names of the rules that the model already has. */
  known: ReadonlySet<string>;
  /** What the nested files may take together. */
  maxChars?: number;
  /** Whether the model may see a file of the workspace. */
  mayRead?(path: string): Promise<boolean>;
}

/** Decides which instructions the model is given, and when. */
export class RuleSet {
  private readonly always: Instructions[];

  private constructor(
    private readonly finder: Finder,
    instructions: Instructions[],
    readonly rules: Rule[],
  ) {
    this.always = distinct([...instructions, ...rules.filter((rule) => rule.always && rule.text)]);
    for (const { file } of this.always.filter(({ text }) => text.length > MAX_FILE_CHARS)) {
      const message = "Only the first 32,000 characters are in every prompt; the model reads the rest on demand.";
      finder.report(file, 1, message, "notice");
    }
  }

  static async load(finder: Finder): Promise<RuleSet> {
    return new RuleSet(finder, ...(await Promise.all([loadInstructions(finder), loadRules(finder)])));
  }

  /** The always-on files, then the rules that only a description can bring in. */
  prompt(maxChars = MAX_TOTAL_CHARS): { sections: string[]; names: string[] } {
    let left = Math.min(maxChars, MAX_TOTAL_CHARS);
    const sections = this.always.map((file) => {
      const section = include(file, Math.min(left, MAX_FILE_CHARS));
      left = Math.max(0, left - section.length);
      return section;
    });
    const described = this.rules.filter(
      (rule) => !rule.always && rule.description && rule.globs.length + rule.keywords.length === 0,
    );
    const lines = catalogueLines(
      described.map(({ name, description = "" }) => ({ path: name, description })),
      Math.max(left, MIN_LIST_CHARS),
      "@rules/",
    );
    if (lines.length > 0) sections.push(["Rules (read one when it bears on the work):", ...lines].join("\n"));
    return { sections, names: this.always.map(({ name }) => name) };
  }

  async activate(activation: Activation): Promise<{ name: string; text: string }[]> {
    const { text = "", paths = [], known, maxChars = MAX_TOTAL_CHARS, mayRead } = activation;
    const touched = paths.flatMap((path) => this.locate(path) ?? []);
    const mentioned = pathsIn(text).map((path) => this.locate(path) ?? { folder: undefined, parts: path.split("/") });
    const conditional = this.rules.filter(
      (rule) =>
        !rule.always &&
        !known.has(rule.name) &&
        (rule.keywords.some((keyword) => mentions(text, keyword)) || matchesAny(rule, [...touched, ...mentioned])),
    );
    const unseen = (await this.nestedInstructions(touched)).filter(
      (file) =>
        !known.has(file.name) && !this.always.some(({ name, text }) => name === file.name || text === file.text),
    );
    const readable = await Promise.all(unseen.map(({ name }) => mayRead?.(name) ?? true));
    const nested = unseen.filter((_, index) => readable[index]);
    const limit = Math.min(MAX_FILE_CHARS, Math.floor(maxChars / nested.length));
    return [
      ...nested.map((file) => ({ name: file.name, text: include(file, limit) })),
      ...conditional.map(({ name, description }) => ({
        name,
        text: `The rule ${name} applies to this work${description ? ` (${description})` : ""}. Read it before you go on.`,
      })),
    ];
  }

  /** Outer folders first. A path may itself be a folder, so its last part is looked into as well. */
  private async nestedInstructions(touched: { folder: Folder; parts: string[] }[]): Promise<Instructions[]> {
    const dirs = new Map<string, Promise<Instructions[]>>();
    for (const { folder, parts } of touched) {
      // A dependency's instructions are for its own maintainers.
      for (let depth = 1; depth <= parts.length && parts[depth - 1] !== "node_modules"; depth++) {
        const dir = parts.slice(0, depth);
        const key = [folder.path, ...dir].join("/");
        if (!dirs.has(key)) dirs.set(key, instructionsIn(this.finder, folder, dir).then(distinct));
      }
    }
    return (await Promise.all(dirs.values())).flat();
  }

  private locate(path: string): { folder: Folder; parts: string[] } | undefined {
    const { folders } = this.finder;
    const parts = path.split("/").filter((part) => part !== "" && part !== ".");
    if (/^@(skills|rules|output|artifacts)$/.test(parts[0] ?? "") || parts.includes("..")) return undefined;
    const folder = folders.length > 1 ? folders.find(({ name }) => name === parts[0]) : folders[0];
    return folder && { folder, parts: folders.length > 1 ? parts.slice(1) : parts };
  }
}

/** CLAUDE.md is often a copy of AGENTS.md, a link to it, or the one line `@AGENTS.md`. */
function distinct(files: Instructions[]): Instructions[] {
  const seen = new Set(["@AGENTS.md", "@./AGENTS.md", "@../AGENTS.md"]);
  return files.filter(({ text }) => !seen.has(text) && seen.add(text));
}

function include({ name, text }: Instructions, limit: number): string {
  if (text.length <= limit) return `Instructions from ${name}:\n${text}`;
  const head = text.slice(0, limit).toWellFormed();
  return `Instructions from ${name}:\n${head}\n[Cut here. Read ${name} for the rest.]`;
}

/** As in .gitignore, a glob without a slash matches at any depth, and a folder's name matches what is in it. */
function matchesAny(rule: Rule, paths: { folder: Folder | undefined; parts: string[] }[]): boolean {
  const candidates = paths.filter(({ folder }) => !rule.folder || !folder || folder === rule.folder);
  if (candidates.length === 0) return false;
  const matcher = (globs: string[]) => {
    const rooted = globs
      .filter(Boolean)
      .map((glob) => (glob.includes("/") ? glob.replace(/^\/(?=.)/, "") : `**/${glob}`));
    const compiled = rooted.map((glob) => new Glob(`${glob}/**`, { nocase: true }));
    return (path: string) => compiled.some((glob) => glob.matches(path));
  };
  const wanted = matcher(rule.globs.filter((glob) => !glob.startsWith("!")));
  const excluded = matcher(rule.globs.filter((glob) => glob.startsWith("!")).map((glob) => glob.slice(1)));
  return candidates.map(({ parts }) => parts.join("/")).some((path) => wanted(path) && !excluded(path));
}

function pathsIn(text: string): string[] {
  const words = text
    .split(/[\s"'`<>,;:]+/)
    // Parentheses are part of a path where they enclose a folder's name, as in app/(shop)/page.tsx.
    .flatMap((word) => word.match(/(?:\([^()/]{1,100}\)(?=[^()/]{0,100}\/)|[^()])+/g) ?? [])
    .filter((word) => word.length < 300 && /\w[./\\]\w/.test(word));
  return words.slice(0, MAX_MENTIONS).map((word) => word.replaceAll("\\", "/").replace(/^[@#]|[.!?]+$/g, ""));
}

/** A whole word or its plural, in any case. Scripts that are written without spaces match anywhere. */
function mentions(text: string, keyword: string): boolean {
  const letter = "[\\p{Script=Latin}\\p{Script=Cyrillic}\\p{Script=Greek}\\d]";
  const phrase = escapeRegex(keyword).replace(/\s+/g, "\\s+");
  const before = new RegExp(`^${letter}`, "u").test(keyword) ? `(?<!${letter})` : "";
  const after = new RegExp(`${letter}$`, "u").test(keyword) ? `(?:e?s)?(?!${letter})` : "";
  return new RegExp(before + phrase + after, "iu").test(text);
}
