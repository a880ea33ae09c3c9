import path from "node:path";
import { escapeRegex } from "../../workspace/text/regex.ts";
import { blocksOf, declaredName, definedName, headOf, isImport, isTest, type TextFile } from "./outline.ts";
import type { Project } from "./project.ts";
import { namePattern } from "./task.ts";

// A model that is shown one function cannot see a file's imports or exports. In JavaScript and Python the host keeps them.

const SCRIPT = /\.[cm]?[jt]sx?$/;
const ES_MODULE = /^(?:import|export) /m;

/** A piece of another file that the model was shown. */
export interface Reference {
  path: string;
  text: string;
}

/** How a new script is to export, going by the nearest of its kind. Left alone, a model picks either way. */
export async function moduleStyle({ path: file, lines }: TextFile, project: Project): Promise<string[]> {
  if (lines.length > 0 || !SCRIPT.test(file) || isTest(file)) return [];
  const { dir, ext } = path.posix.parse(file);
  const alike = (await project.paths()).filter((other) => other.endsWith(ext));
  const sibling = await project.peek(
    alike.find((other) => path.posix.dirname(other) === (dir || ".")) ?? alike[0] ?? "",
  );
  const text = sibling?.lines.join("\n") ?? "";
  if (ES_MODULE.test(text))
    return ["This project uses ES modules, with `import` and named exports: `export function`."];
  return /\brequire\(|\bexports\b/.test(text)
    ? ["This project uses CommonJS, with `require` and named exports: `module.exports = { name }`."]
    : [];
}

/** The lines, importing each function of the references that they have begun to call. */
export function withImports(file: TextFile, lines: string[], references: Reference[]): string[] {
  const result = [...lines];
  const isPython = file.path.endsWith(".py");
  for (const source of references.filter((one) =>
    isPython ? one.path.endsWith(".py") : SCRIPT.test(one.path) && SCRIPT.test(file.path),
  )) {
    for (const name of source.text.split("\n").flatMap((line) => (/^\S/.test(line) && definedName(line)) || [])) {
      const call = new RegExp(`(?<![\\w.])${escapeRegex(name)}\\(`);
      const imports = blocksOf(result).filter((block) =>
        /^(?:import|from|const \{)|require\(/.test(result[headOf(result, block)] ?? ""),
      );
      const isBound =
        result.some((line) => declaredName(line) === name) ||
        imports.some(({ start, end }) =>
          namePattern(name).test(
            result
              .slice(start, end)
              .join(" ")
              .replace(/^from \S+|["'].*["']/, ""),
          ),
        );
      if (isBound || !call.test(result.join("\n")) || call.test(file.lines.join("\n"))) continue;
      const stem = escapeRegex(path.posix.parse(source.path).name);
      const existing = new RegExp(
        isPython
          ? `^from (?:\\S*\\.)?${stem} import [\\w, ]*\\w$`
          : `^.*\\w(?= ?\\} (?:from |= require\\()["']\\..*/${stem}(?:\\.\\w+)?["'])`,
      );
      const index = result.findIndex((line) => existing.test(line));
      if (index >= 0) result[index] = (result[index] as string).replace(existing, (names) => `${names}, ${name}`);
      else
        result.splice(
          placeForImport(result),
          0,
          isPython ? pythonImport(name, source) : scriptImport(name, source, file),
        );
    }
  }
  return result;
}

function pythonImport(name: string, source: Reference): string {
  return `from ${source.path.replace(/^src\/|(?:\/__init__)?\.py$/g, "").replaceAll("/", ".")} import ${name}`;
}

function scriptImport(name: string, source: Reference, file: TextFile): string {
  const relative = path.posix.relative(path.posix.dirname(file.path), source.path).replace(/^(?!\.\.\/)/, "./");
  const keepsExtension =
    !/\.tsx?$/.test(relative) || file.lines.some((line) => isImport(line) && /\.tsx?["']/.test(line));
  const from = JSON.stringify(keepsExtension ? relative : relative.replace(/\.\w+$/, ""));
  const isModule = ES_MODULE.test([source.text, ...file.lines].join("\n"));
  return isModule ? `import { ${name} } from ${from};` : `const { ${name} } = require(${from});`;
}

/** After the last import, or else after the lines that must come first. */
export function placeForImport(lines: string[]): number {
  const last = blocksOf(lines).findLast((block) => isImport(lines[headOf(lines, block)] ?? ""));
  return last?.end ?? lines.findLastIndex((line) => /^(?:#!|["']use strict|package\s|(?:\S.*)?"""$)/.test(line)) + 1;
}

/** The lines, exporting a new function as the file exports its others. */
export function withExport(lines: string[], name: string): string[] {
  const isDefinition = (line: string) => /^\S/.test(line) && definedName(line) !== undefined;
  const own = lines.find((line) => isDefinition(line) && definedName(line) === name);
  if (!own || /^(?:export|module\.)/.test(own)) return lines;
  const others = lines.filter((line) => isDefinition(line) && line !== own);
  const exportsAll = others.length > 0 && others.every((line) => line.startsWith("export "));
  return lines.map((line) => {
    if (line === own && exportsAll) return `export ${line}`;
    const [, opening, names = "", closing] =
      /^((?:module\.exports =|export) \{ ?)([\w$, ]*[\w$])(,? ?\};?)$/.exec(line) ?? [];
    return opening && !names.split(/, ?/).includes(name) ? `${opening}${names}, ${name}${closing}` : line;
  });
}
