import { existsSync } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { lock, tryLock } from "../../storage/lock.ts";
import { type Download, download, formatBytes } from "./download.ts";
import { findOnHub } from "./hub.ts";
import { type HubName, idOf, type ModelName } from "./model-name.ts";
import type { ModelStore } from "./model-store.ts";
import { packagesFor, runtimeVersion, tarballName, unpackRuntime } from "./runtime-packages.ts";

export interface InstallOptions {
  home: string;
  installDir: string;
  env: NodeJS.ProcessEnv;
  confirm(question: string, signal?: AbortSignal): Promise<boolean>;
}

export interface Installed {
  runtimeDir: string;
  modelFile: string;
}

interface Watch {
  signal?: AbortSignal;
  onActivity?(text: string): void;
}

/** Something that has to be downloaded. */
interface Need {
  label: string;
  /** Where the result will be. */
  place: string;
  downloads: Download[];
  isMet(): Promise<boolean>;
  finish(): Promise<void>;
}

const PROGRESS_MS = 250;
const TARGET = `${process.platform}-${process.arch}`;

/** Gets a model and the runtime onto the disk, with the user's consent. What is already there needs no network. */
export class Installer {
  /** A retry after a broken download does not ask again. */
  private readonly agreed = new Set<string>();

  constructor(
    private readonly options: InstallOptions,
    private readonly store: ModelStore,
  ) {}

  async install(name: ModelName, watch: Watch): Promise<Installed> {
    const runtime = this.runtime(watch);
    const model = name.kind === "file" ? { file: name.file } : await this.model(name, watch);
    const needs = [runtime.need, model.need].filter((need) => need !== undefined);
    await this.ask(
      needs.filter(({ place }) => !this.agreed.has(place)),
      watch,
    );
    for (const need of needs) await meet(need, watch);
    return { runtimeDir: runtime.dir, modelFile: model.file };
  }

  private async ask(needs: Need[], { signal, onActivity }: Watch): Promise<void> {
    if (needs.length === 0) return;
    const what = needs
      .map(({ label, downloads }) => {
        const host = new URL(downloads[0]?.url ?? "").host;
        return `${label} (${formatBytes(totalOf(downloads))}, from ${host})`;
      })
      .join(" and ");
    onActivity?.("Waiting for permission to download");
    if (!(await this.options.confirm(`Download ${what} to ${this.options.home}?`, signal))) {
      throw new DrydockError(
        "model.not_downloaded",
        `The built-in model needs ${what}. Retry and allow the download (--yes on the command line), or choose another model.`,
      );
    }
    for (const { place } of needs) this.agreed.add(place);
  }

  private runtime({ signal }: Watch): { dir: string; need?: Need } {
    const { home, installDir, env } = this.options;
    const packages = packagesFor(TARGET);
    const isIn = (dir: string) => packages.every((entry) => existsSync(path.join(dir, entry.dir, "package.json")));
    const dir = path.join(home, "runtime", `${runtimeVersion}-${TARGET}`);
    const present = [path.join(installDir, "runtime"), dir].find(isIn);
    if (present) return { dir: present };

    const registry = env.npm_config_registry?.trim().replace(/\/+$/, "") || "https://registry.npmjs.org";
    const tarballs = `${dir}.download`;
    const need: Need = {
      label: "the llama.cpp runtime",
      place: dir,
      downloads: packages.map((entry) => ({
        url: `${registry}/${entry.name}/-/${path.posix.basename(entry.name)}-${entry.version}.tgz`,
        file: path.join(tarballs, tarballName(entry)),
        bytes: entry.bytes,
        integrity: entry.integrity,
      })),
      isMet: async () => isIn(dir),
      async finish() {
        await unpackRuntime(packages, tarballs, dir, signal);
        await fs.rm(tarballs, { recursive: true, force: true });
      },
    };
    return { dir, need };
  }

  private async model(name: HubName, { signal, onActivity }: Watch): Promise<{ file: string; need?: Need }> {
    const stored = await this.store.find(name);
    if (stored) return stored;
    onActivity?.(`Looking up ${idOf(name)}`);
    const dir = this.store.dirOf(name);
    const files = await findOnHub(name, this.options.env, signal);
    const downloads = files.map((file) => ({ ...file, file: path.join(dir, file.name) }));
    const first = files[0]?.name ?? "";
    const need: Need = {
      label: first,
      place: dir,
      downloads,
      isMet: async () => (await this.store.find(name)) !== undefined,
      finish: () => this.store.record(name, first, totalOf(downloads)),
    };
    return { file: path.join(dir, first), need };
  }
}

async function meet(need: Need, { signal, onActivity }: Watch): Promise<void> {
  let held = await tryLock(`${need.place}.lock`);
  if (!held) onActivity?.(`Waiting for another window to download ${need.label}`);
  held ??= await lock(`${need.place}.lock`, signal);
  try {
    if (await need.isMet()) return;
    const total = totalOf(need.downloads);
    let done = 0;
    let shownAt = Number.NEGATIVE_INFINITY;
    const onProgress = (bytes: number) => {
      const have = done + bytes;
      if (have === total) return onActivity?.(`Verifying ${need.label}`);
      if (performance.now() - shownAt < PROGRESS_MS) return;
      shownAt = performance.now();
      const percent = Math.floor((100 * have) / total);
      onActivity?.(`Downloading ${need.label}: ${formatBytes(have)} of ${formatBytes(total)} (${percent}%)`);
    };
    for (const item of need.downloads) {
      await download(item, { signal, onProgress });
      done += item.bytes;
    }
    await need.finish();
  } finally {
    await held.release();
  }
}

const totalOf = (downloads: Download[]) => downloads.reduce((sum, { bytes }) => sum + bytes, 0);
