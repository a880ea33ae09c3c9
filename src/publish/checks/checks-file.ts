import { nearMiss } from "../../library/misspellings.ts";
import { FileFault } from "../../library/problems.ts";
import { parseUserJson } from "../../library/user-files.ts";
import { isRecord } from "../../protocol/schema.ts";
import type { Root } from "../../workspace/paths/roots.ts";
import { type Action, ARGS_SLOT, type Check, DEFAULT_TIMEOUT_S } from "./check.ts";

/** A day. Timers overflow not far above it. */
const MAX_TIMEOUT_S = 86_400;
const SETTINGS = [
  "gate",
  "confined",
  "evidence",
  "allow_existing_failures",
  "junit",
  "pages",
  "timeout_s",
  "description",
];

/** Each way to define a check: what its value must be, and how to read it. */
const ACTIONS: Record<string, { expected: string; read(value: unknown): Action | undefined }> = {
  command: {
    expected: 'a command, such as "npm test"',
    read: (value) => (isText(value) ? { kind: "command", command: unquoteSlot(value) } : undefined),
  },
  exists: {
    expected: "a list of paths inside the workspace",
    read(value) {
      const paths = [value].flat();
      return paths.length > 0 && paths.every(isInnerPath) ? { kind: "exists", paths } : undefined;
    },
  },
  json: {
    expected: '{"path": "a.json", "schema": {...}}, where the schema may also be the path of a file',
    read(value) {
      if (!isRecord(value)) return undefined;
      const { path, schema = {}, ...others } = value;
      const valid = isInnerPath(path) && (isRecord(schema) || isInnerPath(schema)) && Object.keys(others).length === 0;
      return valid ? { kind: "json", path, schema } : undefined;
    },
  },
  only: {
    expected: "a list of globs",
    read(value) {
      const globs = [value].flat();
      return globs.every(isText) ? { kind: "only", globs } : undefined;
    },
  },
  preview: { expected: "true", read: (value) => (value ? { kind: "registered", rule: "preview" } : undefined) },
  rule: {
    expected: "the name of a rule that an extension registers",
    read: (value) => (isText(value) ? { kind: "registered", rule: value } : undefined),
  },
};

/** The entries of a checks.json that can be used, and what is wrong with the others. */
export function parseChecks(text: string, root: Root): { checks: Check[]; faults: FileFault[] } {
  const json = parseUserJson(text);
  if (json.kind === "broken") return { checks: [], faults: [new FileFault(json.line, json.message)] };
  if (!isRecord(json.value)) {
    return {
      checks: [],
      faults: [new FileFault(1, 'Expected checks by name, as in {"test": {"command": "npm test"}}.')],
    };
  }
  const checks: Check[] = [];
  const faults: FileFault[] = [];
  for (const [name, entry] of Object.entries(json.value)) {
    if (name === "$schema") continue;
    const fault = (key: string, message: string) =>
      new FileFault(json.lineOf([name, key]), `Check "${name}": ${message}`);
    const read = readEntry(typeof entry === "string" ? { command: entry } : entry, fault);
    if (read instanceof FileFault) faults.push(read);
    else checks.push({ name, root, ...read });
  }
  return { checks, faults };
}

function readEntry(
  entry: unknown,
  fault: (key: string, message: string) => FileFault,
): Omit<Check, "name" | "root"> | FileFault {
  if (!isRecord(entry)) return fault("", 'expected an object, such as {"command": "npm test"}.');
  const kinds = Object.keys(ACTIONS);
  const known = [...kinds, ...SETTINGS];
  const unknown = Object.keys(entry).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    const meant = nearMiss(unknown, known);
    return fault(
      unknown,
      `unknown key "${unknown}". ${meant ? `Did you mean "${meant}"?` : `Use ${known.join(", ")}.`}`,
    );
  }
  const [kind = "", second] = kinds.filter((key) => key in entry);
  const reader = ACTIONS[kind];
  if (!reader || second) return fault(second ?? "", `give exactly one of ${kinds.join(", ")}.`);
  const action = reader.read(entry[kind]);
  if (!action) return fault(kind, `"${kind}" must be ${reader.expected}.`);
  if (action.kind === "command" && hasQuotedSlot(action.command)) {
    return fault(kind, `${ARGS_SLOT} must stand outside quotes, because its words arrive quoted.`);
  }
  if (entry.pages !== undefined) {
    const pages = [entry.pages].flat();
    if (action.kind !== "command" || action.command.includes(ARGS_SLOT)) {
      return fault("pages", `"pages" needs a "command" that starts a server, without ${ARGS_SLOT}.`);
    }
    if (pages.length === 0 || !pages.every(isPagePath))
      return fault("pages", '"pages" must be a list of paths, such as ["/"].');
    action.pages = pages;
  }
  const { gate = false, confined = false, timeout_s: timeoutS = DEFAULT_TIMEOUT_S } = entry;
  const { junit, evidence = false, allow_existing_failures: allows = false } = entry;
  const flags = Object.entries({ gate, confined, evidence, allow_existing_failures: allows });
  const [misfit] = flags.find(([, value]) => typeof value !== "boolean") ?? [];
  if (misfit) return fault(misfit, `"${misfit}" must be true or false.`);
  if (evidence && !gate) return fault("evidence", '"evidence" needs "gate": true.');
  if (junit !== undefined && !isInnerPath(junit)) return fault("junit", '"junit" must be a path inside the workspace.');
  if (typeof timeoutS !== "number" || !(timeoutS > 0 && timeoutS <= MAX_TIMEOUT_S)) {
    return fault("timeout_s", `"timeout_s" must be a number of seconds, above 0 and at most ${MAX_TIMEOUT_S}.`);
  }
  return {
    ...{
      action,
      timeoutS,
      junit,
      gate: gate === true,
      evidence: evidence === true,
      allowExistingFailures: allows === true,
    },
    ...(confined === true && { confinement: "always" }),
  };
}

function unquoteSlot(command: string): string {
  const bare = command.replace(/(?<=^|\s)(["'])\{args\}\1(?=\s|$)/g, ARGS_SLOT);
  return hasQuotedSlot(bare) ? command : bare;
}

/** Inside other quotes, the quotes around each word would be plain text, and the shell would interpret the word. */
function hasQuotedSlot(command: string): boolean {
  const quoted = command.match(/\\\{args\}|\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`|<<[\s\S]*/g) ?? [];
  return quoted.some((text) => text.includes(ARGS_SLOT));
}

function isText(value: unknown): value is string {
  return typeof value === "string" && value.trim() !== "" && !value.includes("\0");
}

function isPagePath(value: unknown): value is string {
  return isText(value) && /^\/(?![/\\])\S*$/.test(value);
}

function isInnerPath(value: unknown): value is string {
  return isText(value) && !/^([\\/]|[a-z]:)|(^|[\\/])\.\.([\\/]|$)/i.test(value);
}
