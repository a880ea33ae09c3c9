import { decodeUserText } from "../../library/user-files.ts";
import type { Ask } from "../../protocol/ask.ts";
import { approve } from "../../protocol/ask.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { hashOf } from "../../storage/blobs.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import { inputsOf } from "./command-inputs.ts";
import type { DraftView } from "./draft-view.ts";
import { parseManifest, scriptsOf } from "./found-checks.ts";

const KIND = "check";
const FILES_NAMED = 8;
/** The fields of a package.json that describe the package, and do not say what to run. */
const DESCRIPTIVE =
  /^(name|version|description|keywords|license|author|contributors|homepage|bugs|repository|private|files|engines|type|main|module|types|exports|\w*[dD]ependencies)$/;

const WARNING =
  "A check runs the draft's code, which nobody has reviewed yet, on your machine and with your permissions. It runs in a copy of the workspace, which guards against accidents only.";

/** Asks once for a command, and once more for each version that a draft makes of the files that say what it runs. */
export async function approveCommand(
  name: string,
  command: string,
  view: DraftView,
  approvals: Approvals,
  ask: Ask,
): Promise<void> {
  const plain = view.root.prefix ? `${command} (in ${view.root.prefix})` : command;
  const changes = await changedInputs(command, view);
  const variant = changes.length > 0 ? `${plain}\n${hashOf(JSON.stringify(changes))}` : plain;
  if ((await approvals.has(KIND, plain)) && (await approvals.has(KIND, variant))) return;

  const files = changes.slice(0, FILES_NAMED).map(({ file }) => file);
  const listed = files.join(", ") + (changes.length > files.length ? ` and ${changes.length - files.length} more` : "");
  const changed = [
    `The draft changes what it runs: ${listed}.`,
    ...changes.flatMap(({ shown }) => shown).slice(0, FILES_NAMED),
  ];
  await approve(ask, `check:${variant}`, {
    kind: "approval",
    topic: "check",
    title: `Run the check "${name}" on drafts?`,
    subject: plain,
    note: [...(changes.length > 0 ? changed : []), WARNING].join("\n"),
    choices: [{ id: "allow", label: "Allow in this workspace" }],
  });
  await approvals.add(KIND, plain);
  if (variant !== plain) await approvals.add(KIND, variant, `${plain}, with drafted changes to ${listed}`);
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
