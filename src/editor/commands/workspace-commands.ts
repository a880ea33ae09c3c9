import * as vscode from "vscode";
import { DrydockError } from "../../protocol/errors.ts";
import { showUndoConflict } from "../diff/diff-views.ts";
import { openDraftTerminal } from "../draft-terminal.ts";
import type { Commands, EditorHost } from "../host.ts";
import { notify } from "../notify.ts";
import type { PanelHost } from "../panel/panel-host.ts";
import { writeCommitMessage } from "./commit-message.ts";

/** The commands on a workspace's commits, drafts and approvals. */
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

    async clearAcceptanceMemory() {
      await (await app.engine()).clearAcceptanceMemory();
      notify("info", "Cleared the record of how this workspace's subtasks did.");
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
