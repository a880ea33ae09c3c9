import { allowsTool, isListed, listsTool, mayAllowPrefix } from "../library/profile-rules.ts";
import type { Profile } from "../protocol/profile.ts";
import type { Tool, ToolEntry } from "./tool.ts";

export const BUILT_IN = "built-in";
export const LOAD_TOOLS = "load_tools";
/** The longest name that every provider takes. */
const MAX_NAME_CHARS = 64;
/** Past this many lines, the catalogue gives each source other than the built-in one a single line. */
const MAX_CATALOGUE_LINES = 30;
const MAX_SUMMARY_CHARS = 100;

export interface ToolSource {
  source: string;
  tools: Tool[];
}

type Declaration = Pick<ToolEntry, "name" | "description" | "parameters">;

/** The tools that a profile may use, under distinct names. Earlier sources keep their names in a collision. */
export class Toolbox {
  /** The names of all tools, allowed or not. */
  readonly existing: string[];
  readonly entries: ToolEntry[];
  readonly loadable: ToolEntry[];
  private readonly byName: Map<string, ToolEntry>;
  private readonly omitted: string[];

  /** Of each tool that has a variant, the one that the model is not told of. */
  private readonly undeclared = new Set<ToolEntry>();

  /**
   * `required` tools are how a role ends its work, so no profile takes them away. `preferred` names the variant that
   * the model was trained on.
   */
  constructor(sources: ToolSource[], profile: Profile, required: Tool[] = [], preferred?: string) {
    const all = named([{ source: BUILT_IN, tools: required }, ...sources]);
    const allows = ({ name, tool }: ToolEntry) =>
      required.includes(tool) ||
      ([name, tool.variantOf].some((one) => one && (tool.onlyIfNamed ? listsTool : allowsTool)(profile, one)) &&
        ![name, tool.name, tool.variantOf].some((one) => one && denies(profile, one)));
    const drafts = all.some((entry) => entry.tool.effect === "draft" && allows(entry)) && profile.write?.length !== 0;
    // A profile that lists only the tools that write would otherwise be reminded to commit, and have no way to.
    const implied = ({ name }: ToolEntry) => name === "commit" && drafts && !denies(profile, name);
    const allowed = all.filter((entry) => allows(entry) || implied(entry));

    this.omitted = profile.tools.omit ?? [];
    this.existing = all.map(({ name }) => name);
    const has = (name: string) => allowed.some((entry) => entry.name === name);
    const isNeeded = ({ standsInFor }: Tool) => standsInFor !== undefined && !(has(standsInFor) && has(LOAD_TOOLS));
    this.loadable = allowed.filter(
      ({ name, tool }) => tool.loadable !== undefined && !listsTool(profile, name) && !isNeeded(tool),
    );
    this.entries = allowed
      .filter(({ name }) => name !== LOAD_TOOLS || this.loadable.length > 0)
      .map((entry) => {
        const description = profile.tools.descriptions[entry.name] ?? entry.description;
        const catalogue = entry.name === LOAD_TOOLS ? `\n${this.catalogue()}` : "";
        return Object.assign(entry, { description: description + catalogue });
      });
    this.byName = new Map(this.entries.map((entry) => [entry.name, entry]));
    for (const variant of this.entries) {
      const usual = this.get(variant.tool.variantOf ?? "");
      if (!usual) continue;
      // A profile whose own words teach the usual tool keeps it.
      const taught = profile.prompt.includes(usual.name) || usual.name in profile.tools.descriptions;
      this.undeclared.add(variant.name === preferred && !taught ? usual : variant);
    }
  }

  get(name: string): ToolEntry | undefined {
    return this.byName.get(name);
  }

  nameOf(name: string): string {
    return this.entries.find(({ tool }) => tool.name === name)?.name ?? name;
  }

  /** The tools that a model has from the start, and then those of `loaded`. */
  declared(loaded: readonly string[]): Declaration[] {
    const lazy = new Set(this.loadable);
    const first = this.entries.filter((entry) => !lazy.has(entry) && !this.undeclared.has(entry));
    return [...first.map((entry) => this.declaration(entry)), ...this.declaredLate(loaded)];
  }

  declaredLate(loaded: readonly string[]): Declaration[] {
    const entries = loaded.flatMap((name) => this.loadable.find((entry) => entry.name === name) ?? []);
    return entries.map((entry) => this.declaration(entry));
  }

  private declaration({ name, description, parameters }: ToolEntry): Declaration {
    return { name, description, parameters: without(name, parameters, this.omitted) };
  }

  private catalogue(): string {
    if (this.loadable.length <= MAX_CATALOGUE_LINES) return this.loadable.map(catalogueLine).join("\n");
    const sources = new Set(this.loadable.map(({ source }) => source));
    return [...sources]
      .flatMap((source) => {
        const entries = this.loadable.filter((entry) => entry.source === source);
        if (source === BUILT_IN || entries.length === 1) return entries.map(catalogueLine);
        return `${source}: ${entries.length} tools, such as ${entries[0]?.name}; load this name to list them`;
      })
      .join("\n");
  }
}

/** Whether a run could use a tool whose name starts with `prefix`: itself, or in a subtask, whose profile must name it. */
export function wantsTools(profile: Profile, profiles: Profile[], prefix: string): boolean {
  const children = profiles.filter(
    ({ name, tools }) => tools.allow && allowsTool(profile, "delegate") && isListed(profile.delegates, name),
  );
  return [profile, ...children].some((one) => mayAllowPrefix(one, stemOf(prefix)));
}

export function catalogueLine({ name, tool }: ToolEntry): string {
  return `${name}: ${(tool.loadable ?? "").replace(/\s+/g, " ").slice(0, MAX_SUMMARY_CHARS)}`;
}

function without(tool: string, schema: object, omitted: string[]): object {
  const { properties, required = [] } = schema as { properties?: object; required?: string[] };
  if (!properties || omitted.length === 0) return schema;
  const isOmitted = (name: string) => omitted.includes(name) || omitted.includes(`${tool}.${name}`);
  const kept = Object.entries(properties).filter(([name]) => required.includes(name) || !isOmitted(name));
  return { ...schema, properties: Object.fromEntries(kept) };
}

function denies(profile: Profile, name: string): boolean {
  return !allowsTool({ ...profile, tools: { ...profile.tools, allow: undefined } }, name);
}

function stemOf(name: string): string {
  return name.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z_])/, "_");
}

function named(sources: ToolSource[]): ToolEntry[] {
  const taken = new Set<string>();
  return sources.flatMap(({ source, tools }) =>
    tools.map((tool) => {
      const stem = stemOf(tool.name);
      let name = stem.slice(0, MAX_NAME_CHARS);
      for (let n = 2; taken.has(name.toLowerCase()); n++) name = `${stem.slice(0, MAX_NAME_CHARS - 4)}_${n}`;
      taken.add(name.toLowerCase());
      return { name, source: tool.source ?? source, description: tool.description, parameters: tool.parameters, tool };
    }),
  );
}
