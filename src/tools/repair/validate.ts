import { compile, type JsonSchema } from "@earendil-works/pi-schema";
import type { Problem } from "../../protocol/checks.ts";
import { messageOf } from "../../protocol/errors.ts";
import { isRecord } from "../../protocol/schema.ts";
import { pointerSteps, Shape, validatorOf } from "./shape.ts";

const TYPES = ["object", "array", "string", "number", "integer", "boolean", "null"];
/** Enough to choose from, without filling a small context window. */
const MAX_LISTED = 40;

/** Checks without coercing. A problem's path reads `edits[0].old_text`, and is empty for the value itself. */
export function validate(schema: object, value: unknown): Problem[] {
  const problems = validatorOf(schema)
    .errors(value)
    .map(({ path: pointer, keyword, message }) => {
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
    compile(schema as JsonSchema).errors({});
    return undefined;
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
