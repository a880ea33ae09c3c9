// Between a connection's settings and the text of its form.

import { BLANK_FORM, type ConnectionForm } from "../protocol/connections.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { ProviderSettings } from "../protocol/settings.ts";

export const mistake = (message: string) => new DrydockError("settings.invalid", message);

export function toForm(id: string, settings: ProviderSettings): ConnectionForm {
  const { baseUrl = "", models = [], contextWindow = "", options = {} } = settings;
  const lines = (pairs = {}) => Object.entries(pairs).map(([name, value]) => `${name}: ${value}`);
  const [headers, sampling] = [lines(settings.headers).join("\n"), lines(settings.sampling).join("\n")];
  return {
    ...BLANK_FORM,
    id,
    baseUrl,
    options,
    headers,
    sampling,
    models: models.join("\n"),
    contextWindow: String(contextWindow),
  };
}

/** Leaves out what is empty. Throws for a mistake that no test is needed to find. */
export function toSettings(form: ConnectionForm, isServer: boolean): ProviderSettings {
  const window = form.contextWindow.replace(/[\s,_]/g, "");
  if (window && !(/^\d{1,9}$/.test(window) && Number(window) >= 1024)) {
    throw mistake("The context window is a whole number of tokens, at least 1024.");
  }
  const headers = pairsOf(form.headers, "header", "X-Team: platform", isHeader);
  const sampling = pairsOf(form.sampling, "sampling", "temperature: 0.2", (_, value) => Number.isFinite(Number(value)));
  const settings = {
    baseUrl: (isServer || form.baseUrl.trim()) && addressOf(form.baseUrl, isServer),
    models: form.models.split(/[\s,]+/).filter(Boolean),
    contextWindow: Number(window),
    headers: Object.fromEntries(headers),
    sampling: Object.fromEntries(sampling.map(([name, value]) => [name, Number(value)])),
    options: Object.fromEntries(Object.entries(form.options).filter(([, value]) => value.trim())),
  };
  const isGiven = (value: unknown) => (typeof value === "object" ? Object.keys(value ?? {}).length > 0 : value);
  return Object.fromEntries(Object.entries(settings).filter(([, value]) => isGiven(value)));
}

function addressOf(typed: string, isServer: boolean): string {
  const text = typed.trim();
  if (!/^https?:\/\/[^@/]+(\/|$)/i.test(text) || !URL.canParse(text)) {
    throw mistake("Write the address in full and without a password, like http://localhost:8000/v1.");
  }
  const { origin, pathname, search } = new URL(text);
  return isServer && pathname === "/" ? `${origin}/v1${search}` : text;
}

function pairsOf(text: string, what: string, example: string, isValid: (name: string, value: string) => boolean) {
  return text.split("\n").flatMap((line, index): [string, string][] => {
    if (!line.trim()) return [];
    const [, name, value] = /^\s*([^\s:=]+)\s*[:=]\s*(\S.*?)\s*$/s.exec(line) ?? [];
    if (name && value && isValid(name, value)) return [[name, value]];
    throw mistake(`Write ${what} line ${index + 1} like "${example}".`);
  });
}

/** As HTTP defines a field's name and value. */
const isHeader = (name: string, value: string) => /^[\w!#$%&'*+.^`|~-]+$/.test(name) && /^[\t\x20-\x7e]+$/.test(value);
