import fs from "node:fs/promises";
import { codeOf, DrydockError } from "../../protocol/errors.ts";
import { ifExists } from "../../storage/files.ts";
import { foldCase, specialFile } from "../file-state.ts";
import { addChildren, IMPLIED_FOLDER, type Kind, type Layer, type Stat, statOf } from "../layer.ts";
import { type LiveFiles, readChildren } from "../live-files.ts";
import { PathRules, type Place } from "../paths/path-rules.ts";
import { below, joinPath, nameOf, parentOf } from "../paths/roots.ts";

const MAX_NEAREST = 20;
const MAX_SUGGESTIONS = 3;

/** The tree that tools see: a layer and the mounts beside it, under the path rules. */
export class View {
  readonly rules: PathRules;

  constructor(
    readonly files: LiveFiles,
    readonly layer: Layer,
  ) {
    this.rules = new PathRules(files.roots, layer);
  }

  async stat({ path, mounted }: Place): Promise<Stat | undefined> {
    if (!mounted) return this.layer.stat(path);
    const stats = mounted.file ? await ifExists(fs.stat(mounted.file)) : undefined;
    if (stats) return statOf(stats);
    // A mount's folder is made when the first file is put in it.
    return this.rules.mounts.some(({ name }) => below(path, name) !== undefined) ? IMPLIED_FOLDER : undefined;
  }

  /** Throws unless something is there. */
  async existing(place: Place): Promise<Stat> {
    return (await this.stat(place)) ?? Promise.reject(await this.notFound(place));
  }

  /** Without what the rules hide. */
  async children({ path, mounted }: Place): Promise<Map<string, Kind>> {
    if (mounted?.file) return readChildren(mounted.file);
    if (mounted) {
      const asFolders = this.rules.mounts.map(({ name }) => `${name}/.`);
      return addChildren(new Map(), path, asFolders);
    }
    const [children, visible] = await Promise.all([this.layer.children(path), this.rules.visibility()]);
    return new Map([...children].filter(([name, kind]) => visible(joinPath(path, name), kind === "directory")));
  }

  async notFound(place: Place): Promise<DrydockError> {
    const dir = parentOf(place.path);
    const stem = (name: string) => foldCase(name).replace(/(?<=.)\.[^.]*$/, "");
    const siblings = await this.childrenAt(dir);
    const similar = [...siblings.keys()].filter(
      (name) => name !== nameOf(place.path) && stem(name) === stem(nameOf(place.path)),
    );
    const names = similar.slice(0, MAX_SUGGESTIONS).map((name) => joinPath(dir, name));
    const next = names.length > 0 ? `Did you mean ${names.join(" or ")}?` : await this.nearest(dir, siblings);
    return new DrydockError("file.not_found", `${place.path} does not exist. ${next}`);
  }

  /** What the nearest real folder holds. A model that has made a path up needs a true one to go on from. */
  private async nearest(dir: string, children: Map<string, Kind>): Promise<string> {
    if (children.size === 0 && dir) return this.nearest(parentOf(dir), await this.childrenAt(parentOf(dir)));
    if (children.size === 0 || children.size > MAX_NEAREST) return "List the files or search to find the right path.";
    const paths = [...children].map(([name, kind]) => joinPath(dir, name) + (kind === "directory" ? "/" : ""));
    return `These do: ${paths.sort().join(", ")}`;
  }

  private childrenAt(dir: string): Promise<Map<string, Kind>> {
    return this.rules
      .forReading(dir)
      .then((place) => this.children(place))
      .catch((error) => unlessRefused(error) ?? new Map());
  }
}

/** For a `catch`: undefined where the rules refuse a path or it cannot be read. Anything unexpected is thrown on. */
export function unlessRefused(error: unknown): undefined {
  if (!(error instanceof DrydockError)) throw error;
}

export function refuseNonFile(path: string, stat: Stat | undefined): void {
  if (stat?.kind === "special") throw specialFile(path);
  if (stat?.kind !== "directory") return;
  throw new DrydockError("path.directory", `${path || "."} is a folder, not a file. List it, and choose a file in it.`);
}

export function refuseSecret({ asked, secret }: Place): void {
  if (!secret) return;
  throw new DrydockError(
    "path.secret",
    `${asked} may hold keys or passwords, so this tool leaves it alone. Reading it as a file asks the user first.`,
  );
}

/** The text layer knows no paths. This names the file in its complaint about binary content. */
export function nameBinaryFile(path: string): (error: unknown) => never {
  return (error) => {
    if (codeOf(error) !== "file.binary") throw error;
    throw new DrydockError(
      "file.binary",
      `${path} is a binary file, so it cannot be read or edited as text. Use a command that knows its format.`,
    );
  };
}
