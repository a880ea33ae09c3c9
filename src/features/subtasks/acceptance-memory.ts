import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { logged } from "../../platform/log.ts";
import { type Job, StopReason } from "../../protocol/jobs.ts";
import { isRecord, parseJson } from "../../protocol/schema.ts";
import { hashOf } from "../../storage/blobs.ts";
import { ifExists, writeAtomic } from "../../storage/files.ts";
import { lock } from "../../storage/lock.ts";
import { validate } from "../../tools/repair/validate.ts";
import type { SubtaskSpec } from "./contract.ts";
import { memoryPlace } from "./places.ts";

const FORMAT = 1;
const MAX_OUTCOMES = 128;
/** The parent waits for this write, and statistics are not worth a long wait. */
const LOCK_WAIT_MS = 3000;

/** Metadata only: nothing of the task, the files or the problems. */
const Outcome = Type.Object({
  id: Type.String(),
  model: Type.String(),
  contract: Type.String(),
  stopReason: StopReason,
  repairs: Type.Integer(),
});
type Outcome = Static<typeof Outcome>;
type Terms = Pick<SubtaskSpec, "model" | "profile" | "contract">;

/** How a workspace's latest subtasks did. It only ever informs, so its failures are only logged. */
export class AcceptanceMemory {
  private readonly file: string;
  private readonly summary: string;

  constructor(storageDir: string) {
    const { dir, shown } = memoryPlace(storageDir);
    this.file = path.join(dir, "outcomes.json");
    this.summary = path.join(shown, "summary.md");
  }

  async tally(terms: Terms): Promise<Job["history"]> {
    const [model, contract] = [terms.model.client.ref, describe(terms)];
    const all = (await this.read().catch(logged("Reading the acceptance memory"))) ?? [];
    const alike = all.filter((outcome) => outcome.model === model && outcome.contract === contract);
    return alike.length > 0 ? { firstTime: alike.filter(passedFirstTime).length, total: alike.length } : undefined;
  }

  /** A job that was aborted, or whose agent broke down, says nothing about the contract and is left out. */
  async add(id: string, terms: Terms, { stopReason, repairs }: Pick<Job, "stopReason" | "repairs">): Promise<void> {
    if (!stopReason) return;
    const outcome = { id, model: terms.model.client.ref, contract: describe(terms), stopReason, repairs };
    await this.write(outcome).catch(logged("Writing the acceptance memory"));
  }

  private async write(outcome: Outcome): Promise<void> {
    const held = await lock(`${this.file}.lock`, AbortSignal.timeout(LOCK_WAIT_MS));
    try {
      const outcomes = [...(await this.read()).filter(({ id }) => id !== outcome.id), outcome].slice(-MAX_OUTCOMES);
      await writeAtomic(this.file, JSON.stringify({ format: FORMAT, outcomes }));
      await writeAtomic(this.summary, summarise(outcomes));
    } finally {
      await held.release();
    }
  }

  /** A damaged file counts as empty. One from a newer version throws, and so is left alone. */
  private async read(): Promise<Outcome[]> {
    const stored = parseJson((await ifExists(fs.readFile(this.file, "utf8"))) ?? "");
    if (!isRecord(stored)) return [];
    if (Number(stored.format) > FORMAT) throw new Error(`${this.file} is from a newer version.`);
    return Array.isArray(stored.outcomes) ? stored.outcomes.filter((one) => validate(Outcome, one).length === 0) : [];
  }
}

function passedFirstTime({ stopReason, repairs }: Outcome): boolean {
  return stopReason === "accepted" && repairs === 0;
}

/** A schema may hold words of the task, so only its hash is kept. */
function describe({ profile, contract: { schemas, checks, review, maxRepairs, maxTurns } }: Terms): string {
  const terms = [
    `profile ${profile.name}`,
    schemas.length > 0 && `schema ${hashOf(JSON.stringify(schemas)).slice(0, 8)}`,
    checks.length > 0 && `checks ${checks.toSorted().join(" + ")}`,
    review && "review",
    `up to ${maxRepairs} repairs and ${maxTurns} turns`,
  ];
  return terms.filter(Boolean).join(", ");
}

function summarise(outcomes: Outcome[]): string {
  const groups = new Map<string, Outcome[]>();
  for (const outcome of outcomes) {
    const key = `${outcome.model}; ${outcome.contract}`;
    groups.set(key, [...(groups.get(key) ?? []), outcome]);
  }
  const lines = [...groups].map(([key, group]) => {
    const share = (test: (outcome: Outcome) => boolean) => `${group.filter(test).length} of ${group.length}`;
    const reasons = [...new Set(group.map(({ stopReason }) => stopReason))].filter((reason) => reason !== "accepted");
    const counts = [
      `${share(passedFirstTime)} first time`,
      `${share(({ stopReason, repairs }) => stopReason === "accepted" && repairs > 0)} after repair`,
      ...reasons.map((reason) => `${share(({ stopReason }) => stopReason === reason)} ${reason}`),
    ];
    return `- ${key}: ${counts.join(", ")}`;
  });
  return `# How recent subtasks did in this project\n\nA record, not an instruction. Small counts say little.\n\n${lines.join("\n")}\n`;
}
