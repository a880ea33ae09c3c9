import { existsSync } from "node:fs";
import path from "node:path";

/** Shorter values are too often ordinary words, and removing those would mangle results. */
const MIN_SECRET_CHARS = 8;
const MIN_PASSWORD_CHARS = 3;
const SECRET_NAME = /key|token|secret|passw|auth(?!or\b|or_)|credential|cookie|(^|[_-])(pat|pass|dsn)$/i;

/** The fields of a server in which a secret can stand. */
export interface Fields {
  args?: unknown[];
  url?: string;
  env?: Record<string, unknown>;
  headers?: Record<string, unknown>;
  oauth?: object | boolean;
}

/** The values that must reach neither the journal nor a log, although a server may well repeat them. */
export class SecretValues {
  private values: string[] = [];

  /** A path is spared unless it is a password, since the model needs it to use the server. */
  add(value: string, password = false): void {
    if (value.length < (password ? MIN_PASSWORD_CHARS : MIN_SECRET_CHARS)) return;
    if (!password && path.isAbsolute(value) && existsSync(value)) return;
    const lines = value.split(/\r?\n/).filter((line) => line.length >= MIN_SECRET_CHARS);
    const spellings = [value, JSON.stringify(value).slice(1, -1), encodeURIComponent(value.toWellFormed()), ...lines];
    // Longest first, in case one contains another.
    this.values = [...new Set([...this.values, ...spellings])].sort((a, b) => b.length - a.length);
  }

  addNamed(name: string, value: string): void {
    if (SECRET_NAME.test(name)) this.addLiteral(value.replace(/^(Bearer|Basic|Token) /i, ""));
    this.addLiteral(/:\/\/[^/\s:]*:([^/\s]+)@/.exec(value)?.[1] ?? "");
    for (const [, key = "", parameter = ""] of value.matchAll(/[?&]([\w-]+)=([^&#\s]+)/g))
      this.addNamed(key, parameter);
  }

  /** Takes what its name, or the flag before it, marks as a secret. */
  addFields({ args = [], url = "", env, headers, oauth }: Fields): void {
    const named = { ...env, ...headers, ...(typeof oauth === "object" && oauth) };
    for (const [name, value] of Object.entries(named)) this.addNamed(name, String(value ?? ""));
    this.addNamed("", url);
    for (const [index, arg] of args.map(String).entries()) {
      const flag = /^--[\w-]+$/.exec(String(args[index - 1]))?.[0] ?? "";
      const [, name = flag, value = arg] = /^([\w-]+)[=:] ?(?!\/\/)(.*)/.exec(arg) ?? [];
      if (!value.startsWith("-")) this.addNamed(name, value);
    }
  }

  redact(text: string): string {
    return this.values.reduce((rest, value) => rest.replaceAll(value, "[secret removed]"), text);
  }

  /** A variable's name is no secret, and the user must see it to approve its use. */
  private addLiteral(value: string): void {
    if (!value.includes("${")) this.add(value);
  }
}
