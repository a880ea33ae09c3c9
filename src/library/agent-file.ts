import type { Profile } from "../protocol/profile.ts";
import { CLAUDE_TOOLS, COPILOT_TOOLS } from "./claude-tools.ts";
import type { Fields } from "./fields.ts";
import type { Remarks } from "./finder.ts";
import { clip, firstSentence, type MarkdownFile } from "./front-matter.ts";
import { FileFault } from "./problems.ts";
import { refuseMisplacedFrontMatter, refuseMisspeltLimit } from "./profile-file.ts";
import { isListed } from "./profile-rules.ts";

const byLowerCase = (table: Record<string, string[]>) =>
  new Map(Object.entries(table).map(([name, tools]) => [name.toLowerCase(), tools]));
const CLAUDE = byLowerCase(CLAUDE_TOOLS);
const COPILOT = byLowerCase(COPILOT_TOOLS);
const COPILOT_SET = /^(read|search|edit|execute|web|agent|vscode|runcommands|runtasks)\//;
const OUR_TOOLS = [...new Set([...CLAUDE.values(), ...COPILOT.values()].flat())];
const EDITING = ["edit_file", "write_file", "apply_patch", "rename_symbol"];
/** Every agent can end its run and load the tools that it is allowed. */
const ALWAYS = ["finish", "load_tools"];

type Format = "claude" | "copilot";

/** A Claude Code subagent or a Copilot custom agent as a profile. A limit with no equal here is made tighter. */
export function parseAgent(
  file: MarkdownFile,
  { name, origin, format }: Pick<Profile, "name" | "origin"> & { format: Format },
  { note }: Remarks,
): Profile {
  const { fields, body } = file;
  if (fields.keys.length === 0 && !body.trim()) throw new FileFault(1, "The agent is empty.");
  refuseMisplacedFrontMatter(file);
  const { tools, delegates } = parseTools(fields, format, note);
  const may = (tool: string) => isListed(tools.allow, tool) && !tools.deny.includes(tool);
  const planOnly = fields.text("permissionMode") === "plan" || fields.flag("readonly") === true;
  const deniesEditing = tools.deny.includes("edit_file") && tools.deny.includes("write_file");
  const readOnly = planOnly || deniesEditing || ![...EDITING, "shell", "delegate"].some(may);
  if (planOnly) tools.deny.push("run_command");

  const model = fields.text("model");
  const isOurModel = model !== undefined && /^[\w.-]+\/\S+$/.test(model);
  if (model && model !== "inherit" && !isOurModel) note(`It runs on your model, since "${model}" is not provider/id.`);
  const maxTurns = fields.integer("maxTurns", 1);
  const skills = fields.list("skills")?.map((skill) => `@skills/${skill}/SKILL.md`) ?? [];
  const description = clip(fields.text("description")?.split(/\\n|<example>/)[0] ?? firstSentence(body), 300);
  const ignored = fields.unread.filter((key) => key !== "name" && key !== "hooks");
  for (const key of ignored) refuseMisspeltLimit(fields, key, ["tools", "disallowedTools"]);
  if (ignored.length > 0) note(`These fields have no effect: ${ignored.join(", ")}.`);
  return {
    name,
    description,
    origin,
    prompt: [body.trim(), skills.length > 0 && `First read ${skills.join(", ")}.`].filter(Boolean).join("\n\n"),
    replacesPrompt: false,
    tools,
    ...(isOurModel && { model }),
    ...(readOnly && { write: [] }),
    ...(delegates && { delegates }),
    ...(maxTurns && { acceptance: { max_turns: maxTurns } }),
  };
}

function parseTools(fields: Fields, format: Format, note: Remarks["note"]) {
  const wanted = namesIn(fields, "tools") ?? namesIn(fields, "allowed-tools");
  const deny = (namesIn(fields, "disallowedTools") ?? []).flatMap((name) =>
    ourNames(name.replace(/\(.*/s, ""), format),
  );
  if (deny.some((tool) => EDITING.includes(tool))) deny.push("apply_patch", "rename_symbol");
  const subagents = wanted?.flatMap((name) => /^(?:Task|Agent)\((.*)\)$/.exec(name)?.[1]?.split(/\s*,\s*/) ?? []);
  const delegates = fields.list("agents") ?? (subagents?.length ? subagents : undefined);
  const tools: Profile["tools"] = { deny, descriptions: {} };
  if (wanted && !wanted.includes("*")) {
    // `Bash(git:*)` allows part of a tool, which a profile cannot say, so it allows none of it.
    const mapped = wanted.map((name) => ourNames(name.replace(/^(Task|Agent)\(.*/, "$1"), format));
    const unmapped = wanted.filter((_, index) => mapped[index]?.length === 0);
    if (unmapped.length > 0) note(`These tools have no equal here, and are left out: ${unmapped.join(", ")}.`);
    const builtIn = mapped.flat().filter((name) => OUR_TOOLS.includes(name));
    tools.allow = [...new Set([...mapped.flat(), ...ALWAYS])];
    // An MCP server may be called `write` or `web`, and its glob must not reach Drydock's own tools.
    deny.push(...[...OUR_TOOLS, ...EDITING].filter((tool) => isListed(tools.allow, tool) && !builtIn.includes(tool)));
  }
  tools.deny = [...new Set(deny)];
  return { tools, delegates };
}

/** Split at commas, and at spaces outside brackets. A field with no value counts as absent, as in Claude Code. */
function namesIn(fields: Fields, key: string): string[] | undefined {
  if (fields.raw(key) === null) return undefined;
  const items = fields.list(key);
  return Array.isArray(fields.raw(key)) ? items : items?.flatMap((item) => item.match(/(?:\([^)]*\)|\S)+/g) ?? []);
}

function ourNames(name: string, format: Format): string[] {
  const lower = name.toLowerCase().replace(/\/\*$/, "");
  const short = lower.replace(COPILOT_SET, "");
  // In a Claude file, `Edit` is one tool. In a Copilot file, `edit` is a set that also creates files.
  const [first, second] = format === "claude" ? [CLAUDE, COPILOT] : [COPILOT, CLAUDE];
  const known = first.get(short) ?? second.get(short);
  if (known) return known;
  if (OUR_TOOLS.includes(lower)) return [lower];
  const [, server, tool = "*"] =
    /^mcp__([\w.-]+?)(?:__([\w.*-]+))?$/.exec(name) ??
    (COPILOT_SET.test(`${lower}/`) ? undefined : /^([\w.-]+)\/([\w.*-]+)$/.exec(name)) ??
    [];
  const ours = server && `${server}_${tool}`.replaceAll(".", "_");
  return ours && !OUR_TOOLS.some((builtIn) => !ours.includes("*") && isListed([ours], builtIn)) ? [ours] : [];
}
