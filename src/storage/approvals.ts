import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { logged } from "../platform/log.ts";
import { isValid } from "../platform/validate.ts";
import { parseJson } from "../protocol/schema.ts";
import { hashOf } from "./blobs.ts";
import { ifExists, writeAtomic } from "./files.ts";

/** The kind of approval whose value is the id of a chat in which no command or check asks. */
export const CHAT_COMMANDS = "chat-commands";

const ApprovalRule = Type.Object({ kind: Type.String(), value: Type.String(), label: Type.String() });
export type ApprovalRule = Static<typeof ApprovalRule>;

/**
 * What the user has allowed for good in one workspace. Each rule is a file of its own and nothing is cached, so
 * windows need no lock to share them, a revocation holds everywhere at once, and a damaged file allows nothing.
 */
export class Approvals {
  private readonly dir: string;

  constructor(storageDir: string) {
    this.dir = path.join(storageDir, "approvals");
  }

  async list(): Promise<ApprovalRule[]> {
    const names = (await ifExists(fs.readdir(this.dir))) ?? [];
    const rules: ApprovalRule[] = [];
    for (const file of names.map((name) => path.join(this.dir, name))) {
      const rule = await readRule(file);
      // A copy under another name could never be revoked.
      if (rule && file === this.fileOf(rule.kind, rule.value)) rules.push(rule);
    }
    return rules.sort((a, b) => a.kind.localeCompare(b.kind) || a.label.localeCompare(b.label));
  }

  async has(kind: string, value: string): Promise<boolean> {
    return (await readRule(this.fileOf(kind, value))) !== undefined;
  }

  /** `label` is what the list of approvals shows. */
  async add(kind: string, value: string, label = value): Promise<void> {
    await writeAtomic(this.fileOf(kind, value), `${JSON.stringify({ kind, value, label })}\n`);
  }

  async revoke(kind: string, value: string): Promise<void> {
    await fs.rm(this.fileOf(kind, value), { force: true });
  }

  private fileOf(kind: string, value: string): string {
    return path.join(this.dir, `${hashOf(JSON.stringify([kind, value]))}.json`);
  }
}

async function readRule(file: string): Promise<ApprovalRule | undefined> {
  const rule = parseJson((await ifExists(fs.readFile(file, "utf8")).catch(logged(`Reading ${file}`))) ?? "");
  return isValid(ApprovalRule, rule) ? rule : undefined;
}
