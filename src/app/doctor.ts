import { HOST_RULE } from "../sandbox/network/registries.ts";
import { SEE_SECRETS } from "../sandbox/planner.ts";
import type { Engine } from "./engine.ts";
import { describeSetup, setupReport } from "./setup-report.ts";

/** One part of the report. `problem` says what is wrong and what to do about it. */
export interface DoctorSection {
  title: string;
  lines: string[];
  problem?: string;
}

const SECTIONS = [commandsSection, loadedFilesSection];

/** What is in force for this workspace on this machine. It runs the sandbox's self-test afresh. */
export function diagnose(engine: Engine): Promise<DoctorSection[]> {
  return Promise.all(SECTIONS.map((section) => section(engine)));
}

export function formatDiagnosis(sections: DoctorSection[]): string {
  const format = ({ title, lines, problem }: DoctorSection) =>
    [title, ...[...lines, ...(problem ? [`Problem: ${problem}`] : [])].map((line) => `  ${line}`)].join("\n");
  return `${sections.map(format).join("\n\n")}\n`;
}

/** Lets confined commands in this workspace see its secret files, until the approval is revoked. */
export function allowSecrets({ approvals }: Engine): Promise<void> {
  return approvals.add(SEE_SECRETS.kind, SEE_SECRETS.value, SEE_SECRETS.label);
}

async function commandsSection({ sandbox, approvals }: Engine): Promise<DoctorSection> {
  const { backEnd, confinement, bash, problem } = await sandbox.status({ again: true });
  const title = "Commands on the draft";
  const place = backEnd === "overlay" ? "overlay, at the workspace's own path" : "copy, kept in Drydock's storage";
  const lines = [`Back end: ${place}`, `Bash: ${bash ?? "not found, so programs run in the system's shell"}`];
  if (!confinement) {
    return {
      title,
      lines: [...lines, "Confinement: none. A command that needs a program of this machine asks first."],
      problem,
    };
  }
  const { readable, caches } = sandbox.hostAccess();
  const secrets = await sandbox.secretFiles();
  const shown = (await approvals.has(SEE_SECRETS.kind, SEE_SECRETS.value))
    ? "visible to commands"
    : "hidden from commands";
  const hosts = (await approvals.list()).filter(({ kind }) => kind === HOST_RULE).map(({ value }) => value);
  const listed = (items: string[]) => items.join(", ") || "none";
  lines.push(
    `Confinement: ${confinement}. The self-test saw a write, a read and a connection being denied.`,
    `Readable: ${listed(readable)}`,
    `Caches, where writes are thrown away: ${listed(caches)}`,
    `Secret files, ${shown}: ${listed(secrets)}`,
    `Hosts that are always allowed: ${listed(hosts)}`,
  );
  return { title, lines };
}

async function loadedFilesSection(engine: Engine): Promise<DoctorSection> {
  return { title: "Loaded files", lines: describeSetup(await setupReport(engine)) };
}
