import path from "node:path";
import { isSecret } from "../workspace/paths/special-names.ts";
import { type Finder, keyOf, type Remarks, realPath, type Source, statOrNothing, valuesOf } from "./finder.ts";
import type { Place } from "./places.ts";
import { isOnlyReferences, referencesIn } from "./references.ts";

/** As deep as Claude Code follows imports. */
const MAX_IMPORT_DEPTH = 5;
/** More files than the prompt has room for, even if they are short. */
const MAX_IMPORTS = 100;
/** Most words after an `@` are handles and package names. A missing file is reported only if it looks like this. */
const PLAINLY_A_FILE = /^(\.{1,2}|~)\/|\.(md|mdc|txt)$/i;

/** Text that the model is given whole. */
export interface Instructions {
  /** A path that the model can read. */
  name: string;
  file: string;
  text: string;
  /** Another file named it with `@`. */
  imported?: boolean;
}

/** The instruction files at these places, each followed by what it imports. */
export async function loadInstructions(finder: Finder, places: Place[]): Promise<Instructions[]> {
  const present = await finder.existingFiles(places);
  const sources = present.flatMap((place) => {
    const source: Source = {
      kind: "instructions",
      name: finder.nameFor(place.path),
      file: place.path,
      origin: place.origin,
    };
    const override = keyOf(place.path.replace(/(?<=agents)\.md$/i, ".override.md"));
    const isOverridden = present.some((other) => other !== place && keyOf(other.path) === override);
    return isOverridden ? finder.skip(source, "AGENTS.override.md beside it takes its place.") : [source];
  });
  const imports = new Imports(finder, sources);
  const loaded = [];
  for (const source of sources) loaded.push(await imports.read(source));
  return loaded.flat();
}

/** Follows `@path` from file to file. Each file is brought in once. */
export class Imports {
  private readonly seen: Set<string>;
  private count = 0;

  constructor(
    private readonly finder: Finder,
    loadedAnyway: Source[],
  ) {
    this.seen = new Set(loadedAnyway.map(({ file }) => file));
  }

  /** A file that only imports others is left out itself, as a CLAUDE.md that holds `@AGENTS.md` is. */
  async read(source: Source, depth = 0): Promise<Instructions[]> {
    const loaded = await this.finder.read(source, async (text, remarks) => {
      const own = { name: source.name, file: source.file, text: text.trim(), ...(depth > 0 && { imported: true }) };
      const { files, complete } = await this.follow(source, text, remarks, depth);
      return complete && isOnlyReferences(text) ? files : [own, ...files];
    });
    return valuesOf([loaded]).flat();
  }

  /** What `text` imports. `complete` says that every reference in it led to a file. */
  async follow(from: Source, text: string, { notify }: Remarks, depth = 0, firstLine = 1) {
    const files: Instructions[] = [];
    let complete = true;
    for (const reference of referencesIn(text)) {
      const file = await this.resolve(from, reference.path);
      if (file && this.seen.has(file)) continue;
      const refusal = file ? await this.refusal(from, file, depth) : "does not exist";
      if (file && !refusal) {
        this.seen.add(file);
        this.count++;
        const source: Source = { kind: "instructions", name: this.finder.nameFor(file), file, origin: from.origin };
        files.push(...(await this.read(source, depth + 1)));
        continue;
      }
      complete = false;
      if (file || PLAINLY_A_FILE.test(reference.path)) {
        notify(firstLine + reference.line - 1, `@${reference.path} ${refusal}, so it is not imported.`);
      }
    }
    return { files, complete };
  }

  /** Beside the importing file, as Claude Code has it, or else from the top of its project, as Cursor has it. */
  private async resolve(from: Source, written: string): Promise<string | undefined> {
    const { userHome, folders } = this.finder.options;
    // Windows sends the user's credentials to a server as soon as a path on it is looked up.
    if (written.startsWith("//")) return undefined;
    const starts = [path.dirname(from.file), path.dirname(await realPath(from.file))];
    if (from.origin === "project") starts.push(...folders.map((folder) => folder.path));
    const candidates =
      written.startsWith("~/") && userHome
        ? [path.join(userHome, written.slice(2))]
        : starts.map((start) => path.resolve(start, written));
    for (const file of new Set(candidates)) if ((await statOrNothing(file))?.isFile()) return file;
    return undefined;
  }

  private async refusal(from: Source, file: string, depth: number): Promise<string | undefined> {
    if (depth >= MAX_IMPORT_DEPTH) return `is more than ${MAX_IMPORT_DEPTH} imports deep`;
    if (this.count >= MAX_IMPORTS) return `comes after ${MAX_IMPORTS} other imports`;
    const paths = [...new Set([await realPath(file), file])];
    if (paths.some((one) => isSecret(one.replaceAll(path.sep, "/")))) return "may hold secrets";
    if (from.origin !== "project") return undefined;
    const inRealFolder = path.join(await realPath(path.dirname(file)), path.basename(file));
    return (await this.finder.refusal(paths[0] ?? file)) ?? this.finder.refusal(inRealFolder);
  }
}
