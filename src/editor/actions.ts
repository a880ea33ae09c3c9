import * as vscode from "vscode";
import { DrydockError } from "../protocol/errors.ts";
import type { Remedy } from "../protocol/remedies.ts";
import type { ActiveContext } from "./context/active-context.ts";
import { pathChip } from "./context/attachments.ts";
import { Mentions } from "./context/mentions.ts";
import type { TerminalOutput } from "./context/terminal-output.ts";
import { openDiff, showUndoConflict } from "./diff/diff-views.ts";
import { openDraftTerminal } from "./draft-terminal.ts";
import type { EditorActions } from "./editor-actions.ts";
import type { EditorHost } from "./host.ts";
import type { ModelSetup } from "./models/model-setup.ts";
import { openFile } from "./open-file.ts";
import { openPageTab } from "./panel/page-tab.ts";
import type { ReviewEditor } from "./review/review-editor.ts";
import { setUserSetting } from "./settings.ts";

export function editorActions(
  app: EditorHost & { active: ActiveContext; setup: ModelSetup; review: ReviewEditor },
  terminal: TerminalOutput,
): EditorActions {
  let cached: Mentions | undefined;
  async function mentions() {
    const view = await app.view();
    cached ??= new Mentions(view, terminal, (await app.engine()).mcp);
    return cached;
  }

  const { executeCommand } = vscode.commands;
  const remedies: Record<Remedy, () => PromiseLike<unknown>> = {
    selectModel: () => app.setup.selectModel(),
    setApiKey: () => app.setup.showPage(true),
    editConnection: () => app.setup.showPage(true),
    openSettings: () => executeCommand("workbench.action.openSettings", "drydock"),
    openFolder: () => executeCommand("vscode.openFolder"),
    turnOnMemory: () => setUserSetting("projectMemory", "manual"),
    openWalkthrough: () => executeCommand("workbench.action.openWalkthrough", "drydock.drydock-agent#start"),
    showLog: () => executeCommand("drydock.showLog"),
  };

  return {
    openPage: (chat, path) => openPageTab(chat, path, vscode.Uri.file(app.installDir)),
    openReview: (chat, since) => app.review.open(chat, since),
    async openProposal(chat, path, line) {
      const review = app.review.proposals.of(chat);
      await review.sync();
      await app.review.keys.run(() => app.review.navigator.goTo(review, path, line ?? "conflict"));
    },
    expectRevision: (chat) => app.review.expectRevision(chat),
    openDiff,
    showUndoConflict: async (id, paths) => showUndoConflict(await app.view(), id, paths),
    openFile: async (path, line, chat) =>
      openFile({ engine: await app.engine(), view: await app.view(), chat }, path, line),
    openTerminalInDraft: async (chat) => openDraftTerminal(await app.engine(), chat),
    remedy: async (name) => void (await remedies[name]()),
    models: app.setup,
    activeContext: () => app.active.current,
    onActiveContext: app.active.onChange,
    mentions: async (query) => (await mentions()).find(query),
    attachPath: async (path) => pathChip(await app.view(), path),
    resolveMention: async (id) => (await mentions()).chip(id),
    readMentions: async (chat, text, chips) => (await mentions()).read(chat.draft, text, chips),

    async insertAtCursor(text) {
      const editor = app.active.editor();
      // A snippet takes the indentation of the line that it lands on.
      if (!(await editor?.insertSnippet(new vscode.SnippetString().appendText(text)))) {
        throw new DrydockError("editor.none", "There is no cursor to insert at. Click in a file first.");
      }
    },
  };
}
