import { stripComments } from "jsonc-parser";
import { type Document, isMap, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { messageOf } from "../protocol/errors.ts";
import { isRecord } from "../protocol/schema.ts";
import type { YamlFields } from "./fields.ts";
import { FileFault } from "./problems.ts";
import { parseUserJson } from "./user-files.ts";
import { repairYaml, unclosedLine } from "./yaml-repair.ts";

/** Reads a mapping, repairing it only if it is not valid as it stands. `firstLine` is its place in the file. */
export function readYaml(typed: string, firstLine: number): YamlFields {
  const isJson = typed.trimStart().startsWith("{") && parseUserJson(typed).kind === "ok";
  const source = isJson ? stripComments(typed, " ") : typed;
  const strict = attempt(source, firstLine);
  if (!(strict instanceof FileFault)) return strict;
  const repaired = repairYaml(source, (yaml) => !(attempt(yaml, 1) instanceof FileFault));
  const lenient = attempt(repaired, firstLine);
  if (!(lenient instanceof FileFault)) return lenient;
  const unclosed = unclosedLine(repaired);
  if (unclosed === undefined || firstLine + unclosed - 1 > lenient.line) throw lenient;
  throw new FileFault(firstLine + unclosed - 1, "A bracket or quote that opens on this line is never closed.");
}

function attempt(source: string, firstLine: number): YamlFields | FileFault {
  const lineCounter = new LineCounter();
  const document = parseDocument(source, { lineCounter, prettyErrors: false, logLevel: "error" });
  const lineAt = (offset = 0) => firstLine + lineCounter.linePos(offset).line - 1;
  const invalid = (cause: string, offset?: number) =>
    new FileFault(lineAt(offset), `The front matter is not valid YAML: ${cause}.`);

  // A warning is an unknown tag, which is how YAML reads `!docs/**`; the value would be lost.
  const error = document.errors[0] ?? document.warnings[0];
  if (error) return invalid(error.message, error.pos[0]);
  let values: unknown;
  try {
    values = document.toJS() ?? {};
  } catch (error) {
    return invalid(messageOf(error), firstAliasOffset(document));
  }
  if (!isRecord(values)) return invalid("it must be lines of the form `name: value`");

  const lineOf = (path: string[]): number => {
    if (path.length === 0) return firstLine;
    const parent = document.getIn(path.slice(0, -1), true);
    const keys = isMap(parent) ? parent.items.map((pair) => pair.key).filter(isScalar) : [];
    const key = keys.find((candidate) => String(candidate.value) === path.at(-1));
    return key ? lineAt(key.range?.[0]) : lineOf(path.slice(0, -1));
  };
  return { values, lineOf };
}

function firstAliasOffset(document: Document): number | undefined {
  let offset: number | undefined;
  visit(document, {
    Alias(_, alias) {
      offset = alias.range?.[0];
      return visit.BREAK;
    },
  });
  return offset;
}
