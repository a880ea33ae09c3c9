import { messageOf } from "../protocol/errors.ts";
import { isRecord } from "../protocol/schema.ts";
import { type Finder, type Remarks, type Source, valuesOf } from "./finder.ts";
import type { Origin } from "./places.ts";
import { FileFault } from "./problems.ts";
import { parseUserJson } from "./user-files.ts";

const HOOK_EVENTS = ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"] as const;
export type HookEvent = (typeof HOOK_EVENTS)[number];

const DEFAULT_TIMEOUT_S = 60;
/** Some files give milliseconds by mistake, and a hook that hangs would then hold a run for hours. */
const MAX_TIMEOUT_S = 600;

/** A command hook in Claude Code's format. */
export interface Hook {
  event: HookEvent;
  /** Of Claude Code's name for the tool. Without it, every tool matches. */
  matcher?: RegExp;
  /** A permission rule, such as `Bash(git push *)`, that the call must match too. */
  condition?: string;
  command: string;
  /** If given, `command` is a program, and no shell reads it or these. */
  args?: string[];
  timeoutS: number;
  file: string;
  origin: Origin;
  /** The workspace folder whose settings hold it. */
  projectDir?: string;
  /** Set if an agent's file holds it, and it runs only under that profile. */
  profile?: string;
}

type Path = (string | number)[];

/** The hooks of every settings file. `disableAllHooks` in a project's file leaves the user's own hooks on. */
export async function loadHooks(finder: Finder): Promise<Hook[]> {
  const places = await finder.existingFiles(finder.places("hook"));
  const loaded = places.map(async ({ path: file, origin, base }) => {
    const source: Source = { kind: "hook", name: finder.nameFor(file).replace(/^@rules\//, ""), file, origin };
    if (base.scope === "above") return finder.skip(source, "Hooks are read only from the folder that is open.");
    const settings = await finder.read(source, (text, remarks) => {
      const json = parseUserJson(text);
      if (json.kind === "broken") throw new FileFault(json.line, `${json.message} Its hooks do not run.`);
      if (!isRecord(json.value)) throw new FileFault(1, "The settings must be a JSON object.");
      const { hooks: value, permissions, disableAllHooks } = json.value;
      const hooks = parseHooks(value, { file, origin, projectDir: base.folder?.path }, remarks, json.lineOf);
      if (hooks.length === 0) remarks.note("It holds no hooks.");
      if (permissions) remarks.note("`permissions` has no effect. Use a profile or .drydockignore for limits.");
      if (disableAllHooks === true) remarks.note("`disableAllHooks` turns hooks off.");
      return { hooks, disables: disableAllHooks === true, origin };
    });
    return valuesOf([settings]);
  });
  const files = (await Promise.all(loaded)).flat();
  const isOff = (hook: Hook) =>
    files.some(({ disables, origin }) => disables && ["user", hook.origin].includes(origin));
  return files.flatMap(({ hooks }) => hooks).filter((hook) => !isOff(hook));
}

/** Reads the value of a `hooks` key. An entry that cannot run is reported, and the others still load. */
export function parseHooks(
  value: unknown,
  owner: Pick<Hook, "file" | "origin" | "projectDir" | "profile">,
  { notify, note }: Remarks,
  lineOf: (path: Path) => number,
): Hook[] {
  if (value === undefined || value === null) return [];
  if (!isRecord(value))
    throw new FileFault(lineOf(["hooks"]), "`hooks` must map events, such as PreToolUse, to lists.");
  return Object.entries(value).flatMap(([name, groups]) => {
    const event = HOOK_EVENTS.find((known) => known.toLowerCase() === name.toLowerCase());
    if (!event) {
      note(`Its ${name} hooks do not run. The events are ${HOOK_EVENTS.join(", ")}.`);
      return [];
    }
    return [groups ?? []].flat().flatMap((group: unknown, index) => {
      // A hook that is written straight into the list, without a group around it, can only mean one thing.
      const entries: unknown[] = [isRecord(group) ? (group.hooks ?? group) : group].flat();
      return entries.flatMap((entry, position) => {
        try {
          const hook = { ...owner, event, ...parseEntry(entry, isRecord(group) ? group.matcher : "") };
          note(`${name}: ${hook.command}`);
          return [hook];
        } catch (error) {
          notify(
            lineOf(["hooks", name, index, "hooks", position]),
            `A ${name} hook does not run: ${messageOf(error)}.`,
          );
          return [];
        }
      });
    });
  });
}

function parseEntry(entry: unknown, matcher: unknown) {
  const { type = "command", command, args, timeout, if: condition } = isRecord(entry) ? entry : { command: entry };
  if (type !== "command") throw new Error(`its type is ${JSON.stringify(type)}, and only "command" is supported`);
  if (typeof command !== "string" || !command.trim()) throw new Error("it has no `command`");
  return {
    command,
    matcher: matcherOf(matcher ?? ""),
    condition: typeof condition === "string" ? condition : undefined,
    args: Array.isArray(args) ? args.map(String) : undefined,
    timeoutS: Number(timeout) > 0 ? Math.min(Number(timeout), MAX_TIMEOUT_S) : DEFAULT_TIMEOUT_S,
  };
}

/** Names joined by `|` or commas match whole. Anything else is a regular expression. Neither minds case. */
function matcherOf(matcher: unknown): RegExp | undefined {
  const text = Array.isArray(matcher) ? matcher.join("|") : matcher;
  if (typeof text !== "string") throw new Error("its `matcher` is not text");
  if (text.trim() === "" || text === "*") return undefined;
  return new RegExp(/^[\w|, -]+$/.test(text) ? `^(?:${text.trim().replace(/\s*[|,]\s*/g, "|")})$` : text, "i");
}
