import type { FileState } from "../workspace/file-state.ts";
import type { Visible } from "../workspace/paths/path-rules.ts";
import type { RunningProcess } from "./processes/process.ts";
import type { PythonGuard } from "./python-guard.ts";

/** All that differs from the disk, by canonical path; null is a deleted file. */
export type Overlay = ReadonlyMap<string, FileState | null>;

/** What to run commands on, and what they may reach. */
export interface TreeOptions {
  /** Laid over the workspace: a draft, the old code with a draft's tests, or nothing. */
  files: Overlay;
  /**
   * Names the ignored files that commands write here, which the next tree of that name sees, in any process. A source
   * that differs from the last run under that name gets a fresh time. A chat's own names start with its id and "/".
   */
  scratch: string;
  /** Confines commands where the machine can. `SandboxStatus.confinement` says beforehand whether it can. */
  confined: boolean;
  /** Shares that chat's /tmp and loopback, and ends with it. Otherwise a confined command has its own. */
  chat?: string;
  /** Takes what a plain install in that chat added, if it was for the manifests that this tree holds. */
  installsOf?: string;
  /**
   * `install` is for a plain install command, whose packages are kept apart from the rest of the scratch. `background`
   * is for a command that outlives its call: it starts from the scratch, which stays free for other commands.
   */
  purpose?: "install" | "background";
  /** Takes back what earlier commands changed in the scratch's packages, and keeps the rest of it. */
  resetPackages?: boolean;
  /** What a confined command may see of the workspace. Secrets are hidden besides. */
  visible?: Visible;
  /** Canonical paths of ignored folders that commands must not see, from the disk or from the scratch. */
  without?: string[];
  /** More absolute paths that a confined command may read. */
  readable?: string[];
  /** Folders outside the workspace that a confined command may write for real. */
  writable?: string[];
  /** Gives a confined command a proxy. Without this it has no network. */
  network?: HostPolicy;
  /** Uses the copy in any case: a daemon such as Docker's cannot see an overlay, and sudo does not work in one. */
  copy?: boolean;
  signal?: AbortSignal;
}

/** What the proxy lets through. */
export interface HostPolicy {
  /** Asked before the name is even looked up. */
  allowsHost(host: string, port: number): Promise<boolean>;
  /** Asked about each address that an allowed host turns out to have. */
  allowsAddress(host: string, port: number, address: string): boolean;
  /** A registry on the machine's own loopback is allowed, so requests for localhost must go to the proxy too. */
  proxiesLoopback: boolean;
}

/** A server of a background command, and the port of this machine at which the user reaches it. */
export interface ForwardedPort {
  port: number;
  local: number;
}

export interface Command {
  /** Paths into the workspace may be written as they are on the disk, here and in `cwd` and `env`. */
  command: string;
  /** Absolute; the first workspace folder unless set. */
  cwd?: string;
  env: NodeJS.ProcessEnv;
  /** The shell that runs it, if not the user's. It is given `-c`. */
  shell?: string;
  input?: string;
  signal?: AbortSignal;
  onOutput?(text: string): void;
}

/** A file that commands changed, with the version that they saw. */
export interface Write {
  path: string;
  before: FileState | null;
  after: FileState | null;
}

export interface Writes {
  /** Sorted by path. */
  files: Write[];
  /** Changed files that cannot be given. `existed` tells a rewrite from a new file. */
  dropped: { path: string; reason: string; existed: boolean }[];
  /** Set, with both lists empty, if there was more than a draft can take, or a file was moved into the scratch. */
  refusal?: string;
}

/** The workspace with some files laid over it, ready for commands. Nothing written in it reaches the workspace. */
export interface SandboxTree {
  readonly backEnd: "overlay" | "copy";
  readonly confined: boolean;
  /** The plain install commands whose packages it holds. */
  readonly installs: string[];
  /** The canonical paths of the workspace's files that may hold secrets, whether it shows them or not. */
  readonly secrets: string[];
  /** Absolute paths that it lacks although a command might miss them. */
  readonly leftOut: { path: string; reason: string }[];
  /** Set on the copy, where only this keeps an editable install from importing the user's files. */
  readonly python?: PythonGuard;
  /** A text with each path into the workspace as commands must write it. On the overlay that is the same text. */
  relocate(text: string): string;
  /** One command at a time. The result's output names files as the file tools do. */
  start(command: Command): RunningProcess;
  /** What a terminal must start in order to run this program and its arguments in the tree. */
  terminal(
    shell: string[],
    env: NodeJS.ProcessEnv,
  ): { file: string; args: string[]; cwd: string; env: NodeJS.ProcessEnv };
  /** What its commands changed, once they have ended. Ignored files are left out, unless `ignored` is set. */
  writes(options?: { ignored?: boolean }): Promise<Writes>;
  /** The file at this canonical path, ignored or not, if its commands wrote it. */
  written(path: string): Uint8Array | undefined;
  /** Whether its commands wrote or deleted this canonical path in the scratch. */
  wroteScratch(path: string): Promise<boolean>;
  /** For `purpose: "install"`: notes that the command succeeded, and left these files. Only then are its packages taken. */
  installed(command: string, files: Overlay): void;
  /** Shows a later version of the files to a background command, and wakes its file watchers. */
  update(files: Overlay): Promise<void>;
  /** Why what has run in it may not have run on its files. */
  doubts(): Promise<string[]>;
  /** If a command's output suggests that confinement stood in its way: what was denied, and what to do. */
  explain(output: string, failed?: boolean): string[];
  /** Stops what still runs in it. */
  close(): Promise<void>;
}

/** What is in force on this machine, for this workspace. */
export interface SandboxStatus {
  backEnd: "overlay" | "copy";
  /** Set only if the self-test saw a write, a read and a connection being denied. */
  confinement?: "bubblewrap" | "Seatbelt";
  /** The real bash, if there is one. */
  bash?: string;
  /** Why there is no confinement, and how to get it. */
  problem?: string;
}
