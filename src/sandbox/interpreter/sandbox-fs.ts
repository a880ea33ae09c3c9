import { readFileSync } from "node:fs";
import { posix } from "node:path";
import { type FileContent, type FsStat, type IFileSystem, unsafeBytesFromLatin1 } from "just-bash";
import type { Kind } from "../../workspace/layer.ts";
import { MAX_FILE_BYTES } from "../../workspace/limits.ts";
import { lstat } from "../disk.ts";
import { type ShellFiles, systemError } from "./messages.ts";
import { MODULE_VIEW, moduleSource } from "./module-view.ts";
import { withoutStandIns, withStandIns } from "./stand-ins.ts";

type Encoding = Parameters<IFileSystem["readFile"]>[1];

const NULL_DEVICE = "/dev/null";
const PROGRAM = /^(?:\/usr)?\/bin(?:\/([^/]+))?$/;
const MOUNTED = /^@(skills|rules|output|artifacts)(\/|$)/;

/** The file system that just-bash sees during one script: the host's files, /dev/null, and its own programs. */
export class SandboxFs implements IFileSystem {
  /** Programs that were looked for in vain. */
  readonly missing = new Set<string>();
  private byteProgramsRunning = 0;
  /** `sources` are files that can be read straight from the disk, which spares a search a message for each. */
  private search?: { followsLinks: boolean; sources: Map<string, string> };

  constructor(
    private readonly files: ShellFiles,
    private readonly root: string,
    private readonly programs: ReadonlySet<string>,
  ) {}

  /** Runs a program that reads and writes files as they are, without stand-ins. */
  async withRealBytes<T>(program: () => Promise<T>): Promise<T> {
    this.byteProgramsRunning++;
    try {
      return await program();
    } finally {
      this.byteProgramsRunning--;
    }
  }

  /** Runs a recursive grep. As GNU's, it follows no link that it finds, unless told to. */
  async searching<T>(followsLinks: boolean, program: () => Promise<T>): Promise<T> {
    this.search = { followsLinks, sources: new Map() };
    try {
      return await program();
    } finally {
      this.search = undefined;
    }
  }

  /** A mount's name means the same in every folder, as it does to the other tools. */
  resolvePath(base: string, path: string): string {
    return posix.resolve("/", MOUNTED.test(path) ? this.root : base, path);
  }

  async readFileBuffer(path: string): Promise<Buffer> {
    const source = this.search?.sources.get(path);
    const stats = source === undefined ? undefined : lstat(source);
    if (source && stats?.isFile() && stats.size <= MAX_FILE_BYTES) return readFileSync(source);
    const bytes = path === NULL_DEVICE ? new Uint8Array() : await this.files.read(path);
    return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
  }

  async readFileBytes(path: string) {
    return unsafeBytesFromLatin1(await this.readFile(path, "latin1"));
  }

  async readFile(path: string, options?: Encoding): Promise<string> {
    if (path.startsWith(`${MODULE_VIEW}/`)) return moduleSource(path, (file) => this.readFile(file));
    const bytes = await this.readFileBuffer(path);
    return (this.byteProgramsRunning > 0 ? bytes : withStandIns(bytes)).toString(encodingOf(options));
  }

  writeFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    return this.write(path, content, options, false);
  }

  appendFile(path: string, content: FileContent, options?: Encoding): Promise<void> {
    return this.write(path, content, options, true);
  }

  /** The private mode that mktemp asks for is dropped, or it would pass to the file that the result is moved over. */
  async createExclusive(path: string, { directory }: { directory?: boolean }): Promise<void> {
    if (await this.exists(path)) throw systemError("EEXIST", path);
    await (directory ? this.files.makeFolder(path) : this.writeFile(path, ""));
  }

  exists(path: string): Promise<boolean> {
    return this.stat(path).then(
      () => true,
      () => false,
    );
  }

  stat(path: string): Promise<FsStat> {
    return this.describe(path, true);
  }

  lstat(path: string): Promise<FsStat> {
    return this.describe(path, false);
  }

  async mkdir(path: string, options?: { recursive?: boolean }): Promise<void> {
    if (!options?.recursive && (await this.exists(path))) throw systemError("EEXIST", path);
    await this.files.makeFolder(path);
  }

  async readdir(path: string): Promise<string[]> {
    return [...(await this.files.list(path)).keys()].sort();
  }

  async readdirWithFileTypes(path: string) {
    const { search } = this;
    const { children, sources } = search
      ? await this.files.listWithSources(path)
      : { children: await this.files.list(path), sources: [] };
    for (const [name, source] of sources) search?.sources.set(posix.join(path, name), source);
    const names = [...children.keys()].filter(
      (name) => search?.followsLinks !== false || children.get(name) !== "link",
    );
    return names.sort().map((name) => ({ name, ...flagsOf(children.get(name)) }));
  }

  async rm(path: string, options?: { recursive?: boolean; force?: boolean }): Promise<void> {
    const stat = await this.files.stat(path, false);
    if (!stat && options?.force) return;
    if (stat?.kind === "directory" && !options?.recursive && (await this.files.list(path)).size > 0) {
      throw systemError("ENOTEMPTY", path);
    }
    await this.files.remove(path);
  }

  async cp(from: string, to: string, options?: { recursive?: boolean }): Promise<void> {
    if (from === NULL_DEVICE) return this.writeFile(to, "");
    if (!options?.recursive && (await this.stat(from)).isDirectory) throw systemError("EISDIR", from);
    await this.files.copy(from, to);
  }

  mv(from: string, to: string): Promise<void> {
    return this.files.move(from, to);
  }

  chmod(path: string, mode: number): Promise<void> {
    return this.files.setMode(path, mode);
  }

  readlink(path: string): Promise<string> {
    return this.files.readLink(path);
  }

  async realpath(path: string): Promise<string> {
    return path === NULL_DEVICE ? path : this.files.realPath(path);
  }

  async symlink(): Promise<void> {
    this.missing.add("ln");
    throw new Error("a draft cannot hold new links");
  }

  link(): Promise<void> {
    return this.symlink();
  }

  /** A draft keeps no times. */
  async utimes(): Promise<void> {}

  /** Globs walk folders instead; nothing needs this list. */
  getAllPaths(): string[] {
    return [];
  }

  private async write(path: string, content: FileContent, options: Encoding, append: boolean): Promise<void> {
    if (path === NULL_DEVICE) return;
    const bytes = typeof content === "string" ? Buffer.from(content, encodingOf(options)) : Buffer.from(content);
    const real = typeof content === "string" && this.byteProgramsRunning === 0 ? withoutStandIns(bytes) : bytes;
    // A copy of its own, since a small Buffer would take its whole pool across to the host.
    await this.files.write(path, new Uint8Array(real), append);
  }

  private async describe(path: string, follow: boolean): Promise<FsStat> {
    const builtIn = (kind: Kind, mode: number) => ({
      ...flagsOf(kind),
      mode,
      size: 0,
      identity: path,
      mtime: new Date(),
    });
    if (path === NULL_DEVICE) return builtIn("file", 0o666);
    if (path.startsWith(`${MODULE_VIEW}/`)) return builtIn("file", 0o444);
    const [inBin, program] = PROGRAM.exec(path) ?? [];
    if (inBin) {
      if (!program || this.programs.has(program)) return builtIn(program ? "file" : "directory", 0o755);
      // `source lib.sh` looks here before it looks in the working folder.
      if (!program.endsWith(".sh")) this.missing.add(program);
      throw systemError("ENOENT", path);
    }
    const stat = await this.files.stat(path, follow);
    if (!stat) throw systemError("ENOENT", path);
    const { kind, mode, size, identity, mtimeMs } = stat;
    return { ...flagsOf(kind), mode, size, identity, mtime: new Date(mtimeMs) };
  }
}

function flagsOf(kind: Kind | undefined) {
  return { isFile: kind === "file", isDirectory: kind === "directory", isSymbolicLink: kind === "link" };
}

function encodingOf(options: Encoding): BufferEncoding {
  return (typeof options === "string" ? options : options?.encoding) ?? "utf8";
}
