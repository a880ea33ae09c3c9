import path from "node:path";
import { parseUserJson, readUserText } from "../../library/user-files.ts";
import { isRecord } from "../../protocol/schema.ts";
import { type BundleFile, SOURCE_FILE } from "./bundle.ts";

/** Where an imported skill came from, and the digest of its files at the time. */
export interface SourceRecord {
  source: string;
  /** Its name in the source, which outlasts a rename of its folder here. */
  name: string;
  digest: string;
}

export function recordFile(record: SourceRecord): BundleFile {
  return { path: SOURCE_FILE, bytes: Buffer.from(`${JSON.stringify(record, null, 2)}\n`), executable: false };
}

/** Undefined for a skill that was not imported, or whose record is damaged. */
export async function readRecord(skillDir: string): Promise<SourceRecord | undefined> {
  const json = parseUserJson((await readUserText(path.join(skillDir, SOURCE_FILE)).catch(() => "")) ?? "");
  if (json.kind !== "ok" || !isRecord(json.value)) return undefined;
  const { source, name, digest } = json.value;
  return typeof source === "string" && typeof name === "string" && typeof digest === "string"
    ? { source, name, digest }
    : undefined;
}
