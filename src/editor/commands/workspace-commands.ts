import * as vscode from "vscode";
import { allowSecrets, diagnose, formatDiagnosis } from "../../app/doctor.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { named } from "../../publish/publish.ts";
import { formatBytes, type StoredPart } from "../../storage/usage.ts";
import { showUndoConflict } from "../diff/diff-views.ts";
import { openDraftTerminal } from "../draft-terminal.ts";
import type { Commands, EditorHost } from "../host.ts";
import { notify } from "../notify.ts";
import { confirm } from "../panel/confirm.ts";
import type { PanelHost } from "../panel/panel-host.ts";
import { writeCommitMessage } from "./commit-message.ts";

const TESTING = { location: vscode.ProgressLocation.Window, title: "Testing the sandbox" };
const MEASURING = { location: vscode.ProgressLocation.Window, title: "Measuring what Drydock stores" };

/** The commands on a workspace's commits, drafts, storage and approvals. */
export function workspaceCommands(app: EditorHost, panel: PanelHost): Commands {
  async function move(direction: "undo" | "redo") {
    const engine = await app.engine();
    const result = await engine[direction]();
    if (result.kind === "conflict") showUndoConflict(await app.view(), undefined, result.paths);
    else if (result.kind === "nothing") notify("info", `There is no commit to ${direction} in this workspace.`);
    else notify("info", `${direction === "undo" ? "Undid" : "Redid"} "${result.commit.message}".`);
  }

  return {
    undoLastCommit: () => move("undo"),
    redoLastCommit: () => move("redo"),
    writeCommitMessage: (source) => writeCommitMessage(app, source),

    async openTerminalInDraft() {
      const engine = await app.engine();
      const chat = panel.current();
      if (!chat?.draft.changes.length) {
        throw new DrydockError("draft.empty", "The open chat has no draft to try. Ask for a change first.");
      }
      await openDraftTerminal(engine, chat);
    },

    async doctor() {
      const engine = await app.engine();
      const content = formatDiagnosis(await vscode.window.withProgress(TESTING, () => diagnose(engine)));
      await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content }));
    },

    async letCommandsSeeSecrets() {
      const engine = await app.engine();
      const files = await engine.sandbox.secretFiles();
      if (files.length === 0) return notify("info", "This workspace has no secret files.");
      const detail = `They could then read ${named(files)}. The values are removed from their output, but a command could still disguise one. Review Approvals takes this back.`;
      if (await confirm("Let the agent's commands see this workspace's secrets?", detail, "Allow"))
        await allowSecrets(engine);
    },

    async clearAcceptanceMemory() {
      await (await app.engine()).clearAcceptanceMemory();
      notify("info", "Cleared the record of how this workspace's subtasks did.");
    },

    async showStorage() {
      const engine = await app.engine();
      const rows = (await vscode.window.withProgress(MEASURING, () => engine.storedParts())).map((part) => ({
        label: part.label,
        description: formatBytes(part.bytes),
        detail: part.path,
        part,
      }));
      const free = { label: "Free unused space", detail: "Every message, draft and commit of your chats stays." };
      const chosen = await vscode.window.showQuickPick<vscode.QuickPickItem & { part?: StoredPart }>([...rows, free], {
        title: "What Drydock stores",
        placeHolder: "Choose the chats to delete some, or another line to copy its path",
      });
      if (!chosen) return;
      if (!chosen.part) return notify("info", `Freed ${formatBytes(await engine.freeSpace())}.`);
      if (chosen.part.kind === "chats") return panel.showHistory();
      await vscode.env.clipboard.writeText(chosen.part.path);
      notify("info", `Copied ${chosen.part.path}.`);
    },

    async reviewApprovals() {
      const { approvals } = await app.engine();
      const items = (await approvals.list()).map((rule) => ({ label: rule.label, description: rule.kind, rule }));
      if (items.length === 0) return notify("info", "Nothing is always allowed in this workspace.");
      const chosen = await vscode.window.showQuickPick(items, {
        title: "Always allowed in this workspace",
        placeHolder: "Tick the approvals to revoke",
        canPickMany: true,
      });
      if (!chosen?.length) return;
      for (const { rule } of chosen) await approvals.revoke(rule.kind, rule.value);
      notify("info", `Revoked ${chosen.map(({ label }) => label).join(", ")}. Drydock will ask again.`);
    },
  };
}
