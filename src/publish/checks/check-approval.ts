import { decodeUserText } from "../../library/user-files.ts";
import type { Ask } from "../../protocol/ask.ts";
import { approve } from "../../protocol/ask.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { type Approvals, CHAT_COMMANDS } from "../../storage/approvals.ts";
import { hashOf } from "../../storage/blobs.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { approvalOf, type Check, CHECK_APPROVAL as KIND } from "./check.ts";
import { inputsOf } from "./command-inputs.ts";
import type { DraftView } from "./draft-view.ts";
import { parseManifest, scriptsOf } from "./found-checks.ts";

const FILES_NAMED = 8;
/** The fields of a package.json that describe the package, and do not say what to run. */
const DESCRIPTIVE =
  /^(name|version|description|keywords|license|author|contributors|homepage|bugs|repository|private|files|engines|type|main|module|types|exports|\w*[dD]ependencies)$/;

const WARNING =
  "A check runs the draft's code, which nobody has reviewed yet, on your machine and with your permissions. What it writes in the workspace is thrown away, which guards against accidents only.";
const READ_LIMIT =
  "This profile may read only some files, but the check sees the whole project and may print any of it.";

/** How a check's command may run. */
export interface Access {
  confined: boolean;
  /** Set if the user must be asked first. It throws if they refuse. */
  approve?(ask: Ask): Promise<void>;
}

interface AccessOptions {
  approvals: Approvals;
  sandbox: Sandbox;
  chat: string | undefined;
  /** The profile that asks for the check may read only some files. */
  limitsReading: boolean;
}

/**
 * A confined command needs no approval. Any other is approved once, and once more for each version that a draft makes
 * of the files that say what it runs, and of the packages that it takes from the chat.
 */
export async function accessFor(
  { name, confinement }: Check,
  command: string,
  view: DraftView,
  { approvals, sandbox, chat, limitsReading }: AccessOptions,
): Promise<Access> {
  const plain = approvalOf(command, view.root);
  const isApproved = await approvals.has(KIND, plain);
  const request = (variant: string, notes: string[], stored: [value: string, label: string][]) => async (ask: Ask) => {
    await approve(ask, `check:${variant}`, {
      kind: "approval",
      topic: "check",
      title: `Run the check "${name}" on drafts?`,
      subject: plain,
      note: notes.join("\n"),
      choices: [{ id: "allow", label: "Allow in this workspace" }],
    });
    for (const [value, label] of stored) await approvals.add(KIND, value, label);
  };

  const wantsConfinement = confinement === "always" || (confinement === "unless-approved" && !isApproved);
  if (wantsConfinement && (await sandbox.status()).confinement) {
    const limited = `${plain}\nconfined`;
    if (!limitsReading || isApproved || (await approvals.has(KIND, limited))) return { confined: true };
    const label = `${plain}, confined, under profiles that limit reading`;
    return { confined: true, approve: request(limited, [READ_LIMIT], [[limited, label]]) };
  }
  if (chat && !limitsReading && (await approvals.has(CHAT_COMMANDS, chat))) return { confined: false };

  const changes = await changedInputs(command, view);
  const installs = chat ? sandbox.installsFor(chat, view.overlay) : [];
  const differences = [...changes, ...installs];
  const variant = differences.length > 0 ? `${plain}\n${hashOf(JSON.stringify(differences))}` : plain;
  if (isApproved && (await approvals.has(KIND, variant))) return { confined: false };

  const files = changes.slice(0, FILES_NAMED).map(({ file }) => file);
  const listed = files.join(", ") + (changes.length > files.length ? ` and ${changes.length - files.length} more` : "");
  const notes = [
    ...(changes.length > 0 ? [`The draft changes what it runs: ${listed}.`] : []),
    ...changes.flatMap(({ shown }) => shown).slice(0, FILES_NAMED),
    ...installs.map((install) => `It takes the packages that the agent installed with: ${install}`),
    WARNING,
  ];
  const label = [plain, listed && `with drafted changes to ${listed}`, ...installs.map((each) => `after ${each}`)];
  const stored: [string, string][] = [
    [plain, plain],
    [variant, label.filter(Boolean).join(", ")],
  ];
  return { confined: false, approve: request(variant, notes, stored) };
}

async function changedInputs(command: string, view: DraftView) {
  if (view.overlay.size === 0) return [];
  const { decides } = await inputsOf(command, view);
  const changes: { file: string; content: string; shown: string[] }[] = [];
  for (const file of [...view.overlay.keys()].sort()) {
    if (!decides(file) || !(await view.isDrafted(file))) continue;
    const bytes = view.overlay.get(file)?.bytes;
    if (nameOf(file) !== "package.json") {
      changes.push({ file, content: bytes ? hashOf(bytes) : "", shown: [] });
      continue;
    }
    const before = await runnableFields(await view.workspace.read(file));
    const after = await runnableFields(bytes);
    if (JSON.stringify(before) === JSON.stringify(after)) continue;
    const old = scriptsOf(before);
    const shown = [...scriptsOf(after)].filter(([name, script]) => old.get(name) !== script);
    changes.push({
      file,
      content: JSON.stringify(after),
      shown: shown.map(([name, script]) => `"${name}": ${script}`),
    });
  }
  return changes;
}

async function runnableFields(bytes: Uint8Array | null | undefined): Promise<Record<string, unknown>> {
  const manifest = parseManifest(bytes ? await decodeUserText(bytes) : "");
  return Object.fromEntries(Object.entries(manifest).filter(([field]) => !DESCRIPTIVE.test(field)));
}
