import path from "node:path";
import type { Profile } from "../protocol/profile.ts";
import type { Mount } from "../workspace/draft.ts";
import { within } from "../workspace/paths/roots.ts";
import { GlobList } from "../workspace/paths/scopes.ts";
import { escapeRegex } from "../workspace/text/regex.ts";
import type { Folder } from "../workspace/workspace.ts";
import { catalogueLines } from "./catalogue.ts";
import type { Finder } from "./finder.ts";
import { type Instructions, loadInstructions } from "./instructions.ts";
import { type Base, type Origin, type Place, placesIn } from "./places.ts";
import { loadRules, type Rule } from "./rule-files.ts";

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

/** A path in a workspace folder. A path that was only mentioned may be in any of them. */
interface Location {
  folder: Folder;
  parts: string[];
}

/** What a folder below the workspace's own holds for the model. */
interface Nested {
  instructions: Instructions[];
  rules: Rule[];
}

/** Decides which instructions the model is given, and when. */
export class RuleSet {
  private readonly always: Instructions[];
  /** Like the rest of the library, a folder is read once for a run. */
  private readonly nestedByDir = new Map<string, Promise<Nested>>();

  private constructor(
    private readonly finder: Finder,
    instructions: Instructions[],
    private readonly rules: Rule[],
    personal: Instructions[],
  ) {
    this.always = distinct([...instructions, ...alwaysOn(rules), ...personal]);
    let total = 0;
    for (const { file, text } of this.always) {
      total += Math.min(text.length, MAX_FILE_CHARS);
      const limit =
        text.length > MAX_FILE_CHARS
          ? "Only the first 32,000 characters are in every prompt"
          : total > MAX_TOTAL_CHARS && "The always-on files pass 64,000 characters here, so this one is cut";
      if (limit) finder.report(file, 1, `${limit}; the model reads the rest on demand.`, "notice");
    }
  }

  static async load(finder: Finder): Promise<RuleSet> {
    const placesOf = (origin: Origin) => finder.places("instructions").filter((place) => place.origin === origin);
    const [instructions, rules, personal] = await Promise.all([
      loadInstructions(finder, placesOf("project")),
      loadRules(finder, finder.places("rule")),
      loadInstructions(finder, placesOf("user")),
    ]);
    return new RuleSet(finder, instructions, rules, personal);
  }

  /** Whatever the model knows by a name under `@rules/`. */
  get mounts(): Mount[] {
    const files = new Map([...this.always, ...this.rules].map(({ name, file }) => [name, file]));
    return [...files].filter(([name]) => name.startsWith("@rules/")).map(([name, dir]) => ({ name, dir }));
  }

  /** The always-on files, then the rules that only a description can bring in. */
  prompt(profile: Profile, maxChars = MAX_TOTAL_CHARS): { sections: string[]; names: string[] } {
    const readable = profile.read && new GlobList(profile.read, false);
    const isHidden = ({ name, imported }: Instructions) =>
      imported && readable && !name.startsWith("@rules/") && !readable.covers(name);
    let left = Math.min(maxChars, MAX_TOTAL_CHARS);
    const sections = this.always.map((file) => {
      if (isHidden(file)) return `[${file.name} is imported, but this profile may not read it.]`;
      const section = include(file, Math.min(left, MAX_FILE_CHARS));
      left = Math.max(0, left - section.length);
      return section;
    });
    const lines = catalogueLines(
      this.rules.filter(isOnlyDescribed).map(({ name, description = "" }) => ({ path: name, description })),
      Math.max(left, MIN_LIST_CHARS),
      "@rules/",
    );
    if (lines.length > 0) sections.push(["Rules (read one when it bears on the work):", ...lines].join("\n"));
    return { sections, names: this.always.filter((file) => !isHidden(file)).map(({ name }) => name) };
  }

  async activate(activation: Activation): Promise<{ name: string; text: string }[]> {
    const { text = "", paths = [], known, maxChars = MAX_TOTAL_CHARS, mayRead } = activation;
    const touched = paths.flatMap((file) => this.locate(file) ?? []);
    const mentioned = pathsIn(text).flatMap(
      (file) => this.locate(file) ?? this.finder.options.folders.map((folder) => ({ folder, parts: file.split("/") })),
    );
    const unseen = async <T extends Instructions>(files: T[]): Promise<T[]> => {
      const fresh = files.filter(
        (file) =>
          !known.has(file.name) && !this.always.some(({ name, text }) => name === file.name || text === file.text),
      );
      const readable = await Promise.all(fresh.map(({ name }) => mayRead?.(name) ?? true));
      return fresh.filter((_, index) => readable[index]);
    };
    const nested = await this.nested(touched);
    const whole = await unseen(nested.flatMap(({ instructions }) => instructions));
    const nestedRules = await unseen(nested.flatMap(({ rules }) => rules));
    const applying = [...this.rules, ...nestedRules].filter(
      (rule) =>
        !rule.always &&
        !known.has(rule.name) &&
        (rule.keywords.some((keyword) => mentions(text, keyword)) || matchesAny(rule, [...touched, ...mentioned])),
    );
    const limit = Math.min(MAX_FILE_CHARS, Math.floor(maxChars / whole.length));
    return [
      ...whole.map((file) => ({ name: file.name, text: include(file, limit) })),
      ...applying.map(({ name, description }) => ({
        name,
        text: `The rule ${name} applies to this work${description ? ` (${description})` : ""}. Read it before you go on.`,
      })),
      ...nestedRules.filter(isOnlyDescribed).map(({ name, description }) => ({
        name,
        text: `Read the rule ${name} if it bears on the work: ${description}`,
      })),
    ];
  }

  /** Outer folders first. A path may itself be a folder, so its last part is looked into as well. */
  private nested(touched: Location[]): Promise<Nested[]> {
    const bases = new Map<string, Base>();
    for (const { folder, parts } of touched) {
      // A dependency's instructions are for its own maintainers.
      for (let depth = 1; depth <= parts.length && parts[depth - 1] !== "node_modules"; depth++) {
        const dir = path.join(folder.path, ...parts.slice(0, depth));
        bases.set(dir, { scope: "nested", origin: "project", dir, folder });
      }
    }
    return Promise.all(
      [...bases.values()].map((base) => {
        const found = this.nestedByDir.get(base.dir) ?? this.readNested(base);
        this.nestedByDir.set(base.dir, found);
        return found;
      }),
    );
  }

  private async readNested(base: Base): Promise<Nested> {
    // One listing rules out most places.
    const names = new Set((await this.finder.entries(base.dir)).map(({ name }) => name.toLowerCase()));
    const isThere = ({ relative }: Place) => names.has(relative.toLowerCase().replace(/\/.*/, ""));
    const [instructions, rules] = await Promise.all([
      loadInstructions(this.finder, placesIn([base], "instructions").filter(isThere)),
      loadRules(this.finder, placesIn([base], "rule").filter(isThere)),
    ]);
    return { instructions: distinct([...instructions, ...alwaysOn(rules)]), rules };
  }

  private locate(file: string): Location | undefined {
    const { folders } = this.finder.options;
    const parts = file.split("/").filter((part) => part !== "" && part !== ".");
    if (/^@(skills|rules|output|artifacts)$/.test(parts[0] ?? "") || parts.includes("..")) return undefined;
    const folder = folders.length > 1 ? folders.find(({ name }) => name === parts[0]) : folders[0];
    return folder && { folder, parts: folders.length > 1 ? parts.slice(1) : parts };
  }
}

function alwaysOn(rules: Rule[]): Instructions[] {
  return rules.filter(({ always, text }) => always && text).flatMap((rule) => [rule, ...rule.imports]);
}

function isOnlyDescribed({ always, description, globs, keywords }: Rule): boolean {
  return !always && description !== undefined && !globs && keywords.length === 0;
}

/** CLAUDE.md is often a copy of AGENTS.md, or a link to it. */
function distinct(files: Instructions[]): Instructions[] {
  const seen = new Set<string>();
  return files.filter(({ text }) => !seen.has(text) && seen.add(text));
}

function include({ name, text }: Instructions, limit: number): string {
  if (text.length <= limit) return `Instructions from ${name}:\n${text}`;
  const head = text.slice(0, limit).toWellFormed();
  return `Instructions from ${name}:\n${head}\n[Cut here. Read ${name} for the rest.]`;
}

/** People write a nested rule's globs from its own folder, and also from the top of the workspace. */
function matchesAny({ globs, dir }: Rule, locations: Location[]): boolean {
  return locations.some(({ folder, parts }) => {
    const rest = within(dir ?? folder.path, path.join(folder.path, ...parts));
    const isNested = dir !== undefined && Boolean(within(folder.path, dir));
    return rest !== undefined && (globs?.covers(rest) || (isNested && globs?.covers(parts.join("/"))));
  });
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
