import { isUtf8 } from "node:buffer";
import fs from "node:fs/promises";
import { findNodeAtLocation, type ParseError, parse, parseTree, printParseErrorCode } from "jsonc-parser";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";

/** Far above anything typed by hand, and small enough to read and parse without holding up the editor. */
export const MAX_USER_FILE_BYTES = 1024 * 1024;

/**
 * The text of a file that a person typed, without a BOM and with `\n` line endings; undefined if it is absent.
 * Throws `file.unreadable` if it is there but cannot be used.
 */
export async function readUserText(file: string): Promise<string | undefined> {
  try {
    const stat = await fs.stat(file);
    if (!stat.isFile()) throw new Error("it is not a regular file");
    if (stat.size > MAX_USER_FILE_BYTES) throw new Error("it is over 1 MB; shorten or split it");
    return await decodeUserText(await fs.readFile(file));
  } catch (error) {
    if (isAbsent(error)) return undefined;
    throw new DrydockError("file.unreadable", `Cannot read ${file}: ${messageOf(error)}.`, { cause: error });
  }
}

export function isAbsent(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

/** Throws if the bytes are not text. */
export async function decodeUserText(bytes: Uint8Array): Promise<string> {
  const text =
    isUtf8(bytes) && !bytes.includes(0)
      ? new TextDecoder().decode(bytes)
      : (await (await import("../workspace/text/codec.ts")).decodeText(bytes).catch(() => undefined))?.text;
  if (text === undefined || text.includes("\0")) throw new Error("it is not text; save it as UTF-8");
  // A marked file that is converted to another encoding often gains a second mark.
  return text.replace(/^\uFEFF+/, "").replace(/\r\n?/g, "\n");
}

export type UserJson =
  | { kind: "ok"; value: unknown; lineOf(path: (string | number)[]): number }
  | { kind: "broken"; line: number; message: string };

/**
 * JSON with comments and trailing commas. A file that holds no value is an empty object. Lines count from 1, and
 * `lineOf` a path that is absent gives the line of its nearest parent.
 */
export function parseUserJson(source: string): UserJson {
  const text = source.replace(/^\uFEFF/, "");
  const options = { allowTrailingComma: true, allowEmptyContent: true };
  const errors: ParseError[] = [];
  const value: unknown = parse(text, errors, options);
  const lineAt = (offset: number) => text.slice(0, offset).split(/\r\n?|\n/).length;
  const [error] = errors;
  if (error) {
    const cause = printParseErrorCode(error.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const found = text.slice(error.offset, error.offset + Math.min(error.length, 40));
    const place = found ? `at ${found}` : "at the end of the file";
    return { kind: "broken", line: lineAt(error.offset), message: `Invalid JSON: ${cause} ${place}.` };
  }
  const tree = parseTree(text, [], options);
  const lineOf = (path: (string | number)[]): number => {
    const node = tree && findNodeAtLocation(tree, path);
    if (node) return lineAt((node.parent?.type === "property" ? node.parent : node).offset);
    return path.length > 0 ? lineOf(path.slice(0, -1)) : 1;
  };
  return { kind: "ok", value: value === undefined ? {} : value, lineOf };
}
