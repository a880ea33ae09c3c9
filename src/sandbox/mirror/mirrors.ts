import fs from "node:fs/promises";
import path from "node:path";
import { Pace } from "../../platform/pace.ts";
import { makePrivateDir } from "../../storage/files.ts";
import { resolveLinks } from "../../workspace/paths/resolve-links.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { TreeIdentity } from "./identity.ts";
import type { Ledger } from "./ledger.ts";
import { PythonGuard } from "./python.ts";
import { Relocation } from "./relocation.ts";
import { type MirrorUse, removeOldMirrors, type Slot, takeSlot } from "./slots.ts";
import { type Overlay, type Snapshot, takeSnapshot } from "./snapshot.ts";
import { syncMirror } from "./sync.ts";

export type { Overlay };

/** How often to start again when files change while they are being copied. */
const SYNC_ATTEMPTS = 3;
/** These would lead git to the real repository, and cargo to the user's own builds. */
const REAL_PLACES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY)$|^CARGO_(BUILD_)?TARGET_DIR$/;
/** These tools would notice that the project has moved, and install it again before every command. */
const NO_INSTALLS = { pnpm_config_verify_deps_before_run: "false", UV_NO_SYNC: "1" };
const KEPT_AS_IS = /^(HOME|USERPROFILE|DRYDOCK_HOME)$/i;

/** A copy of the workspace with an overlay applied, for one user at a time. */
export interface Mirror {
  /** Identifies what it holds. */
  tree: string;
  paths: Relocation;
  python: PythonGuard;
  leftOut: Snapshot["leftOut"];
  /** An environment whose paths into the workspace lead into the mirror. */
  env(base: NodeJS.ProcessEnv): NodeJS.ProcessEnv;
  /** Why what has run in it may not have run on `tree`. */
  doubts(): Promise<string[]>;
  release(): Promise<void>;
}

/** The mirrors of one workspace. They are kept between uses, and shared with other processes. */
export class Mirrors {
  private readonly identity: TreeIdentity;
  private readonly closing = new AbortController();
  private cleaning?: Promise<void>;
  private lastSync?: { dir: string; ledger: Ledger };

  constructor(private readonly workspace: Workspace) {
    this.identity = new TreeIdentity(path.join(workspace.storageDir, "mirrors", "contents.jsonl"));
  }

  async treeOf(overlay: Overlay, signal?: AbortSignal): Promise<string> {
    return (await this.snapshot(overlay, new Pace(signal))).id;
  }

  async open(overlay: Overlay, use: MirrorUse, signal?: AbortSignal): Promise<Mirror> {
    const slot = await takeSlot(path.join(this.workspace.storageDir, "mirrors"), use, signal);
    try {
      const mirror = await this.prepare(slot, overlay, new Pace(signal));
      this.cleaning ??= removeOldMirrors(path.dirname(this.workspace.storageDir), this.closing.signal);
      return mirror;
    } catch (error) {
      await slot.release();
      throw error;
    }
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await this.cleaning;
  }

  private async snapshot(overlay: Overlay, pace: Pace): Promise<Snapshot> {
    const home = await resolveLinks(path.resolve(this.workspace.storageDir, "../.."));
    // The home may also be the project's own .drydock folder, whose other files belong to the project.
    const storage = path.basename(home) === ".drydock" ? path.join(home, "workspaces") : home;
    return takeSnapshot(this.workspace, overlay, this.identity, { pace, storage });
  }

  private async prepare(slot: Slot, overlay: Overlay, pace: Pace): Promise<Mirror> {
    const { workspace } = this;
    await makePrivateDir(slot.dir);
    const dir = await fs.realpath(slot.dir);
    const paths = new Relocation(path.join(dir, "fs"), workspace.files.roots.all);
    const sync = async () => {
      const snapshot = await this.snapshot(overlay, pace);
      const ledgerFile = path.join(dir, "copies.jsonl");
      const known = this.lastSync?.dir === dir ? this.lastSync.ledger : undefined;
      this.lastSync = undefined;
      const { ledger, ...report } = await syncMirror(snapshot.top, paths, { ledgerFile, known }, pace);
      this.lastSync = { dir, ledger };
      return { ...snapshot, ...report };
    };
    let synced = await sync();
    for (let attempt = 1; attempt < SYNC_ATTEMPTS && synced.moved.length > 0; attempt++) synced = await sync();
    const { id, leftOut, moved, unreadable } = synced;

    const python = new PythonGuard(path.join(dir, "python"));
    const drafted = [...overlay.keys()].map((file) => workspace.absolute(file));
    const roots = workspace.folders.map((folder) => folder.path);
    await python.install(paths, roots, drafted);
    const unsteady = moved.slice(0, 3).map((file) => `${file} kept changing while it was copied. Stop what writes it.`);
    return {
      tree: id,
      paths,
      python,
      leftOut: [...leftOut, ...unreadable.map((file) => ({ path: file, reason: "unreadable" }))],
      env(base) {
        const env = relocateEnv(base, paths);
        return { ...env, ...python.env(env), ...NO_INSTALLS, GIT_CEILING_DIRECTORIES: dir };
      },
      doubts: async () => [...unsteady, ...(await python.doubts())],
      release: slot.release,
    };
  }
}

function relocateEnv(base: NodeJS.ProcessEnv, paths: Relocation): NodeJS.ProcessEnv {
  const kept = Object.entries(base).filter(([name]) => !REAL_PLACES.test(name));
  return Object.fromEntries(
    kept.map(([name, value]) => [name, KEPT_AS_IS.test(name) ? value : value && paths.text(value)]),
  );
}
