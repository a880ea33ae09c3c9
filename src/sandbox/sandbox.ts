import { once } from "node:events";
import net from "node:net";
import path from "node:path";
import { logged } from "../platform/log.ts";
import { Pace } from "../platform/pace.ts";
import { makePrivateDir } from "../storage/files.ts";
import type { Launch, Layout, Plan } from "./back-end.ts";
import { homeOf, isInstalled } from "./confinement/access.ts";
import { detect, type Machine } from "./confinement/machine.ts";
import { Copies, type Scanning } from "./copy/copy.ts";
import { TreeIdentity } from "./copy/identity.ts";
import { takeSnapshot } from "./copy/scan.ts";
import { StatCache } from "./copy/stat-cache.ts";
import { lstat, realPath } from "./disk.ts";
import { basisOf, fitsTree } from "./installs.ts";
import { Loopback } from "./network/loopback.ts";
import { Cleanup, OpenTree, type TreeHost } from "./open-tree.ts";
import { hold, newNamespaces, type Programs } from "./overlay/namespaces.ts";
import { openOverlay } from "./overlay/overlay.ts";
import { Planner, type SandboxOptions } from "./planner.ts";
import type { ForwardedPort, Overlay, SandboxStatus, SandboxTree, TreeOptions } from "./tree.ts";

const SELF_TEST = "self-test";

/** A tree that is open, or being opened. */
interface Use {
  options: TreeOptions;
  tree: Promise<OpenTree>;
}

/** Runs real commands on trees that are not on the disk, with whichever back end works here. */
export class Sandbox {
  private readonly planner: Planner;
  private readonly identity: TreeIdentity;
  private readonly scanning: Scanning;
  private readonly copies: Copies;
  private readonly closing = new AbortController();
  private readonly uses = new Set<Use>();
  private readonly loopbacks = new Map<string, Promise<Loopback>>();
  /** By the setting that each was detected under. */
  private readonly machines = new Map<string, Promise<Machine>>();

  constructor(private readonly options: SandboxOptions) {
    this.planner = new Planner(options);
    this.identity = new TreeIdentity(path.join(this.planner.slots.dir, "contents.jsonl"));
    this.scanning = { storage: this.planner.storage, cache: new StatCache(this.planner.slots.dir) };
    this.copies = new Copies(this.scanning);
  }

  /** The first call runs the self-test, and so does one with `again`. */
  async status({ again = false } = {}): Promise<SandboxStatus> {
    if (again) this.machines.clear();
    return (await this.machine()).status;
  }

  async open(options: TreeOptions): Promise<SandboxTree> {
    const machine = await this.machine();
    if (machine.programs && !options.copy) {
      // The layers of background commands show beneath this one, and it beneath theirs, so all must hold these files.
      await this.update(options.scratch, async () => options.files);
      if (options.purpose === "background")
        await (await this.openOn(machine, { ...options, purpose: undefined, network: undefined })).close();
    }
    return this.openOn(machine, options);
  }

  /** Identifies the workspace with these files laid over it. A draft's is that of the workspace once it is committed. */
  async treeOf(files: Overlay, signal?: AbortSignal): Promise<string> {
    const pace = new Pace(signal);
    const { top } = await takeSnapshot(this.options.workspace, files, { pace, ...this.scanning });
    return this.identity.of(top, pace);
  }

  /** The canonical paths of the workspace's files that may hold secrets. */
  async secretFiles(): Promise<string[]> {
    return (await this.planner.surveyor.survey(new Pace())).secrets;
  }

  /** What a confined command may read outside the workspace. */
  hostAccess() {
    return this.planner.hostAccess();
  }

  /** The real path of a file of an installed toolchain or package. Undefined for any other path. */
  installedFile(given: string): string | undefined {
    const { env, workspace } = this.options;
    const roots = workspace.folders.map((folder) => folder.path);
    const expanded = given.replace(/^~(?=[\\/])/, () => homeOf(env));
    // Windows sends the user's credentials to a server as soon as a path on it is looked up.
    if (/^[\\/]{2}/.test(expanded)) return undefined;
    const file = realPath(path.isAbsolute(expanded) ? expanded : workspace.absolute(expanded));
    const isFile = file !== undefined && lstat(file)?.isFile();
    return isFile && isInstalled(file, { env, roots, storage: this.planner.storage, extra: [] }) ? file : undefined;
  }

  /** The plain install commands of a chat whose packages fit these files, and which the user has not yet caught up with. */
  installsFor(chat: string, files: Overlay): string[] {
    const { workspace } = this.options;
    const owners = this.planner.slots.find(chat).map(({ owner }) => owner);
    return (
      owners.find((owner) => fitsTree(owner, workspace, files) && owner.basis === basisOf(workspace))?.installed
        ?.commands ?? []
    );
  }

  /** Makes the servers of a chat's background commands reachable for the user, and lists them. */
  async ports(chat: string): Promise<ForwardedPort[]> {
    const loopback = await this.loopbacks.get(chat);
    if (loopback || process.platform !== "darwin") return loopback?.forward() ?? [];
    const { portsOf } = await import("./confinement/seatbelt.ts");
    return (await portsOf(await this.processGroups(chat))).map((port) => ({ port, local: port }));
  }

  /** Shows a later version of the files to the background commands of that scratch, or of one below it. */
  async update(scratch: string, files: () => Promise<Overlay>): Promise<void> {
    for (const tree of await this.backgrounds((other) => `${other.scratch}/`.startsWith(`${scratch}/`)))
      await tree.update(await files());
  }

  /** Whether commands under this name have written any of these canonical paths to their scratch. */
  hasScratch(name: string, files: string[]): Promise<boolean> {
    return this.planner.hasScratch(name, files);
  }

  /** The folder that is a chat's /tmp. */
  tmpOf(chat: string): string {
    return this.planner.makeTmp(chat);
  }

  /** Forgets the scratch of this name, and each whose name continues it with a "/". */
  dropScratch(name: string): Promise<void> {
    return this.planner.slots.drop(name);
  }

  /** Ends a chat's commands and its loopback. With `forget`, its scratch and its /tmp go too. */
  async endChat(chat: string, { forget = false } = {}): Promise<void> {
    await this.closeTrees((options) => options.chat === chat);
    const loopback = await this.loopbacks.get(chat)?.catch(logged("Starting a chat's loopback"));
    this.loopbacks.delete(chat);
    await loopback?.close();
    if (!forget) return;
    await this.dropScratch(chat);
    this.planner.slots.discard(this.planner.tmpOf(chat));
  }

  async dispose(): Promise<void> {
    await Promise.allSettled(this.machines.values());
    this.closing.abort();
    await this.closeTrees(() => true);
    for (const chat of [...this.loopbacks.keys()]) await this.endChat(chat);
    await this.copies.dispose();
    await this.planner.slots.idle();
  }

  private async closeTrees(matches: (options: TreeOptions) => boolean): Promise<void> {
    const uses = [...this.uses].filter(({ options }) => matches(options));
    await Promise.allSettled(uses.map(async ({ tree }) => (await tree).close()));
  }

  private async backgrounds(matches: (options: TreeOptions) => boolean): Promise<OpenTree[]> {
    const uses = [...this.uses].filter(({ options }) => options.purpose === "background" && matches(options));
    const opened = await Promise.allSettled(uses.map(({ tree }) => tree));
    return opened.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
  }

  private async processGroups(chat: string | undefined, except?: TreeOptions): Promise<number[]> {
    const trees = await this.backgrounds(
      (options) => options !== except && chat !== undefined && options.chat === chat,
    );
    return trees.flatMap((tree) => tree.pids);
  }

  private machine(): Promise<Machine> {
    const { env, settings, workspace } = this.options;
    const { slots } = this.planner;
    const setting = settings().sandbox ?? "auto";
    // As for a background command, so that the private loopback is tried too.
    const open = (machine: Machine) =>
      this.openOn(machine, {
        files: new Map(),
        scratch: SELF_TEST,
        confined: true,
        chat: SELF_TEST,
        purpose: machine.programs && "background",
      });
    const detected = async () => {
      await makePrivateDir(slots.dir);
      slots.removeOld(this.closing.signal);
      const machine = await detect({ setting, env, workspace, dir: slots.dir, open });
      await this.endChat(SELF_TEST);
      await this.dropScratch(SELF_TEST);
      return machine;
    };
    const machine = this.machines.get(setting) ?? detected();
    this.machines.set(setting, machine);
    return machine;
  }

  private openOn(machine: Machine, given: TreeOptions): Promise<OpenTree> {
    const options = {
      ...given,
      signal: AbortSignal.any([this.closing.signal, ...(given.signal ? [given.signal] : [])]),
    };
    const cleanup = new Cleanup();
    cleanup.add(() => this.uses.delete(use));
    const tree = this.build(machine, options, cleanup).catch(async (error) => {
      await cleanup.run();
      throw error;
    });
    const use: Use = { options, tree };
    this.uses.add(use);
    return tree;
  }

  private async build(machine: Machine, options: TreeOptions, cleanup: Cleanup): Promise<OpenTree> {
    const programs = options.copy ? undefined : machine.programs;
    const backEnd = programs ? "overlay" : "copy";
    const confined = options.confined && machine.status.confinement === (programs ? "bubblewrap" : "Seatbelt");
    const plan = await this.planner.plan(backEnd, confined, options);
    const { slot, slots, workspace } = plan;
    cleanup.add(slot.release);
    this.planner.prepareTmp(plan);
    // Until a chat has a server, its commands have nothing to share.
    const isShared =
      options.chat !== undefined && (options.purpose === "background" || this.loopbacks.has(options.chat));
    const needsLoopback = programs && confined && (options.network || isShared);
    const loopback = needsLoopback
      ? await this.loopback(programs, isShared ? options.chat : undefined, cleanup)
      : undefined;

    const startedAt = Date.now();
    const layout = await (programs ? openOverlay(plan, programs, loopback?.holder) : this.copies.open(plan));
    cleanup.add(() => layout.close());
    slot.save();
    const drafted = [...plan.files.keys()].map((file) => workspace.absolute(file));
    await plan.python.install(
      layout.pathOf,
      workspace.folders.map((folder) => folder.path),
      drafted,
    );

    const update = async (files: Overlay) => {
      if (layout.update) return layout.update(plan.shown(files));
      await (await this.openOn(machine, { ...options, files, purpose: undefined, network: undefined })).close();
    };
    const host: TreeHost = { backEnd, startedAt, cleanup, update };
    if (confined && !programs) host.confine = await this.seatbelt(plan, layout);
    if (confined && options.network) {
      const { startProxy } = await import("./network/proxy.ts");
      const proxy = startProxy(await (loopback?.listen() ?? listenLocally()), options.network, this.options.env);
      cleanup.add(proxy.close);
      host.proxyEnv = proxy.env;
    }
    if (!layout.update && options.purpose === "background") {
      cleanup.add(slots.pin(slot));
      await slot.release();
    }
    return new OpenTree(plan, layout, host);
  }

  /** The chat's, or else one that lasts as long as the tree. */
  private async loopback(programs: Programs, chat: string | undefined, cleanup: Cleanup): Promise<Loopback> {
    const known = chat === undefined ? undefined : this.loopbacks.get(chat);
    const start = async () => {
      const old = await known?.catch(logged("Starting a chat's loopback"));
      if (old?.holder.isAlive()) return old;
      await old?.close();
      return new Loopback(await hold(programs, newNamespaces(programs, { network: false }), { network: false }));
    };
    const started = start();
    if (chat === undefined) cleanup.add(async () => (await started).close());
    else this.loopbacks.set(chat, started);
    return started;
  }

  private async seatbelt(plan: Plan, layout: Layout): Promise<(launch: Launch) => Launch> {
    const { foreignPorts, underSeatbelt } = await import("./confinement/seatbelt.ts");
    const closedPorts = await foreignPorts(await this.processGroups(plan.options.chat, plan.options));
    return (launch) => underSeatbelt(launch, plan, { pathOf: layout.pathOf, closedPorts });
  }
}

async function listenLocally(): Promise<net.Server> {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  return server;
}
