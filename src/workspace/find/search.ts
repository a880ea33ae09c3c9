import { isUtf8 } from "node:buffer";
import path from "node:path";
import { mapLimited } from "../../platform/concurrency.ts";
import { refuseSecret, type View } from "../draft/view.ts";
import { isLink, readDisk, specialFile, statDisk } from "../file-state.ts";
import { isNotebookPath } from "../notebook/notebook.ts";
import { below, joinPath } from "../paths/roots.ts";
import { holdsToken, isSecret, mayHoldToken } from "../paths/special-names.ts";
import { decodeText } from "../text/codec.ts";
import { firstIndex } from "../text/diff.ts";
import { LINE_BREAK, withoutEnding } from "../text/lines.ts";
import { cellText } from "../text-work.ts";
import { Extent } from "./extent.ts";
import type { Overlay } from "./filters.ts";
import { byPath } from "./list.ts";
import { patternOf, type Target, targetsOf, walkArguments } from "./ripgrep-arguments.ts";
import { type RawLine, runRipgrep } from "./ripgrep-process.ts";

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
  /** Some file or folder could not be read. */
  unreadable: boolean;
}

/** Ripgrep reports in no fixed order. Up to this many lines are gathered and sorted, so that a search repeats exactly. */
const MAX_GATHERED_LINES = 20_000;
/** Longer lines are minified code or data. */
const MAX_LINE_BYTES = 500;
/** Keeps a command line below the limit of Windows. */
const FILES_PER_RUN = 100;
const CR = 13;
/** How much text in legacy encodings one search decodes. */
const MAX_DECODED_BYTES = 64 * 2 ** 20;
/** Byte sequences that UTF-8 never has, and that text in any other code page soon does. */
const NOT_UTF8 = String.raw`(?-u)(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0\xC1\xF5-\xFF]|(?:[\xC2-\xF4]|[\xE0-\xF4][\x80-\xBF])(?:[^\x80-\xBF]|$)`;
const NOTEBOOK = '"cell_type":';

/**
 * Ripgrep searches the disk. Whatever it cannot read there (drafts, unsaved documents, notebooks, old encodings) is decoded and
 * piped through it, so that one engine judges every line. An abort returns what has been found.
 */
export async function search(
  view: View,
  pending: Promise<Overlay>,
  ripgrep: string,
  options: SearchOptions,
): Promise<Found> {
  const overlay = await pending;
  const extent = await Extent.open(view, overlay, options);
  const { start } = extent;
  const { kind } = await view.existing(start);
  if (kind === "special") throw specialFile(start.path);
  if (kind === "file") refuseSecret(start);
  const hasToken = (file: string) =>
    mayHoldToken(file) && !start.mounted && holdsToken(view.files.roots.absolute(file));
  const admits = async (file: string) =>
    !isSecret(file) && !hasToken(file) && extent.wants(file, false) && !(await extent.skips(file, false));
  const run = new Search(view, ripgrep, options, extent);

  const onDisk = async (file: string) => !overlay.has(file) && admits(file);
  const drafted = [...overlay].filter(([file]) => !start.mounted && below(start.path, file) !== undefined);
  const texts = async () => {
    const kept = await mapLimited(drafted, async ([file, state]) =>
      state && !isLink(state) && (await admits(file)) ? [[file, state.bytes] as const] : [],
    );
    await run.searchContents(kept.flat());
  };
  const targets = await targetsOf(view, start);
  await Promise.all([...targets.map((target) => run.searchDisk(target, onDisk)), texts()]);
  await run.searchLegacyFiles();
  return run.result();
}

class Search {
  private readonly pattern: string[];
  private readonly context: number;
  private readonly found = new Map<string, FoundLine[]>();
  /** The absolute paths of notebooks, and of files that are not UTF-8 or end lines with CR alone, by canonical path. */
  private readonly legacy = new Map<string, string>();
  private gathered = 0;
  private cutShort = false;
  private unreadable = false;

  constructor(
    private readonly view: View,
    private readonly ripgrep: string,
    private readonly options: SearchOptions,
    private readonly extent: Extent,
  ) {
    this.context = options.contextLines ?? 0;
    this.pattern = [...patternOf(options), `--context=${this.context}`];
  }

  /** Ripgrep's walk passes over the tracked files that an ignore rule matches, so those are given to it by name. */
  async searchDisk(target: Target, admits: (file: string) => Promise<boolean>): Promise<void> {
    const { root, cwd, prefix } = target;
    const walk = await walkArguments(target, this.extent.ignores, this.extent.pattern);
    const [, { files }] = await Promise.all([this.scan(target, walk, admits), this.extent.trackedThoughIgnored()]);
    const operands = await mapLimited(root ? files : [], async (file) => {
      const rest = below(prefix, file);
      const isNew = rest && !this.found.has(file) && (await admits(file));
      return isNew && (await statDisk(path.join(cwd, rest)))?.isFile() ? [`./${rest}`] : [];
    }).then((lists) => lists.flat());
    while (operands.length > 0 && !this.cutShort) {
      await this.scan(target, ["--", ...operands.splice(0, FILES_PER_RUN)], admits);
    }
  }

  private async scan(target: Target, walk: string[], admits: (file: string) => Promise<boolean>): Promise<void> {
    const { query, regex, limit, signal } = this.options;
    const verdicts = new Map<string, string | undefined>();
    const onUnreadable = () => {
      this.unreadable = true;
    };
    /** `take` says whether the file must be decoded. */
    const scan = async (args: string[], take: (file: string, line: RawLine) => boolean) => {
      const options = { cwd: target.cwd, signal, onUnreadable };
      for await (const batch of runRipgrep(this.ripgrep, [...args, ...walk], options)) {
        for (const raw of batch) {
          if (!verdicts.has(raw.file)) {
            const file = this.canonical(target, raw.file);
            verdicts.set(raw.file, file !== undefined && (await admits(file)) ? file : undefined);
          }
          const file = verdicts.get(raw.file);
          if (file && take(file, raw)) this.legacy.set(file, path.join(target.cwd, raw.file));
        }
        this.cutShort ||= this.gathered > MAX_GATHERED_LINES;
        if (this.cutShort) return;
      }
    };
    // ASCII is the same bytes in every code page, and JSON escapes little of it. The rest is found only once decoded.
    const encoded = [
      ...(/\P{ASCII}/u.test(query) ? [`--regexp=${NOT_UTF8}`] : []),
      ...(/[^ !#-[\]-~]/.test(query) || (regex && /^\^|\$$/.test(query)) ? [`--regexp=${NOTEBOOK}`] : []),
    ];
    await Promise.all([
      scan([...this.pattern, `--max-count=${limit + 1}`], (file, raw) => {
        this.gathered++;
        add(this.found, { path: file, line: raw.line, text: excerpt(raw), match: raw.match });
        return isNotebookPath(file) || !isUtf8(raw.bytes) || raw.bytes.includes(CR);
      }),
      encoded.length > 0 && scan(["--max-count=1", "--max-columns=1", ...encoded], () => true),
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
      const decoded = await decodeText(bytes, this.extent.start.mounted ? undefined : this.view.files.hint(file)).catch(
        () => undefined,
      );
      this.found.delete(file);
      const text = (isNotebookPath(file) && (await cellText(bytes))) || decoded?.text;
      if (!text) continue;
      const lines = withoutEnding(text).split(LINE_BREAK);
      parts.push({ file, offset, lines });
      offset += lines.length;
    }
    if (parts.length === 0) return;
    const input = parts.map(({ lines }) => `${lines.join("\n")}\n`).join("");
    const args = [...this.pattern, "--text", "--encoding=none", "-"];
    const counts = new Map<string, number>();
    for await (const batch of runRipgrep(this.ripgrep, args, { input, signal: this.options.signal })) {
      for (const raw of batch) {
        const { line, match } = raw;
        const part = parts[firstIndex(parts, (other) => other.offset >= line) - 1];
        if (!part || (counts.get(part.file) ?? 0) > this.options.limit) continue;
        if (match) counts.set(part.file, (counts.get(part.file) ?? 0) + 1);
        add(this.found, { path: part.file, line: line - part.offset, text: excerpt(raw), match });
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
      if (matches.length > room) return { lines, more: true, unreadable: this.unreadable };
      room -= matches.length;
    }
    return { lines, more: this.cutShort || this.options.signal.aborted, unreadable: this.unreadable };
  }

  /** Undefined for a file of a nested workspace folder, which has a search of its own. */
  private canonical(target: Target, name: string): string | undefined {
    const file = target.file ?? joinPath(target.prefix, name.replaceAll(path.sep, "/").replace(/^\.\//, ""));
    const { roots } = this.view.files;
    const owned =
      this.extent.start.mounted || roots.all.length === 1 || roots.relative(path.join(target.cwd, name)) === file;
    return owned ? file : undefined;
  }
}

/** The line, or the part of a long one that holds its first match. */
function excerpt({ bytes, column }: RawLine): string {
  if (bytes.length <= MAX_LINE_BYTES) return bytes.toString();
  const from = column < MAX_LINE_BYTES / 2 || column >= bytes.length ? 0 : column - MAX_LINE_BYTES / 5;
  const to = from + MAX_LINE_BYTES;
  const part = bytes.toString("utf8", from, to).replace(/^\ufffd+|\ufffd+$/g, "");
  const lead = from > 0 ? `[${bytes.toString("utf8", 0, from).length} characters] …` : "";
  return lead + part + (to < bytes.length ? "… [line cut]" : "");
}

function add(found: Map<string, FoundLine[]>, line: FoundLine): void {
  const lines = found.get(line.path);
  if (lines) lines.push(line);
  else found.set(line.path, [line]);
}
