import { stripVTControlCharacters } from "node:util";
import type { Acceptance, Profile } from "../protocol/profile.ts";
import { isRecord } from "../protocol/schema.ts";
import { ReviewMode, Thinking } from "../protocol/settings.ts";
import { type Fields, foldName } from "./fields.ts";
import { clip, type MarkdownFile } from "./front-matter.ts";
import { nearMiss } from "./misspellings.ts";
import { FileFault, type Notify } from "./problems.ts";
import { parseUserJson } from "./user-files.ts";

const PROFILE_SCHEMA = 1;

const LIMITS = ["tools", "read", "write", "skills", "review", "delegates", "acceptance"];
/** A key made only of these words is an attempt at a limit, in another agent's format or a guessed one. */
const LIMIT_LIKE =
  /^(?!(mode|paths|files)$)(allow(ed)?|den(y|ied)|dis(allow|abl)(ed|e)?|block(ed)?|exclud(e|ed)|tools?|read(able)?|writ(e|e?able)|only|permissions?|approvals?|scopes?|review|skills|delegates|mode|paths|files|globs|list|\.)+$/;

/** The tools that a mistyped `deny` would do harm by leaving on. */
const RISKY_TOOLS = [
  "run_command",
  "write_file",
  "edit_file",
  "read_file",
  "shell",
  "commit",
  "check",
  "delegate",
  "handoff",
];
/** What other agents call them. */
const FOREIGN_TOOLS = new Map([
  ["bash", "run_command"],
  ["terminal", "run_command"],
  ["write", "write_file"],
  ["edit", "edit_file"],
  ["read", "read_file"],
]);

/** Whatever may have been meant as a limit either takes effect or throws `FileFault`; it is never passed over. */
export function parseProfile(file: MarkdownFile, name: string, origin: Profile["origin"], notify: Notify): Profile {
  const { fields } = file;
  if (fields.keys.length === 0 && !file.body.trim()) {
    throw new FileFault(1, "The profile is empty, so it would set no limits. If that is meant, add a `description`.");
  }
  checkSchema(fields, notify);
  refuseMisplacedFrontMatter(file);
  const profile: Profile = {
    name,
    description: clip(fields.text("description") ?? "", 300),
    origin,
    prompt: file.body.trim(),
    replacesPrompt: fields.flag("replace_prompt") ?? false,
    tools: parseTools(fields),
    ...present({
      model: fields.text("model")?.replace(/^inherit$/, "") || undefined,
      thinking: fields.raw("thinking") === false ? "off" : fields.choice("thinking", choicesOf(Thinking)),
      read: fields.globs("read"),
      write: fields.globs("write"),
      skills: fields.list("skills"),
      review: fields.choice("review", choicesOf(ReviewMode)),
      delegates: fields.list("delegates"),
      acceptance: parseAcceptance(fields.section("acceptance")),
      next: fields.text("next"),
    }),
  };
  if (profile.replacesPrompt && !profile.prompt) throw fields.fault("replace_prompt", "is set, but the body is empty.");
  if (origin === "project" && profile.review && profile.review !== "ask") {
    notify(fields.line("review"), "A project's profile can tighten your review setting but never loosen it.");
  }
  for (const key of LIMITS.filter(
    (limit) => fields.raw(limit) === null && Array.isArray(Reflect.get(profile, limit)),
  )) {
    notify(fields.line(key), `${fields.label(key)} has no value, so it allows nothing. Remove it to set no limit.`);
  }
  for (const key of fields.unread) {
    refuseLimitLike(fields, key);
    const repeatsName = key === "name" && fields.raw(key) === name;
    if (!repeatsName) notify(fields.line(key), `${fields.label(key)} is not a profile field and is ignored.`);
  }
  return profile;
}

/**
 * A file with no front matter sets no limits. So it is an error if it opens with what was meant as front matter: a
 * block of fields that ends in a fence, though a title is above it or its opening fence is missing or of another kind.
 */
export function refuseMisplacedFrontMatter({ body, bodyLine }: MarkdownFile): void {
  if (bodyLine > 1) return;
  const opening =
    /^\s*(?:#.*\n\s*---\n|\+\+\+\n|```\w*\n)?((?:[ \t]*(?:- |[\w-]+ ?[:=]).*\n)+)(?:---|\+\+\+|```)\s*?(\n|$)/d;
  const [start = 0, end = 0] = opening.exec(body)?.indices?.[1] ?? [];
  const json = parseUserJson(body);
  if (end === 0 && !(json.kind === "ok" && isRecord(json.value) && body.includes("{"))) return;
  const line = body.slice(0, start).split("\n").length;
  throw new FileFault(line, "These fields are outside the front matter. Put them between two `---` lines at the top.");
}

export function refuseMisspeltLimit(fields: Fields, key: string, limits: string[]): void {
  const meant = nearMiss(lettersOf(key), limits);
  if (meant) throw fields.fault(key, `is not a field. Did you mean \`${meant}\`?`);
}

/** For a key that is not a field: a misspelt limit, another agent's, or a section that holds ours. */
function refuseLimitLike(fields: Fields, key: string): void {
  refuseMisspeltLimit(fields, key, LIMITS);
  if (LIMIT_LIKE.test(foldName(lettersOf(key)))) {
    throw fields.fault(key, "looks like a limit but is not a field. Use `tools: {allow, deny}`, `read` or `write`.");
  }
  const inner = limitWithin(fields.raw(key));
  if (inner) throw fields.fault(key, `is not a field, so \`${inner}\` in it would be ignored. Move that to the top.`);
}

/** Text pasted from a terminal or typed with an input method only looks like the field's name. */
function lettersOf(key: string): string {
  return stripVTControlCharacters(key)
    .normalize("NFKC")
    .replace(/[^\p{L}.]/gu, "");
}

function limitWithin(value: unknown, seen = new Set<unknown>()): string | undefined {
  // A YAML alias can make a value hold itself.
  if ((!isRecord(value) && !Array.isArray(value)) || seen.has(value)) return undefined;
  seen.add(value);
  for (const [key, inner] of Object.entries(value)) {
    const limit = LIMIT_LIKE.test(foldName(key)) ? key : limitWithin(inner, seen);
    if (limit) return limit;
  }
  return undefined;
}

function checkSchema(fields: Fields, notify: Notify): void {
  const schema = fields.integer("schema", 0) ?? PROFILE_SCHEMA;
  if (schema > PROFILE_SCHEMA) {
    throw fields.fault("schema", `is ${schema}, but this version reads up to ${PROFILE_SCHEMA}. Update Drydock.`);
  }
  if (schema < PROFILE_SCHEMA) notify(fields.line("schema"), `Schema ${schema} is read as schema ${PROFILE_SCHEMA}.`);
}

function parseTools(fields: Fields): Profile["tools"] {
  const value = fields.raw("tools");
  if (value === null) throw fields.fault("tools", "has no value. Indent `allow` or `deny` under it, or remove it.");
  const tools = isRecord(value) && fields.section("tools");
  if (!tools) return { ...present({ allow: toolNames(fields, "tools") }), deny: [], descriptions: {} };

  const allow = toolNames(tools, "allow");
  const deny = toolNames(tools, "deny") ?? [];
  // The items as typed count too: "run command" is two names to `toolNames`.
  for (const name of [...deny, ...(tools.list("deny") ?? [])].filter((name) => !name.includes("*"))) {
    const meant = FOREIGN_TOOLS.get(foldName(name)) ?? nearMiss(name, RISKY_TOOLS);
    if (meant && !deny.some((denied) => foldName(denied) === foldName(meant))) {
      throw tools.fault("deny", `names "${name}", which is not a tool. Did you mean \`${meant}\`?`);
    }
  }
  const texts = tools.section("descriptions");
  const descriptions = (texts?.keys ?? []).map((tool) => [tool, texts?.text(tool)]).filter(([, text]) => text);
  const omit = tools.list("omit");
  refuseUnread(tools, "allow, deny, descriptions and omit");
  return { ...present({ allow, omit }), deny, descriptions: Object.fromEntries(descriptions) };
}

function toolNames(fields: Fields, key: string): string[] | undefined {
  const names = fields.list(key)?.flatMap((item) => item.split(/\s+/));
  const odd = names?.find((name) => !/^[\w*?][\w*?./@{},-]*$/.test(name) || /[./]$/.test(name));
  if (odd) throw fields.fault(key, `holds "${odd}", which is neither a tool's name nor a glob such as github_*.`);
  return names;
}

function parseAcceptance(fields: Fields | undefined): Acceptance | undefined {
  if (!fields) return undefined;
  const schema = fields.raw("schema");
  if (schema !== undefined && !isRecord(schema)) throw fields.fault("schema", "must be a JSON Schema object.");
  const acceptance = present({
    schema,
    checks: fields.list("checks"),
    review: fields.flag("review"),
    max_repairs: fields.integer("max_repairs", 0),
    max_turns: fields.integer("max_turns", 1),
  });
  refuseUnread(fields, "schema, checks, review, max_repairs and max_turns");
  return acceptance;
}

function refuseUnread(section: Fields, valid: string): void {
  const [key] = section.unread;
  if (key !== undefined) throw section.fault(key, `is not a field. The fields here are ${valid}.`);
}

function choicesOf<T extends string>(schema: { static: T; anyOf?: { const: T }[] }): T[] {
  return (schema.anyOf ?? []).map((choice) => choice.const);
}

/** Without the undefined members, so that a profile equals itself after a trip through the journal. */
function present<const T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}
