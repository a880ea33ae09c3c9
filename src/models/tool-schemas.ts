// A provider refuses the whole request for one schema that it dislikes, and MCP servers write them in every dialect.
// Only the declaration changes here: calls are still validated against the schema as it was given.

import type { Tool } from "@earendil-works/pi-ai";
import { isRecord } from "../protocol/schema.ts";
import { records } from "./json.ts";

type Schema = Record<string, unknown>;

const ONE_SCHEMA = ["items", "additionalProperties", "not", "if", "then", "else", "contains", "propertyNames"];
const SCHEMA_LISTS = ["anyOf", "oneOf", "allOf", "prefixItems"];
const SCHEMA_MAPS = ["properties", "patternProperties", "$defs", "definitions"];
/** Every provider takes a schema that has only these keywords, and property names of this form. */
const PLAIN_KEYWORDS = new Set([
  "type",
  "description",
  "properties",
  "required",
  "items",
  "enum",
  "minimum",
  "maximum",
]);
const PLAIN_NAME = /^[\w.-]{1,64}$/;

const converted = new WeakMap<object, object>();

/** The tool with its schema in JSON Schema 2020-12, and a plain object at the root. */
export function portableTool(tool: Tool): Tool {
  const parameters = converted.get(tool.parameters) ?? flattenRoot(modernise(tool.parameters) as Schema);
  converted.set(tool.parameters, parameters);
  return { ...tool, parameters };
}

/** For a schema that a provider has refused: the model reads it in the description, and may send any object. */
export function describedTool(tool: Tool): Tool {
  return {
    ...tool,
    description: `${tool.description}\nIts arguments follow this JSON Schema: ${JSON.stringify(tool.parameters)}`,
    parameters: { type: "object", properties: {}, additionalProperties: true },
  };
}

/** The tools that a refusal blames, by name or by position. If it does not say, all that could be to blame. */
export function blamedTools(errorText: string, tools: Tool[]): Tool[] {
  const position = /\b(?:tools|function_?declarations)[.[](\d+)(?!\]?\.function_?declarations)/i.exec(errorText)?.[1];
  const named = tools.filter(({ name }) => new RegExp(`['"\`]${name}\\\\?['"\`]`).test(errorText));
  if (named.length > 0) return named;
  const positioned = tools[Number(position)];
  return positioned ? [positioned] : tools.filter(({ parameters }) => !isPlain(parameters));
}

function modernise(schema: unknown): unknown {
  if (!isRecord(schema)) return schema;
  const { $schema: _dialect, additionalItems, ...result } = schema;
  if (Array.isArray(result.items)) Object.assign(result, { prefixItems: result.items, items: additionalItems });
  // OpenAI and Gemini refuse an array without `items`.
  if ([result.type].flat().includes("array") && !isRecord(result.items)) result.items = {};
  for (const [keyword, value] of Object.entries(result)) {
    if (ONE_SCHEMA.includes(keyword)) result[keyword] = modernise(value);
    else if (SCHEMA_LISTS.includes(keyword) && Array.isArray(value)) result[keyword] = value.map(modernise);
    else if (SCHEMA_MAPS.includes(keyword) && isRecord(value)) {
      result[keyword] = Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, modernise(inner)]));
    }
  }
  return result;
}

/** Anthropic and OpenAI take no `anyOf` at the root, so the properties of all its branches are offered together. */
function flattenRoot({ anyOf, oneOf, allOf, ...root }: Schema): Schema {
  if (!anyOf && !oneOf && !allOf) return root;
  const branches = [root, ...[allOf, anyOf, oneOf].flatMap(records)];
  const choices = new Map<string, Map<string, unknown>>();
  for (const [name, schema] of branches.flatMap(({ properties }) => Object.entries(properties ?? {}))) {
    choices.set(name, (choices.get(name) ?? new Map()).set(JSON.stringify(schema), schema));
  }
  const properties = [...choices].map(([name, forms]) => {
    const schemas = [...forms.values()];
    return [name, schemas.length === 1 ? schemas[0] : { anyOf: schemas }];
  });
  const required = [root, ...records(allOf)].flatMap((schema) =>
    Array.isArray(schema.required) ? schema.required : [],
  );
  return { ...root, type: "object", properties: Object.fromEntries(properties), required: [...new Set(required)] };
}

function isPlain(schema: unknown): boolean {
  if (!isRecord(schema) || Object.keys(schema).some((keyword) => !PLAIN_KEYWORDS.has(keyword))) return false;
  const properties = Object.entries(schema.properties ?? {});
  return (
    properties.every(([name, inner]) => PLAIN_NAME.test(name) && isPlain(inner)) &&
    (schema.items === undefined || isPlain(schema.items))
  );
}
