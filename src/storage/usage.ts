import fs from "node:fs/promises";
import path from "node:path";
import { logError } from "../platform/log.ts";
import { breathe } from "../platform/pace.ts";
import { codeOf } from "../protocol/errors.ts";
import { lstatIfExists } from "./files.ts";
import type { WorkspaceStorage } from "./workspace-storage.ts";

/** One line of the view of what is stored. */
export interface StoredPart {
  kind: "chats" | "commits" | "rescued" | "sandbox" | "workspace" | "models" | "runtime";
  label: string;
  path: string;
  bytes: number;
}

const OF_THIS_WORKSPACE = {
  chats: "Chats and their drafts",
  commits: "Undo history",
  rescued: "Files rescued from a commit",
  sandbox: "Installs and build output of commands",
} as const;
const SHARED = { models: "Downloaded models", runtime: "The runtime for downloaded models" } as const;

/** What takes space in Drydock's home: this workspace's parts, then other workspaces, the largest first, then models. */
export async function storedParts(storage: WorkspaceStorage): Promise<StoredPart[]> {
  const measure = async (parts: Omit<StoredPart, "bytes">[]) => {
    const measured: StoredPart[] = [];
    for (const part of parts) measured.push({ ...part, bytes: await sizeOf(part.path) });
    return measured.filter(({ bytes }) => bytes > 0);
  };
  const inside = (dir: string, labels: Partial<Record<StoredPart["kind"], string>>) =>
    Object.entries(labels).map(([kind, label]) => ({
      kind: kind as StoredPart["kind"],
      label,
      path: path.join(dir, kind),
    }));
  const others = (await storage.others()).map(({ dir, owner }) => ({
    kind: "workspace" as const,
    label: owner ? `Workspace ${owner.folders.map(describeFolder).join(", ")}` : "A workspace last used with 0.1.0",
    path: dir,
  }));
  return [
    ...(await measure(inside(storage.dir, OF_THIS_WORKSPACE))),
    ...(await measure(others)).sort((a, b) => b.bytes - a.bytes),
    ...(await measure(inside(path.resolve(storage.dir, "../.."), SHARED))),
  ];
}

function describeFolder(folder: string): string {
  return lstatIfExists(folder) ? folder : `${folder} (no longer there)`;
}

/** The bytes of the files in a folder, at any depth. It follows no link. */
export async function sizeOf(dir: string): Promise<number> {
  const entries = await fs.readdir(dir, { withFileTypes: true }).catch((error: unknown) => {
    // An overlay keeps an empty work folder that even its owner may not read.
    if (!["ENOENT", "ENOTDIR", "EACCES"].includes(codeOf(error) ?? "")) logError(`Measuring ${dir}`, error);
    return [];
  });
  let bytes = 0;
  for (const entry of entries) {
    await breathe();
    const file = path.join(dir, entry.name);
    bytes += entry.isDirectory() ? await sizeOf(file) : (lstatIfExists(file)?.size ?? 0);
  }
  return bytes;
}

export function formatBytes(bytes: number): string {
  if (bytes < 1e6) return `${Math.ceil(bytes / 1e3)} kB`;
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}
