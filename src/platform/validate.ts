import vm from "node:vm";
import { compile, type JsonSchema, type Validator } from "@earendil-works/pi-schema";
import type { Static, TSchema } from "@sinclair/typebox";
import type { Problem } from "../protocol/checks.ts";
import { messageOf } from "../protocol/errors.ts";
import { isRecord } from "../protocol/schema.ts";
import { pointerSteps, Shape } from "./schema-shape.ts";

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
/** Enough to choose from, without filling a small context window. */
const MAX_LISTED = 40;

/** A thousand times what an honest schema needs. */
const TIME_LIMIT_MS = 2000;
const TOO_SLOW = `checking a value against the schema took over ${TIME_LIMIT_MS / 1000} s; simplify its patterns and references`;
/** The keywords whose cost can be exponential in a short schema or value. */
const COSTLY = /"(pattern|patternProperties|\$ref|\$dynamicRef)":/;

const compiled = new WeakMap<object, { validator: Validator; costly: boolean }>();

/** For Drydock's own schemas. Checks without coercing. */
export function isValid<Schema extends TSchema>(schema: Schema, value: unknown): value is Static<Schema> {
  return compiledFor(schema).validator.check(value);
}

/**
 * For any schema, a model's or a server's included. Checks without coercing, and refuses a value that cannot be
 * checked in time. A problem's path reads `edits[0].old_text`, and is empty for the value itself.
 */
export function validate(schema: object, value: unknown): Problem[] {
  const { validator, costly } = compiledFor(schema);
  const errors = costly ? withinTimeLimit(() => validator.errors(value)) : validator.errors(value);
  if (!errors) return [{ path: "", code: "schema.too_slow", message: TOO_SLOW }];
  const problems = errors.map(({ path: pointer, keyword, message }) => {
    let [path, shape, inner] = ["", new Shape(schema), value];
    for (const step of pointerSteps(pointer)) {
      path = childPath(path, Array.isArray(inner) ? Number(step) : step);
      shape = Array.isArray(inner) ? shape.item(Number(step)) : shape.field(step);
      inner = typeof inner === "object" && inner !== null ? Reflect.get(inner, step) : undefined;
    }
    return { path, code: `schema.${keyword}`, message: explain(keyword, message, shape) };
  });
  return [...new Map(problems.map((problem) => [`${problem.path}\n${problem.message}`, problem])).values()];
}

/** Throws if the schema cannot be compiled. Servers' references may dangle, which fails only the values there. */
function compiledFor(schema: object) {
  const known = compiled.get(schema) ?? {
    validator: compile(schema as JsonSchema, { unresolvedRefs: "reject" }),
    costly: COSTLY.test(JSON.stringify(schema)),
  };
  compiled.set(schema, known);
  return known;
}

let timed: vm.Context | undefined;

/** Undefined if time ran out. A script's timeout is the one thing that interrupts a regular expression in its thread. */
function withinTimeLimit<T>(work: () => T): T | undefined {
  timed ??= vm.createContext();
  try {
    return vm.runInContext("work()", Object.assign(timed, { work }), { timeout: TIME_LIMIT_MS });
  } catch (error) {
    // The error belongs to the script's realm, so it is no instance of this one's Error.
    if (isRecord(error) && error.code === "ERR_SCRIPT_EXECUTION_TIMEOUT") return undefined;
    throw error;
  } finally {
    timed.work = undefined;
  }
}

export function childPath(path: string, step: string | number): string {
  if (typeof step === "number") return `${path}[${step}]`;
  return path ? `${path}.${step}` : step;
}

/** Bare words, because small models copy the quotes around a value into their next call. */
export function listWords(values: readonly unknown[]): string {
  const words = values.slice(0, MAX_LISTED).map((v) => (typeof v === "string" && v ? v : JSON.stringify(v)));
  return words.join(", ") + (values.length > MAX_LISTED ? ` and ${values.length - MAX_LISTED} more` : "");
}

function explain(keyword: string, message: string, shape: Shape): string {
  const { values } = shape;
  const choice = `expected one of: ${listWords(values)}`;
  if (keyword !== "required") {
    return values.length > 0 && ["enum", "const", "anyOf", "oneOf"].includes(keyword) ? choice : message;
  }
  if (values.length > 0) return `missing, ${choice}`;
  const types = TYPES.filter((type) => type !== "integer" && shape.allows(type));
  if (types.length !== 1) return "missing";
  const fields = (types[0] === "array" ? shape.item(0) : shape).fields;
  const detail = `${types[0] === "array" ? " of objects" : ""} with ${listWords(fields)}`;
  return `missing, expected ${types[0]}${fields.length > 0 ? detail : ""}`;
}

/** Why this is not a usable JSON Schema, if it is not. */
export function schemaFault(schema: unknown): string | undefined {
  if (!isRecord(schema)) return 'a schema must be an object, such as {"type":"object"}';
  try {
    const fault = keywordFault(schema, "");
    if (fault) return fault;
    // Running it finds references that lead only to themselves.
    const probe = () => compile(schema as JsonSchema).errors({});
    return (COSTLY.test(JSON.stringify(schema)) ? withinTimeLimit(probe) : probe()) ? undefined : TOO_SLOW;
  } catch (error) {
    return error instanceof RangeError ? "the schema refers to itself without end" : messageOf(error);
  }
}

const isList = Array.isArray;
const KEYWORD_RULES: [keywords: string, expected: string, test: (value: unknown) => boolean][] = [
  ["type", `one of: ${listWords(TYPES)}`, (v) => [v].flat().every((t) => typeof t === "string" && TYPES.includes(t))],
  ["required", "an array of names", (v) => isList(v) && v.every((name) => typeof name === "string")],
  ["enum allOf anyOf oneOf prefixItems", "an array that is not empty", (v) => isList(v) && v.length > 0],
  ["properties patternProperties $defs definitions", "an object", isRecord],
  ["pattern $ref", "a string", (v) => typeof v === "string"],
  ["minimum maximum multipleOf minLength maxLength minItems maxItems", "a number", (v) => typeof v === "number"],
];
const HOLDS_SCHEMAS = "items prefixItems contains additionalProperties not if then else allOf anyOf oneOf".split(" ");
const NAMES_SCHEMAS = ["properties", "patternProperties", "$defs", "definitions"];

/** The compiler passes over a malformed keyword, which would make a contract weaker than it reads. */
function keywordFault(schema: unknown, path: string): string | undefined {
  if (typeof schema === "boolean") return undefined;
  if (!isRecord(schema)) return `${path} must be a schema, such as {"type":"string"}`;
  for (const [keyword, value] of Object.entries(schema)) {
    const at = childPath(path, keyword);
    const rule = KEYWORD_RULES.find(([keywords]) => keywords.split(" ").includes(keyword));
    if (rule && !rule[2](value)) return `${at} must be ${rule[1]}`;
    let inner: [string, unknown][] = [];
    if (NAMES_SCHEMAS.includes(keyword) && isRecord(value)) {
      inner = Object.entries(value).map(([name, part]) => [childPath(at, name), part]);
    } else if (HOLDS_SCHEMAS.includes(keyword)) {
      inner = isList(value) ? value.map((part, index) => [childPath(at, index), part]) : [[at, value]];
    }
    for (const [innerPath, part] of inner) {
      const fault = keywordFault(part, innerPath);
      if (fault) return fault;
    }
  }
  return undefined;
}
