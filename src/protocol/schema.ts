import { type TSchema, type TUnsafe, Type } from "@sinclair/typebox";

export function oneOf<const T extends string>(...values: T[]): TUnsafe<T> {
  return Type.Union(values.map((value) => Type.Literal(value))) as TSchema as TUnsafe<T>;
}

export function nullable<T extends TSchema>(schema: T) {
  return Type.Union([schema, Type.Null()]);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
