import path from "node:path";
import { GlobList } from "../workspace/paths/scopes.ts";
import { type Finder, keyOf, MARKDOWN, type Remarks, realPath, type Source, valuesOf } from "./finder.ts";
import { clip, type MarkdownFile } from "./front-matter.ts";
import { Imports, type Instructions } from "./instructions.ts";
import type { Place } from "./places.ts";

/** Cline and Roo take every file in their folders as a rule, less what editors and tools leave there. */
const TAKES_ANY_FILE = [".clinerules", ".roo/rules"];
const NOT_LITTER = /(?<!\.(bak|swp|tmp|log|orig|cache|png|jpe?g|gif)|~|^thumbs\.db)$/i;
/** Cline keeps these beside its rules. */
const CLINE_OTHER = /^(workflows|hooks|skills)\//;
const EVERYTHING = /^(\*|\*\*|\*\*\/\*)$/;

export interface Rule extends Instructions {
  description?: string;
  /** Relative to `dir`, or to any workspace folder if it has none. */
  globs?: GlobList;
  dir?: string;
  keywords: string[];
  always: boolean;
  /** What an always-on rule imports. */
  imports: Instructions[];
}

type RuleSource = Source & { place: Place };

export async function loadRules(finder: Finder, places: Place[]): Promise<Rule[]> {
  const found = await Promise.all(
    places.map(async (place) => {
      const files = await finder.filesIn(
        place,
        "rule",
        TAKES_ANY_FILE.includes(place.relative) ? NOT_LITTER : MARKDOWN,
      );
      return files.filter(({ name }) => place.relative !== ".clinerules" || !CLINE_OTHER.test(name));
    }),
  );
  const sources = finder.nearest(withMountNames(finder, found.flat()));
  const imports = new Imports(finder, sources);
  const rules = sources.map((source) =>
    finder.parse(source, async (markdown, remarks): Promise<Rule> => {
      const rule = parseRule(markdown, source, remarks);
      const imported = rule.always && (await imports.follow(source, markdown.body, remarks, 0, markdown.bodyLine));
      return { ...rule, file: await realPath(source.file), imports: imported ? imported.files : [] };
    }),
  );
  return valuesOf(await Promise.all(rules));
}

/**
 * Rules of one name hide each other only if one of them is in Drydock's own folders. Other agents know nothing of each
 * other's, so the later of two such rules is named by its whole path.
 */
function withMountNames(finder: Finder, sources: RuleSource[]): RuleSource[] {
  const foreign = new Set<string>();
  return sources.map((source) => {
    const { base, native } = source.place;
    const whole = finder.nameFor(source.file);
    if (base.scope === "nested") return { ...source, name: whole };
    const prefix = base.folder && finder.options.folders.length > 1 ? `${base.folder.name}/` : "";
    const name = `@rules/${prefix}${source.name}`;
    const isTaken = !native && foreign.has(keyOf(name));
    if (!native) foreign.add(keyOf(name));
    return { ...source, name: isTaken ? whole.replace(/^(@rules\/)?/, "@rules/") : name };
  });
}

function parseRule({ fields, body }: MarkdownFile, { name, file, place }: RuleSource, { notify, note }: Remarks) {
  const globs = ["globs", "glob", "applyTo", "paths"].flatMap((key) => fields.globs(key) ?? []).filter(Boolean);
  const keywords = ["keywords", "keyword"].flatMap((key) => fields.list(key) ?? []);
  const description = clip(fields.text("description") ?? "", 300) || undefined;
  const conditional = globs.length + keywords.length > 0;
  const matchesAll = globs.some((glob) => EVERYTHING.test(glob)) && !globs.some((glob) => glob.startsWith("!"));
  // Cursor, Copilot and Windsurf attach some rules only when the user asks for them. Claude, Cline and Roo never do.
  const trigger = place.relative === ".windsurf/rules" ? fields.text("trigger") : undefined;
  const onRequest = trigger ? trigger !== "always_on" : /\.(mdc|instructions\.md)$/i.test(path.basename(file));
  const ignoresDescription = trigger !== undefined || /^\.(claude|roo|clinerules)/.test(place.relative);
  const byDefault = !conditional && !onRequest && (!description || ignoresDescription);
  const always = (fields.flag("alwaysApply") ?? byDefault) || matchesAll;

  for (const key of fields.unread.filter((unread) => place.native && unread !== "name")) {
    notify(fields.line(key), `${fields.label(key)} is ignored. A rule is activated by \`globs\` or \`keywords\`.`);
  }
  if (!always && conditional) note(`It comes in for ${[...globs, ...keywords].join(", ")}.`);
  else if (!always)
    note(description ? "The model reads it when it seems to apply." : "It is used only if you name it.");
  const dir = place.origin === "project" ? place.base.dir : undefined;
  return { name, text: body.trim(), description, globs: globListOf(globs), dir, keywords, always };
}

/** As in .gitignore, a glob without a slash matches at any depth. */
function globListOf(globs: string[]): GlobList | undefined {
  const anchored = globs.map((glob) => (glob.includes("/") ? glob : glob.replace(/^!?/, "$&**/")));
  return globs.length > 0 ? new GlobList(anchored, true) : undefined;
}
