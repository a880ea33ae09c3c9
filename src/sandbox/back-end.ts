import type { Stats } from "node:fs";
import type { Pace } from "../platform/pace.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Access } from "./confinement/access.ts";
import type { PythonGuard } from "./python-guard.ts";
import type { ScratchRules } from "./scratch-rules.ts";
import type { Slot, Slots } from "./slots.ts";
import type { Survey } from "./survey.ts";
import type { Overlay, SandboxTree, TreeOptions } from "./tree.ts";

/** All that a back end is told in order to lay out one tree. */
export interface Plan {
  workspace: Workspace;
  options: TreeOptions;
  survey: Survey;
  /** Without what is hidden. */
  files: Overlay;
  /** The same for a later version of the files. */
  shown(files: Overlay): Overlay;
  /** Canonical paths that must be absent, each folder with all that is in it. */
  absent: string[];
  /** Holds the scratch, and is this tree's until it is closed. */
  slot: Slot;
  /** The slots of other commands whose scratch shows beneath its own, the uppermost first. */
  beneath: string[];
  /** The slot whose installed packages it takes. */
  installs?: { dir: string; commands: string[] };
  /** They are not those that the scratch was last used with, so what it holds of packages must go. */
  installsChanged: boolean;
  slots: Slots;
  confined: boolean;
  access: Access;
  python: PythonGuard;
  pace: Pace;
  rules(files?: Overlay): Promise<ScratchRules>;
}

/** How to start a program in a tree. */
export interface Launch {
  file: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

/** One tree, as a back end has laid it out. */
export interface Layout extends Pick<SandboxTree, "leftOut" | "relocate"> {
  /** Files that changed while they were copied. */
  unsteady: string[];
  /** `cwd` and `env` name the workspace as it is on the disk. */
  launch(argv: string[], cwd: string, env: NodeJS.ProcessEnv): Launch;
  /** Turns the tree's paths in a command's output into the ones that the file tools take. */
  readable(output: string): string;
  /** A file or a link's target that a command wrote, with the tree's paths in it as the workspace has them. */
  original(bytes: Uint8Array): Uint8Array;
  /** Where commands find an absolute path of the workspace. */
  pathOf(absolute: string): string;
  /** Whether commands see something at a canonical path. */
  has(path: string): boolean;
  /** Where Drydock finds what commands wrote at a canonical path. */
  fileOf(path: string): string;
  /** Adds every path that may have changed since the tree was laid out. */
  findChanges(changes: Changes): Promise<void>;
  /** Without this, a background command shares its place with the other commands, and is updated by opening that. */
  update?(files: Overlay): Promise<void>;
  close(): Promise<void>;
}

export const TOO_MUCH = "shell.too_much";

/** The paths that commands may have changed, each with what is there now. Throws `shell.too_much` past its limit. */
export class Changes {
  readonly paths = new Map<string, Stats | null>();
  /** A command changed the copy's own repository, which is not kept. */
  wroteToGit = false;
  private bytes = 0;

  constructor(
    private readonly limit: { files: number; bytes: number },
    /** No command is running any more. */
    readonly isFinal: boolean,
    /** Ignored files count too if they were written since this time. */
    readonly ignoredSince?: number,
  ) {}

  add(path: string, stats: Stats | null): void {
    this.paths.set(path, stats);
    this.bytes += stats?.size ?? 0;
    const { files, bytes } = this.limit;
    if (this.paths.size <= files && this.bytes <= bytes) return;
    const amount = this.bytes > bytes ? `${bytes / 2 ** 20} MB` : `${files} files`;
    throw new DrydockError(
      TOO_MUCH,
      `It changed more than ${amount} that git does not ignore (such as ${path}), which is too much for a draft. Change fewer at a time, or write output to /tmp or to a folder that .gitignore names.`,
    );
  }
}
