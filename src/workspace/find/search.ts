import { isUtf8 } from "node:buffer";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { refuseSecret, type View } from "../draft/view.ts";
import { isLink, readDisk, specialFile } from "../file-state.ts";
import type { Place } from "../paths/path-rules.ts";
import { below, joinPath } from "../paths/roots.ts";
import { isSecret } from "../paths/special-names.ts";
import { decodeText } from "../text/codec.ts";
import { firstIndex } from "../text/diff.ts";
import { LINE_BREAK, withoutEnding } from "../text/lines.ts";
import { GitIgnores, globFilter, type Overlay } from "./filters.ts";
import { byPath } from "./list.ts";
import { patternOf, type Target, targetsOf, walkArguments } from "./ripgrep-arguments.ts";
import { runRipgrep } from "./ripgrep-process.ts";

export interface SearchOptions {
  query: string;
  path?: string;
  glob?: string;
  regex?: boolean;
  contextLines?: number;
  /** Of matching lines. */
  limit: number;
  signal: AbortSignal;
}

export interface FoundLine {
  path: string;
  line: number;
  text: string;
  match: boolean;
}

export interface Found {
  lines: FoundLine[];
  more: boolean;
}

/** Ripgrep reports in no fixed order. Up to this many lines are gathered and sorted, so that a search repeats exactly. */
const MAX_GATHERED_LINES = 20_000;
/** Longer lines are minified code or data. */
const MAX_LINE_BYTES = 500;
/** How much text in legacy encodings one search decodes. */
const MAX_DECODED_BYTES = 64 * 2 ** 20;
/** Byte sequences that UTF-8 never has, and that text in any other code page soon does. */
const NOT_UTF8 = String.raw`(?-u)(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0\xC1\xF5-\xFF]|(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF])(?:[^\x80-\xBF]|$)`;

/**
 * Ripgrep searches the disk. Whatever it cannot read there (drafts, unsaved documents, legacy encodings) is decoded and
 * piped through it, so that one engine judges every line. An abort returns what has been found.
 */
export async function search(
  view: View,
  pending: Promise<Overlay>,
  ripgrep: string,
  options: SearchOptions,
): Promise<Found> {
  const [overlay, start] = await Promise.all([pending, view.rules.forReading(options.path ?? "")]);
  const { kind } = await view.existing(start);
  if (kind === "special") throw specialFile(start.path);
  if (kind === "file") refuseSecret(start);
  const ignores = start.mounted ? undefined : await GitIgnores.from(start.path, view.files.roots, overlay);
  const [visible, wanted] = [await view.rules.visibility(), globFilter(options.glob, start.path)];
  const admits = async (file: string) =>
    !isSecret(file) &&
    wanted(file) &&
    (!ignores || (visible(file, false) && (file === start.path || !(await ignores.ignores(file, false)))));
  const run = new Search(view, ripgrep, options, start);

  const onDisk = async (file: string) => !overlay.has(file) && admits(file);
  const drafted = [...overlay].filter(([file]) => !start.mounted && below(start.path, file) !== undefined);
  const texts = async () => {
    const kept = await mapLimited(drafted, async ([file, state]) =>
      state && !isLink(state) && (await admits(file)) ? [[file, state.bytes] as const] : [],
    );
    await run.searchContents(kept.flat());
  };
  const targets = await targetsOf(view, start);
  await Promise.all([...targets.map((target) => run.searchDisk(target, ignores, onDisk)), texts()]);
  await run.searchLegacyFiles();
  return run.result();
}

class Search {
  private readonly pattern: string[];
  private readonly context: number;
  private readonly found = new Map<string, FoundLine[]>();
  /** The absolute paths of files that are not UTF-8, by canonical path. */
  private readonly legacy = new Map<string, string>();
  private gathered = 0;
  private cutShort = false;

  constructor(
    private readonly view: View,
    private readonly ripgrep: string,
    private readonly options: SearchOptions,
    private readonly start: Place,
  ) {
    this.context = options.contextLines ?? 0;
    this.pattern = [
      ...patternOf(options),
      `--context=${this.context}`,
      `--max-columns=${MAX_LINE_BYTES}`,
      "--max-columns-preview",
    ];
  }

  async searchDisk(
    target: Target,
    ignores: GitIgnores | undefined,
    admits: (file: string) => Promise<boolean>,
  ): Promise<void> {
    const { query, glob, limit, signal } = this.options;
    const walk = await walkArguments(target, ignores, glob);
    const verdicts = new Map<string, string | undefined>();
    const scan = async (
      args: string[],
      take: (file: string, line: number, match: boolean, bytes: Buffer) => boolean,
    ) => {
      for await (const batch of runRipgrep(this.ripgrep, [...args, ...walk], { cwd: target.cwd, signal })) {
        for (const { file: name, line, match, bytes } of batch) {
          if (!verdicts.has(name)) {
            const file = this.canonical(target, name);
            verdicts.set(name, file !== undefined && (await admits(file)) ? file : undefined);
          }
          const file = verdicts.get(name);
          if (file && take(file, line, match, bytes)) this.legacy.set(file, path.join(target.cwd, name));
        }
        this.cutShort ||= this.gathered > MAX_GATHERED_LINES;
        if (this.cutShort) return;
      }
    };
    await Promise.all([
      scan([...this.pattern, `--max-count=${limit + 1}`], (file, line, match, bytes) => {
        this.gathered++;
        add(this.found, { path: file, line, text: bytes.toString(), match });
        return !isUtf8(bytes);
      }),
      // ASCII is the same bytes in every code page. Anything else can be found only in the decoded text.
      /\P{ASCII}/u.test(query) && scan(["--max-count=1", "--max-columns=1", `--regexp=${NOT_UTF8}`], () => true),
    ]);
  }

  async searchLegacyFiles(): Promise<void> {
    const contents: [string, Uint8Array][] = [];
    let size = 0;
    for (const [file, absolute] of this.legacy) {
      this.cutShort ||= size > MAX_DECODED_BYTES;
      if (size > MAX_DECODED_BYTES || this.options.signal.aborted) break;
      const state = await readDisk(absolute).catch(() => null);
      if (state) contents.push([file, state.bytes]);
      size += state?.bytes.length ?? 0;
    }
    await this.searchContents(contents);
  }

  /** Pipes the files through one process, and replaces whatever was found in them before. */
  async searchContents(contents: (readonly [string, Uint8Array])[]): Promise<void> {
    const parts: { file: string; offset: number; lines: string[] }[] = [];
    let offset = 0;
    for (const [file, bytes] of contents) {
      const decoded = await decodeText(bytes, this.start.mounted ? undefined : this.view.files.hint(file)).catch(
        () => undefined,
      );
      this.found.delete(file);
      if (!decoded?.text) continue;
      const lines = withoutEnding(decoded.text).split(LINE_BREAK);
      parts.push({ file, offset, lines });
      offset += lines.length;
    }
    if (parts.length === 0) return;
    const input = parts.map(({ lines }) => `${lines.join("\n")}\n`).join("");
    const args = [...this.pattern, "--text", "--encoding=none", "-"];
    const counts = new Map<string, number>();
    for await (const batch of runRipgrep(this.ripgrep, args, { input, signal: this.options.signal })) {
      for (const { line, match, bytes } of batch) {
        const part = parts[firstIndex(parts, (other) => other.offset >= line) - 1];
        if (!part || (counts.get(part.file) ?? 0) > this.options.limit) continue;
        if (match) counts.set(part.file, (counts.get(part.file) ?? 0) + 1);
        add(this.found, { path: part.file, line: line - part.offset, text: bytes.toString(), match });
      }
    }
  }

  result(): Found {
    const lines: FoundLine[] = [];
    let room = this.options.limit;
    for (const file of [...this.found.keys()].sort(byPath)) {
      const all = this.found.get(file) ?? [];
      const matches = all.filter(({ match }) => match);
      const shown = matches.slice(0, room);
      const end = matches[room]?.line ?? Number.POSITIVE_INFINITY;
      // Context is kept only around a match that is shown, and that is in the same file.
      const isNear = (line: number) => {
        const next = shown[firstIndex(shown, (match) => match.line >= line - this.context)];
        return next !== undefined && next.line <= line + this.context;
      };
      lines.push(...all.filter(({ line }) => line < end && isNear(line)));
      if (matches.length > room) return { lines, more: true };
      room -= matches.length;
    }
    return { lines, more: this.cutShort || this.options.signal.aborted };
  }

  /** Undefined for a file of a nested workspace folder, which has a search of its own. */
  private canonical(target: Target, name: string): string | undefined {
    const file = target.file ?? joinPath(target.prefix, name.replaceAll(path.sep, "/").replace(/^\.\//, ""));
    const { roots } = this.view.files;
    const owned = this.start.mounted || roots.all.length === 1 || roots.relative(path.join(target.cwd, name)) === file;
    return owned ? file : undefined;
  }
}

function add(found: Map<string, FoundLine[]>, line: FoundLine): void {
  const lines = found.get(line.path);
  if (lines) lines.push(line);
  else found.set(line.path, [line]);
}
