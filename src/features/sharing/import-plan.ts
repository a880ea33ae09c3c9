import fs from "node:fs/promises";
import path from "node:path";
import { keyOf } from "../../library/finder.ts";
import type { Library } from "../../library/library.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { ifExists } from "../../storage/files.ts";
import { type BundleFile, digestOf, prefixed } from "./bundle.ts";
import type { Content } from "./contents.ts";
import { install, readFolder } from "./folder.ts";
import { readRecord, recordFile } from "./source-record.ts";

export interface ImportItem {
  kind: "skill" | "profile";
  name: string;
  description: string;
  /** The skill's folder, or the profile's file. */
  target: string;
  /** Against what is at `target` now. */
  status: "new" | "same" | "different";
  /** A removed file has the bytes that would be lost. */
  files: (BundleFile & { change: "added" | "changed" | "unchanged" | "removed" })[];
  /** Sentences to show before the user agrees. */
  warnings: string[];
}

/** A preview. It holds the files that it shows, so `apply` writes exactly those. */
export interface ImportPlan {
  source: string;
  items: ImportItem[];
  /** Writes the new items, and the different ones that are in `replace`: all of them or none. Returns those written. */
  apply(replace?: readonly ImportItem[]): Promise<ImportItem[]>;
}

/** `root` is the library folder that receives the contents: a project's `.drydock`, or the user's home. */
export async function planImport(options: {
  source: string;
  contents: (Content & { target?: string })[];
  root: string;
  library: Library;
}): Promise<ImportPlan> {
  const { source, root, library } = options;
  const steps: { item: ImportItem; target: string; files: BundleFile[]; seen?: string }[] = [];
  for (const content of options.contents) {
    const target = content.target ?? (await targetOf(content, root));
    const name = path.basename(target);
    const files =
      content.kind === "skill"
        ? prefixed(name, [
            ...content.files,
            recordFile({ source, name: content.name, digest: digestOf(content.files) }),
          ])
        : content.files.map((file) => ({ ...file, path: name }));
    const present = await readPresent(content, target);
    const item = await describe(content, target, present, library);
    steps.push({ item, target, files, seen: present && digestOf(present) });
  }
  return {
    source,
    items: steps.map(({ item }) => item),
    async apply(replace = []) {
      const chosen = steps.filter(
        ({ item }) => item.status === "new" || (item.status === "different" && replace.includes(item)),
      );
      for (const { item, seen } of chosen) await checkUnchanged(item, seen);
      await install(root, chosen);
      return chosen.map(({ item }) => item);
    },
  };
}

/** The user agreed to lose what the preview showed, and nothing that was put there since. */
async function checkUnchanged(item: ImportItem, seen: string | undefined): Promise<void> {
  const present = await readPresent(item, item.target);
  if ((present && digestOf(present)) !== seen) {
    throw new DrydockError("library.stale", `${item.target} changed after the preview. Import it again.`);
  }
}

/** Names are one whatever their case, so an entry that differs only in case is the one to replace. */
async function targetOf({ kind, name }: Content, root: string): Promise<string> {
  const dir = path.join(root, `${kind}s`);
  const wanted = kind === "skill" ? name : `${name}.md`;
  const entries = (await ifExists(fs.readdir(dir))) ?? [];
  return path.join(dir, entries.find((entry) => keyOf(entry) === keyOf(wanted)) ?? wanted);
}

async function describe(
  content: Content,
  target: string,
  present: BundleFile[] | undefined,
  library: Library,
): Promise<ImportItem> {
  const { kind, name, description } = content;
  const before = new Map(present?.map((file) => [file.path, file]));
  const files: ImportItem["files"] = content.files.map((file) => {
    const old = before.get(file.path);
    before.delete(file.path);
    return { ...file, change: !old ? "added" : Buffer.compare(old.bytes, file.bytes) ? "changed" : "unchanged" };
  });
  for (const file of before.values()) files.push({ ...file, change: "removed" });
  const status = !present ? "new" : files.every(({ change }) => change === "unchanged") ? "same" : "different";

  const warnings: string[] = [];
  if (status === "different" && (await readRecord(target))?.digest !== digestOf(present ?? [])) {
    warnings.push(`Replacing it loses any changes that were made to ${target}.`);
  }
  const namesake = [...(kind === "skill" ? library.skills : library.profiles)].find(
    (other) => keyOf(other.name) === keyOf(name),
  );
  if (status === "new" && namesake) {
    warnings.push(`There is also a ${namesake.origin} ${kind} called "${name}". The nearer one will be used.`);
  }
  const review = content.kind === "profile" && content.profile.review;
  if (review && review !== "ask") {
    warnings.push(`It sets \`review: ${review}\`. Among your own profiles, it commits without asking you.`);
  }
  return { kind, name, description, target, status, files, warnings };
}

/** Undefined if nothing is there. What cannot be read gives no files, and so counts as different. */
async function readPresent({ kind, name }: Content | ImportItem, target: string): Promise<BundleFile[] | undefined> {
  if (!(await ifExists(fs.lstat(target)))) return undefined;
  try {
    if (kind === "skill") return await readFolder(target);
    return [{ path: `${name}.md`, bytes: await fs.readFile(target), executable: false }];
  } catch {
    return [];
  }
}
