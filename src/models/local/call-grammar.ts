import { isRecord } from "../../protocol/schema.ts";
import { field, records, textOf } from "../json.ts";

/** Each optional property doubles the grammar. Past this many, their names are left free. */
const MAX_OPTIONAL = 5;
const SCALARS = ["string", "number", "integer", "boolean", "null"];
const ANY_VALUE = {
  oneOf: [
    { type: ["string", "number", "boolean", "null"] },
    { type: "array" },
    { type: "object", additionalProperties: true },
  ],
};

/**
 * A JSON Schema in the dialect from which node-llama-cpp builds a grammar. That dialect makes every property required
 * and reads what it does not know as null. The result admits every shape that the schema does; limits on values are
 * left to validation, which can explain them.
 */
export function grammarSchema(schema: unknown): object {
  if (!isRecord(schema)) return ANY_VALUE;
  const literals = "const" in schema ? [schema.const] : schema.enum;
  if (Array.isArray(literals) && literals.length > 0 && literals.every((value) => Object(value) !== value)) {
    return { enum: literals };
  }
  if (Array.isArray(schema.type)) return { oneOf: schema.type.map((type) => grammarSchema({ ...schema, type })) };
  if (isRecord(schema.properties) && (schema.type ?? "object") === "object") return objectSchema(schema);
  const branches = records(schema.anyOf ?? schema.oneOf);
  if (branches.length > 0) return { oneOf: branches.map((branch) => grammarSchema({ type: schema.type, ...branch })) };
  if (schema.type === "object") return { type: "object", additionalProperties: true };
  if (schema.type === "array") return { type: "array", items: grammarSchema(schema.items) };
  return SCALARS.includes(textOf(schema.type) ?? "") ? { type: schema.type } : ANY_VALUE;
}

/** One alternative for each choice of the optional properties. */
function objectSchema(schema: Record<string, unknown>): object {
  const names = Object.keys(schema.properties ?? {});
  const required = Array.isArray(schema.required) ? schema.required : [];
  const optional = names.filter((name) => !required.includes(name));
  const many = optional.length > MAX_OPTIONAL;
  const open = many || Boolean(schema.additionalProperties);
  const values = names.map((name) => [name, grammarSchema(field(schema.properties, name))] as const);
  const without = (omitted: string[]) => ({
    type: "object",
    properties: Object.fromEntries(values.filter(([name]) => !omitted.includes(name))),
    ...(open && { additionalProperties: true }),
  });
  if (many || optional.length === 0) return without(optional);
  const omissions = optional.reduce<string[][]>((sets, name) => sets.flatMap((set) => [set, [...set, name]]), [[]]);
  return { oneOf: omissions.map(without) };
}
