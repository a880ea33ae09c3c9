import { DEFAULT_REPAIRS } from "../../agent/acceptance.ts";
import type { RoleModel } from "../../agent/model-access.ts";
import type { ParentAgent } from "../../chat/feature.ts";
import type { Problem } from "../../protocol/checks.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Acceptance, Profile } from "../../protocol/profile.ts";
import { parseJson } from "../../protocol/schema.ts";
import type { Settings } from "../../protocol/settings.ts";
import type { CheckSet } from "../../publish/checks/checks.ts";
import { matchKnown } from "../../tools/repair/known-value.ts";
import { schemaFault, validate } from "../../tools/repair/validate.ts";
import { elide } from "../../tools/spill.ts";

const DEFAULT_TURNS = 20;
const MAX_PROBLEMS = 20;

/** What a submission must satisfy, and what may be spent on getting there. */
export interface Contract {
  /** The result must satisfy each. */
  schemas: object[];
  checks: string[];
  review: boolean;
  maxRepairs: number;
  /** Shared by work, review and repair. */
  maxTurns: number;
}

/** A subtask with everything resolved and validated. */
export interface SubtaskSpec {
  parent: ParentAgent;
  task: string;
  profile: Profile;
  model: RoleModel;
  contract: Contract;
  checks: CheckSet;
  /** Narrows what the profiles allow it to write. */
  write?: string[];
  background: boolean;
  /** The call that started it. */
  call?: string;
  /** Shared by the entrants of a race, whose drafts are kept aside and not merged. */
  race?: string;
}

/** The call's terms on top of the profile's and the user's, which it can only add to. Throws `contract.invalid`. */
export function contractOf(call: Acceptance, profile: Profile, settings: Settings, known: CheckSet): Contract {
  const floor = profile.acceptance ?? {};
  const sources: [where: string, terms: Acceptance][] = [
    ["The setting drydock.subtaskChecks", { checks: settings.subtaskChecks }],
    [`The ${profile.name} profile's acceptance`, floor],
    ["The acceptance", call],
  ];
  const schemas = sources.flatMap(([where, { schema }]) => {
    const fault = schema && schemaFault(schema);
    if (fault) throw invalid(`${where} has a schema that cannot be used: ${fault}.`);
    return schema && Object.keys(schema).length > 0 ? [schema] : [];
  });
  const checks = sources.flatMap(([where, terms]) => (terms.checks ?? []).map((name) => checkName(name, where, known)));
  const budget = (name: "max_repairs" | "max_turns", usual: number) =>
    Math.max(call[name] ?? floor[name] ?? usual, floor[name] ?? 0);
  return {
    schemas,
    checks: [...new Set(checks)],
    review: Boolean(call.review || floor.review || settings.subtaskReview),
    maxRepairs: budget("max_repairs", DEFAULT_REPAIRS),
    maxTurns: budget("max_turns", DEFAULT_TURNS),
  };
}

export function asksNothing({ schemas, checks, review }: Contract): boolean {
  return schemas.length + checks.length === 0 && !review;
}

/** The result as the schemas want it, if it was sent as JSON in a string, and what is wrong with it. */
export function checkResult({ schemas }: Contract, given: unknown): { value: unknown; problems: Problem[] } {
  if (schemas.length > 0 && given === undefined) {
    return { value: given, problems: [{ path: "result", code: "schema.required", message: "It is missing." }] };
  }
  const problemsOf = (value: unknown) =>
    schemas
      .flatMap((schema) => validate(schema, value))
      .map(({ path, ...rest }) => ({ path: `result${/^[^[]/.test(path) ? "." : ""}${path}`, ...rest }));
  const problems = problemsOf(given);
  if (problems.length === 0 || typeof given !== "string") return { value: given, problems };
  const value = parseJson(given);
  return value === undefined ? { value: given, problems } : { value, problems: problemsOf(value) };
}

/** Distinct, at most 20, and together about `maxChars` long. */
export function normalise(problems: Problem[], maxChars: number): Problem[] {
  const distinct = new Map(problems.map((problem) => [`${problem.path}\n${problem.message}`, problem]));
  const kept = [...distinct.values()].slice(0, MAX_PROBLEMS);
  const limit = Math.max(200, Math.floor(maxChars / kept.length));
  return kept.map(({ path, code, message }) => ({ path, code, message: elide(message.trim(), limit) }));
}

function checkName(given: string, where: string, known: CheckSet): string {
  const name = matchKnown(given, known.names) ?? given;
  try {
    known.definitionOf(name);
    return name;
  } catch (cause) {
    const choices = known.names.length > 0 ? `Its checks are: ${known.names.join(", ")}.` : "It has no checks.";
    throw invalid(`${where} names the check "${given}", which this project lacks. ${choices}`, cause);
  }
}

function invalid(reason: string, cause?: unknown): DrydockError {
  return new DrydockError("contract.invalid", `${reason} Nothing was started.`, { cause });
}
