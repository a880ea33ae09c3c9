import type { Kind, Stat } from "../../workspace/layer.ts";

/** What the worker may ask of the host. Paths are absolute, as the shell sees them. */
export interface ShellFiles {
  /** With `follow` false, a link at the end of the path stands for itself. Two names of a file have one `identity`. */
  stat(path: string, follow: boolean): Promise<(Stat & { identity: string }) | undefined>;
  list(path: string): Promise<Map<string, Kind>>;
  /** The same, with where the disk has those of its files that may be read and that nothing has changed. */
  listWithSources(path: string): Promise<{ children: Map<string, Kind>; sources: Map<string, string> }>;
  read(path: string): Promise<Uint8Array>;
  readLink(path: string): Promise<string>;
  realPath(path: string): Promise<string>;
  write(path: string, bytes: Uint8Array, append: boolean): Promise<void>;
  makeFolder(path: string): Promise<void>;
  setMode(path: string, mode: number): Promise<void>;
  /** These three take a folder with all that is in it, or else change nothing. */
  remove(path: string): Promise<void>;
  copy(from: string, to: string): Promise<void>;
  move(from: string, to: string): Promise<void>;
}

export interface Script {
  command: string;
  /** Where the workspace is in the shell's file system. */
  root: string;
}

export interface ScriptResult {
  exitCode: number;
  output: string;
  /** Programs that the script looked for and the sandbox lacks. */
  missing: string[];
  usedNode: boolean;
}

export type ToWorker =
  | ({ type: "run" } & Script)
  | { type: "reply"; id: number; value?: unknown; error?: { code?: string; message: string } };

export type FromWorker =
  { type: "call"; id: number; method: keyof ShellFiles; args: unknown[] } | ({ type: "done" } & ScriptResult);

const REASONS = {
  ENOENT: "no such file or directory",
  EISDIR: "illegal operation on a directory",
  ENOTDIR: "not a directory",
  EEXIST: "file already exists",
  ENOTEMPTY: "directory not empty",
  EINVAL: "invalid argument",
};

/** An error worded as Node words it, which is what the shell's programs look for. */
export function systemError(code: keyof typeof REASONS, path: string): Error {
  return Object.assign(new Error(`${code}: ${REASONS[code]}, '${path}'`), { code });
}
