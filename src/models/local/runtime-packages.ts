import fs from "node:fs/promises";
import path from "node:path";
import { extract } from "tar";
import { DrydockError } from "../../protocol/errors.ts";
import { whenFree } from "../../storage/files.ts";
import { matches } from "./download.ts";
import lock from "./runtime-lock.json" with { type: "json" };

/** One npm package of the runtime. `node scripts/runtime.mjs --pin` writes the list. */
export interface RuntimePackage {
  /** Its folder within the runtime. */
  dir: string;
  name: string;
  version: string;
  /** The size and hash of its tarball. */
  bytes: number;
  integrity: string;
  /** The one platform that needs it, as VS Code names targets. */
  target?: string;
}

/** What is only for building llama.cpp or for reading: it would more than double the size. */
const UNUSED = /\.(map|[cm]?ts|lib|bundle|h|cpp)$|\/(readme|changelog|history)\.md$|^package\/(templates|tests?)\//i;

export const runtimeVersion = lock.version;

export function packagesFor(target: string): RuntimePackage[] {
  const all: RuntimePackage[] = lock.packages;
  if (!all.some((entry) => entry.target === target)) {
    throw new DrydockError(
      "model.unsupported",
      `The built-in model does not run on ${target}. Serve a model with Ollama or llama.cpp, and add it to drydock.endpoints.`,
    );
  }
  return all.filter((entry) => (entry.target ?? target) === target);
}

/** The name that `npm pack` gives the package's tarball. */
export function tarballName({ name, version }: RuntimePackage): string {
  return `${name.replace("@", "").replace("/", "-")}-${version}.tgz`;
}

/** Replaces `dir` with the packages, from their tarballs. Nothing of them is run, and `dir` is whole or absent. */
export async function unpackRuntime(packages: RuntimePackage[], tarballs: string, dir: string, signal?: AbortSignal) {
  const staged = path.join(tarballs, "staged");
  await fs.rm(staged, { recursive: true, force: true });
  for (const entry of packages) {
    const file = path.join(tarballs, tarballName(entry));
    if (!(await matches(file, entry.integrity, signal))) {
      await fs.rm(file);
      throw new DrydockError(
        "model.download_corrupt",
        `${file} does not match its checksum, so it was deleted. Retry.`,
      );
    }
    const cwd = path.join(staged, entry.dir);
    await fs.mkdir(cwd, { recursive: true });
    await extract({ file, cwd, strip: 1, preserveOwner: false, strict: true, filter: (name) => !UNUSED.test(name) });
  }
  await fs.rm(dir, { recursive: true, force: true });
  await whenFree(() => fs.rename(staged, dir));
}
