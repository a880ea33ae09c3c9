import { isDeepStrictEqual } from "node:util";
import { type Shape, typeOf } from "../../platform/schema-shape.ts";
import { childPath, listWords } from "../../platform/validate.ts";
import type { Problem } from "../../protocol/checks.ts";
import { isRecord } from "../../protocol/schema.ts";
import { isInert, resolveField } from "./field-names.ts";
import { foldName, matchKnown } from "./known-value.ts";
import { parseJson } from "./loose-json.ts";

type Fields = Map<string, unknown>;

const WRAPPERS = ["arguments", "args", "parameters", "params", "input", "toolinput", "kwargs", "properties"];

/** Brings one call's arguments towards their schema, taking only steps that have a single meaning. */
export class ArgumentRepair {
  readonly repairs: string[] = [];
  /** What validation would not find: fields that the tool would ignore, and readings that contradict each other. */
  readonly problems: Problem[] = [];

  /** `isOwnName` says whether a word names the tool being called. */
  constructor(private readonly isOwnName: (name: string) => boolean) {}

  run(given: unknown, shape: Shape): unknown {
    if (given === null || given === undefined || (Array.isArray(given) && given.length === 0)) {
      return this.note("read empty arguments as {}", {});
    }
    if (typeof given === "string") {
      const decoded = given.trim() === "" ? null : this.decode(given, "");
      return decoded === undefined ? given : this.run(this.note("decoded arguments sent as a string", decoded), shape);
    }
    const inner = this.unwrapped(given, shape);
    if (inner !== undefined) return this.run(this.note("unwrapped the arguments", inner), shape);
    return isRecord(given) ? this.object(given, shape, "") : given;
  }

  private unwrapped(given: unknown, shape: Shape): unknown {
    if (Array.isArray(given)) return given.length === 1 && isRecord(given[0]) ? given[0] : undefined;
    if (!isRecord(given) || !shape.closed) return undefined;
    const [entry, ...others] = Object.entries(given).filter(
      ([key, value]) => !(/^(name|tool)$/.test(key) && typeof value === "string" && this.isOwnName(value)),
    );
    if (!entry || others.length > 0 || resolveField(entry[0], shape.fields)) return undefined;
    return WRAPPERS.includes(foldName(entry[0])) || this.isOwnName(entry[0]) ? entry[1] : undefined;
  }

  private value(given: unknown, shape: Shape, path: string): unknown {
    const value = shape.allows(typeOf(given)) ? given : this.converted(given, shape, path);
    if (Array.isArray(value)) return value.map((item, i) => this.value(item, shape.item(i), childPath(path, i)));
    if (isRecord(value)) return this.object(value, shape, path);
    if (typeof value !== "string") return value;
    const known = matchKnown(
      value,
      shape.values.filter((option) => typeof option === "string"),
    );
    return known === undefined || known === value ? value : this.note(`read ${path} as ${known}`, known);
  }

  private converted(given: unknown, shape: Shape, path: string): unknown {
    const value = this.conversions(given, path).find((option) => option !== undefined && shape.allows(typeOf(option)));
    return value === undefined
      ? given
      : this.note(`converted ${path} from ${typeOf(given)} to ${typeOf(value)}`, value);
  }

  /** What a value of the wrong type can only have meant, for each other type. */
  private conversions(given: unknown, path: string): unknown[] {
    if (typeof given === "number") {
      // 1.10 has already lost its last digit, so only whole numbers become text.
      const text = Number.isSafeInteger(given) ? String(given) : undefined;
      return [text, given === 0 || given === 1 ? given === 1 : undefined, [given]];
    }
    if (Array.isArray(given)) return given.length === 1 ? [given[0]] : [];
    if (typeof given !== "string") return given === null ? [] : [[given]];
    const text = given.trim();
    if (/^[[{"']/.test(text)) {
      const decoded = this.decode(text, path);
      return isRecord(decoded) ? [decoded, [decoded]] : [decoded];
    }
    const scalar = /^[\w.+-]+$/.test(text) ? this.decode(text, path) : undefined;
    const isExact = typeof scalar !== "number" || Math.abs(scalar) <= Number.MAX_SAFE_INTEGER;
    // With a space or a comma it could be one item or several.
    return [isExact ? scalar : undefined, /^[^\s,]+$/.test(given) ? [given] : undefined];
  }

  private decode(text: string, path: string): unknown {
    const result = parseJson(text);
    if (result.kind === "value") return result.value;
    if (/^\s*[[{]/.test(text)) this.problems.push({ path, code: `arguments.${result.kind}`, message: result.reason });
    return undefined;
  }

  private object(given: Record<string, unknown>, shape: Shape, path: string): Record<string, unknown> {
    const fields: Fields = new Map(Object.entries(given));
    if (shape.closed) {
      const declared = shape.fields;
      const undeclared = () => [...fields.keys()].filter((key) => !declared.includes(key));
      this.searchPattern(fields, declared, path);
      for (const key of undeclared()) this.rename(fields, key, declared, path);
      this.lineRange(fields, declared);
      this.gather(fields, undeclared(), shape);
      for (const key of undeclared()) {
        const message = `unknown field; ${declared.length > 0 ? `the fields are: ${listWords(declared)}` : "there are none"}`;
        if (isInert(key, fields.get(key))) this.note(`ignored ${childPath(path, key)}`, fields.delete(key));
        else this.problems.push({ path: childPath(path, key), code: "arguments.invalid", message });
      }
    }
    for (const [key, value] of fields) {
      const [field, at] = [shape.field(key), childPath(path, key)];
      if (!shape.requires(key) && standsForNothing(value, field)) this.note(`left out empty ${at}`, fields.delete(key));
      else fields.set(key, this.value(value, field, at));
    }
    return Object.fromEntries(fields);
  }

  private rename(fields: Fields, key: string, declared: string[], path: string): void {
    const name = resolveField(key, declared);
    const value = fields.get(key);
    if (name === undefined || value === null) return;
    fields.delete(key);
    if (isDeepStrictEqual(fields.get(name) ?? value, value)) {
      this.note(`read ${childPath(path, key)} as ${name}`, fields.set(name, value));
    } else {
      this.ambiguous(childPath(path, name), `also given as ${key}, with another value; send only ${name}`);
    }
  }

  /** Other agents search by regular expression, where a `query` beside a `regex` switch is literal. */
  private searchPattern(fields: Fields, declared: string[], path: string): void {
    if (!declared.includes("query") || !declared.includes("regex") || fields.has("query")) return;
    const [regex, pattern] = [fields.get("regex"), fields.get("pattern")];
    const hasSwitch = [...fields].some(([key, value]) => value !== null && resolveField(key, declared) === "regex");
    if (typeof regex === "string" && pattern === undefined && !/^(true|false|)$/i.test(regex)) {
      this.note("read regex as the query", fields.set("query", regex).set("regex", true));
    } else if (!declared.includes("pattern") && !hasSwitch && /[\\^$.*+?()[\]{}|]/.test(String(pattern ?? ""))) {
      this.ambiguous(childPath(path, "pattern"), "send it as query, with regex true or false");
    }
  }

  private lineRange(fields: Fields, declared: string[]): void {
    const key = [...fields.keys()].find((name) => foldName(name) === "endline" && !declared.includes(name));
    if (!key || !declared.includes("start_line") || !declared.includes("line_count")) return;
    const whole = (value: unknown) => (/^[1-9]\d*$/.test(String(value)) ? Number(value) : Number.NaN);
    const count = whole(fields.get(key)) - whole(fields.get("start_line") ?? 1) + 1;
    if (!(count > 0) || whole(fields.get("line_count") ?? count) !== count) return;
    fields.delete(key);
    this.note(`read ${key} as line_count ${count}`, fields.set("line_count", count));
  }

  /** The fields of a list's only item, given beside the list or in its place: one edit without `edits`. */
  private gather(fields: Fields, undeclared: string[], shape: Shape): void {
    const homes = shape.fields.flatMap((name) => {
      const itemFields = shape.field(name).item(0).fields;
      const keys = undeclared.filter((key) => !isInert(key, fields.get(key)) && resolveField(key, itemFields));
      return keys.length > 0 && shape.requires(name) ? [{ name, keys }] : [];
    });
    const [home] = homes;
    if (!home || homes.length > 1) return;
    const [item, ...others] = [fields.get(home.name) ?? {}].flat();
    if (!isRecord(item) || others.length > 0 || home.keys.some((key) => Object.hasOwn(item, key))) return;
    fields.set(home.name, [{ ...item, ...Object.fromEntries(home.keys.map((key) => [key, fields.get(key)])) }]);
    for (const key of home.keys) fields.delete(key);
    this.repairs.push(`moved ${home.keys.join(", ")} into ${home.name}`);
  }

  private ambiguous(path: string, message: string): void {
    this.problems.push({ path, code: "arguments.ambiguous", message });
  }

  private note<T>(repair: string, result: T): T {
    this.repairs.push(repair);
    return result;
  }
}

/** How models fill in an optional field that they have no use for. Where text is allowed, text is always meant. */
function standsForNothing(value: unknown, field: Shape): boolean {
  if (value === undefined) return true;
  if (value === null) return !field.allows("null");
  if (typeof value !== "string") return false;
  if (!field.allows("string")) return /^(null|none|undefined|)$/i.test(value.trim());
  return value === "" && field.values.length > 0 && !field.values.includes("");
}
