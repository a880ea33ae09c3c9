import { isRecord } from "../protocol/schema.ts";
import { splitList, unquote } from "./lists.ts";
import { FileFault } from "./problems.ts";

export interface YamlFields {
  values: Record<string, unknown>;
  /** The line of the key at this path, or of its nearest parent. */
  lineOf(path: string[]): number;
}

/** `max_turns`, `max-turns` and `maxTurns` are one name. */
export function foldName(name: string): string {
  return name.toLowerCase().replace(/[\s_-]/g, "");
}

/** Typed access to front matter. A value whose meaning is certain is converted; any other throws `FileFault`. */
export class Fields {
  private readonly asked = new Set<string>();

  constructor(
    private readonly yaml: YamlFields,
    private readonly path: string[] = [],
  ) {}

  get keys(): string[] {
    return Object.keys(this.yaml.values);
  }

  /** The keys that nothing has asked for. */
  get unread(): string[] {
    return this.keys.filter((key) => !this.asked.has(foldName(key)));
  }

  /** Undefined if the field is absent, null if it has no value. */
  raw(name: string): unknown {
    this.asked.add(foldName(name));
    const [key, twin] = this.keysOf(name);
    if (twin !== undefined) throw this.fault(twin, "is given twice. Keep one.");
    return key === undefined ? undefined : this.yaml.values[key];
  }

  line(name: string): number {
    return this.yaml.lineOf([...this.path, this.keysOf(name).at(-1) ?? name]);
  }

  label(name: string): string {
    return `\`${[...this.path, name].join(".")}\``;
  }

  fault(name: string, complaint: string): FileFault {
    return new FileFault(this.line(name), `${this.label(name)} ${complaint}`);
  }

  text(name: string): string | undefined {
    const items = [this.raw(name) ?? []].flat();
    if (items.some((item) => typeof item === "object")) throw this.fault(name, "must be text. Put it in quotes.");
    return items.join(", ").trim() || undefined;
  }

  /** A list, or text with commas. A field with no value is an empty list. */
  list(name: string): string[] | undefined {
    const value = this.raw(name);
    if (value === undefined) return undefined;
    const items = [value].flat().filter((item) => item !== null);
    if (items.some((item) => typeof item === "object" || typeof item === "boolean")) {
      throw this.fault(name, 'must be a list, such as ["a", "b"], or [] for none.');
    }
    return items.flatMap((item) => splitList(String(item)));
  }

  /** Globs with forward slashes, relative to the folder's root. */
  globs(name: string): string[] | undefined {
    return this.list(name)?.map((glob) =>
      glob
        .replace(/\\(?![[\](){}])/g, "/")
        .replace(/^(!?)\.\/(?=.)/, "$1")
        .replace(/^\.\/?$/, "**")
        .replace(/\/$/, "/**"),
    );
  }

  flag(name: string): boolean | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    if (/^(true|yes|on|y|1)$/i.test(value)) return true;
    if (/^(false|no|off|n|0)$/i.test(value)) return false;
    throw this.fault(name, `must be true or false, not "${value}".`);
  }

  integer(name: string, minimum: number): number | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    if (Number.isSafeInteger(Number(value)) && Number(value) >= minimum) return Number(value);
    throw this.fault(name, `must be a whole number, ${minimum} or more, not "${value}".`);
  }

  choice<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const value = this.text(name);
    if (value === undefined) return undefined;
    const chosen = choices.find((choice) => foldName(choice) === foldName(unquote(value)));
    if (chosen === undefined) throw this.fault(name, `must be one of ${choices.join(", ")}, not "${value}".`);
    return chosen;
  }

  section(name: string): Fields | undefined {
    const values = this.raw(name);
    if (values === undefined || values === null) return undefined;
    if (!isRecord(values)) throw this.fault(name, "must hold indented lines of the form `name: value`.");
    return new Fields({ values, lineOf: this.yaml.lineOf }, [...this.path, this.keysOf(name)[0] ?? name]);
  }

  private keysOf(name: string): string[] {
    return this.keys.filter((key) => foldName(key) === foldName(name));
  }
}
