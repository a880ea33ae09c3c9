import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { Pace } from "../platform/pace.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Approvals } from "../storage/approvals.ts";
import { hashOf } from "../storage/blobs.ts";
import { ancestorsOf } from "../workspace/paths/roots.ts";
import { isSecret } from "../workspace/paths/special-names.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Plan } from "./back-end.ts";
import { hostAccess, withRepositories } from "./confinement/access.ts";
import { segmentsOf } from "./copy/nodes.ts";
import { lstat, realPath } from "./disk.ts";
import { basisOf, fitsTree } from "./installs.ts";
import { upperOf } from "./overlay/overlay.ts";
import { PythonGuard } from "./python-guard.ts";
import { ScratchRules } from "./scratch-rules.ts";
import { type SlotKind, Slots, touch } from "./slots.ts";
import { GENERATED_NAME, type Survey, Surveyor } from "./survey.ts";
import type { Overlay, TreeOptions } from "./tree.ts";

/** The approval that lets a workspace's commands see its secrets. */
export const SEE_SECRETS = { kind: "sandbox", value: "secrets", label: "Commands see this workspace's secret files" };
/** The scratches of this many background commands show beneath that of the others. */
const MAX_BACKGROUND_LAYERS = 6;

export interface SandboxOptions {
  workspace: Workspace;
  approvals: Approvals;
  /** The user's environment, which says where their tools are. */
  env: NodeJS.ProcessEnv;
  settings(): Pick<Settings, "sandbox" | "sandboxReadable">;
}

/** Decides what a tree holds, hides and may reach, and which slot it is kept in. */
export class Planner {
  /** Drydock's own storage, which may lie inside the workspace. */
  readonly storage: string;
  readonly slots: Slots;
  readonly surveyor: Surveyor;

  constructor(private readonly options: SandboxOptions) {
    const { workspace } = options;
    const given = path.resolve(workspace.storageDir, "../..");
    const home = realPath(given) ?? given;
    // The home may also be the project's own .drydock folder, whose other files belong to the project.
    const isProjects = workspace.folders.some((folder) => home === path.join(folder.path, ".drydock"));
    this.storage = isProjects ? path.join(home, "workspaces") : home;
    this.slots = new Slots(path.join(home, path.relative(given, workspace.storageDir), "sandbox"));
    this.surveyor = new Surveyor(workspace.files.roots.all, this.storage);
  }

  /** The caller must release the plan's slot. */
  async plan(kind: SlotKind, confined: boolean, options: TreeOptions): Promise<Plan> {
    const { workspace } = this.options;
    const { scratch, purpose, signal } = options;
    const pace = new Pace(signal);
    const survey = await this.surveyor.survey(pace, confined ? options.visible : undefined);
    const hidden = confined ? await this.hidden(survey, options) : survey.hidden;
    const absent = [...new Set([...hidden, ...(options.without ?? [])])];
    const hiddenSet = new Set(hidden);
    const shown = (files: Overlay): Overlay =>
      new Map([...files].filter(([file]) => ![file, ...ancestorsOf(file)].some((each) => hiddenSet.has(each))));
    const files = shown(options.files);

    const basis = basisOf(workspace);
    const usable = (name: string) => this.slots.find(name, kind).filter(({ owner }) => owner.basis === basis);
    const own = usable(`${scratch}/installs`).find(({ owner }) => owner.installed);
    const ofChat = options.installsOf ? usable(options.installsOf) : [];
    const installs =
      purpose === "install"
        ? undefined
        : (own ?? ofChat.find(({ owner }) => fitsTree(owner, workspace, options.files)));
    const backgrounds =
      kind === "overlay" && purpose !== "install"
        ? usable(`${scratch}/background`).slice(0, MAX_BACKGROUND_LAYERS)
        : [];
    const isLayered = kind === "overlay" && purpose === "background";
    const foreground = isLayered
      ? usable(scratch)
          .filter(({ owner }) => owner.name === scratch)
          .slice(0, 1)
      : [];
    const name = isLayered
      ? `${scratch}/background/${randomBytes(4).toString("hex")}`
      : purpose === "install"
        ? `${scratch}/installs`
        : scratch;
    if (installs) touch(installs.dir);

    const repositories = survey.repositories.map((file) => workspace.absolute(file));
    const hidesTracked = hidden.some((file) => survey.tracked.has(file));
    const host = this.hostAccess(options.readable);
    const slot = await this.slots.take(kind, name, basis, signal);
    // What was built in place of a folder that was left out would now stand for the one on the disk.
    if (slot.owner.without?.some((dir) => !options.without?.includes(dir))) slot.stale = true;
    slot.owner.without = options.without;
    const over = installs?.owner.installed?.id;
    const installsChanged = !slot.stale && slot.owner.over !== over;
    slot.owner.over = over;
    const tmp = this.tmpOf(options.chat ?? path.basename(slot.dir));
    return {
      ...{ workspace, options, survey, files, shown, absent, slot, slots: this.slots, confined, pace, installsChanged },
      installs: installs && { dir: installs.dir, commands: installs.owner.installed?.commands ?? [] },
      beneath: [...foreground, ...backgrounds].map(({ dir }) => dir),
      access: withRepositories({ ...host, tmp }, repositories, hidesTracked),
      python: new PythonGuard(path.join(slot.dir, "python")),
      rules: (laid = files) => ScratchRules.for(workspace.files.roots, survey, laid),
    };
  }

  hostAccess(extra: string[] = []) {
    const { env, settings, workspace } = this.options;
    const roots = workspace.folders.map((folder) => folder.path);
    return hostAccess({ env, roots, storage: this.storage, extra: [...(settings().sandboxReadable ?? []), ...extra] });
  }

  /** On macOS, commands use its real path, which must leave room for the name of a Unix socket. */
  tmpOf(owner: string): string {
    const name = hashOf(`${this.slots.dir} ${owner}`).slice(0, 12);
    return process.platform === "darwin" ? `/private/tmp/drydock-${name}` : path.join(this.slots.dir, `tmp-${name}`);
  }

  /** Throws rather than use a folder that somebody else has put there. */
  makeTmp(owner: string): string {
    const dir = this.tmpOf(owner);
    fs.mkdirSync(dir, { recursive: true, mode: 0o700 });
    const stats = fs.lstatSync(dir);
    if (!stats.isDirectory() || stats.uid !== (process.getuid?.() ?? stats.uid)) {
      throw new DrydockError("sandbox.failed", `${dir} is not a folder of yours. Remove it.`);
    }
    touch(dir);
    return dir;
  }

  /** A chat's /tmp lasts. Any other starts empty. */
  prepareTmp({ options, access, slot }: Plan): void {
    if (!options.chat) this.slots.discard(access.tmp);
    this.makeTmp(options.chat ?? path.basename(slot.dir));
  }

  /** Whether commands under this name have written any of these canonical paths to their scratch. */
  async hasScratch(name: string, files: string[]): Promise<boolean> {
    const { workspace } = this.options;
    const { roots } = workspace.files;
    const placesOf = (file: string) =>
      this.slots.find(name).map(({ dir }) => {
        const [absolute, root] = [workspace.absolute(file), roots.rootOf(file)?.path ?? ""];
        const isCopy = path.basename(dir).startsWith("copy");
        return isCopy
          ? path.join(dir, "fs", ...segmentsOf(absolute))
          : upperOf(dir, root) + absolute.slice(root.length);
      });
    for (const file of files) {
      const real = lstat(workspace.absolute(file));
      const own = placesOf(file)
        .map(lstat)
        .find((stats) => stats && !(Math.abs(stats.mtimeMs - (real?.mtimeMs ?? 0)) < 2));
      if (!own) continue;
      const rules = await ScratchRules.for(roots, await this.surveyor.survey(new Pace()), new Map());
      if (await rules.isScratch(file, own.isDirectory())) return true;
    }
    return false;
  }

  private async hidden(survey: Survey, { files, visible }: TreeOptions): Promise<string[]> {
    const seesSecrets = await this.options.approvals.has(SEE_SECRETS.kind, SEE_SECRETS.value);
    const isHidden = (file: string) =>
      (!seesSecrets && isSecret(file) && !GENERATED_NAME.test(file)) || visible?.(file, false) === false;
    return [...survey.hidden, ...(seesSecrets ? [] : survey.secrets), ...[...files.keys()].filter(isHidden)];
  }
}
