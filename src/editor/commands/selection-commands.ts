import * as vscode from "vscode";
import { requestChanges } from "../../app/review/verdict.ts";
import type { Chat } from "../../chat/chat.ts";
import { chatStatus } from "../../protocol/chat-state.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { profileChoice } from "../../protocol/profile.ts";
import type { ActiveContext } from "../context/active-context.ts";
import { linesAttachment, pathChip, problemsAttachment } from "../context/attachments.ts";
import { versionOf } from "../diff/versions.ts";
import type { TextAttachment } from "../editor-actions.ts";
import type { Commands, EditorHost } from "../host.ts";
import { findingsOf } from "../language/diagnostics.ts";
import type { PanelHost } from "../panel/panel-host.ts";
import { followInlineEdit } from "../review/inline-edit.ts";
import { saveProposals } from "../review/proposals.ts";
import type { ReviewEditor } from "../review/review-editor.ts";

/** The commands that bring code from the editor or the explorer to the agent. */
export function selectionCommands(
  app: EditorHost & { active: ActiveContext; panel: PanelHost; review: ReviewEditor },
): Commands {
  const { panel, review: reviews } = app;

  /** The range that a quick fix names, else the selection, else a proposal's hunk, else the whole file. */
  async function target(uri?: unknown, given?: unknown) {
    const editor = app.active.editor();
    const fromFix = uri instanceof vscode.Uri && given instanceof vscode.Range;
    const document = fromFix ? await vscode.workspace.openTextDocument(uri) : editor?.document;
    let selected: vscode.Range | undefined = fromFix ? given : editor?.selection;
    if (!document || !selected)
      throw new DrydockError("editor.none", "No file is open. Open one and select some code first.");
    const { stop } = (!fromFix && selected.isEmpty && !document.isDirty && (await reviews.navigator.here())) || {};
    if (stop?.hunk) selected = new vscode.Range(stop.start, 0, Math.max(stop.end, stop.start + 1), 0);
    const whole = !fromFix && selected.isEmpty;
    const range = document.validateRange(whole ? new vscode.Range(0, 0, document.lineCount, 0) : selected);
    const view = await app.view();
    const name = view.pathOf(document.uri) ?? versionOf(document.uri)?.path ?? document.fileName;
    const code = linesAttachment(name, document, range);
    return { document, range, view, name, code: whole ? { ...code, label: name } : code };
  }

  async function ask(request: (place: string) => string) {
    const { code } = await target();
    await panel.compose({ text: request(code.label), attachments: [code], send: true });
  }

  /** A change to a proposal, or to a file that a draft already changes, goes to that draft's chat. */
  async function change(place: Awaited<ReturnType<typeof target>>, text: string, attachments: TextAttachment[]) {
    const { document, range, name, code } = place;
    const proposal = reviews.proposals.at(document.uri);
    const drafted = proposal?.review ?? reviews.active.find((review) => review.file(name));
    const chat = drafted?.chat ?? (await freeChat());
    if (drafted) await saveProposals(chat);
    panel.adopt(chat);
    async function start() {
      if (proposal?.side !== "after" || attachments.length > 1) {
        // A profile that may not write could not do what is asked.
        const { profile } = chat.state.run ?? {};
        return chat.send({
          text,
          attachments,
          profile: profile?.write?.length === 0 ? undefined : profileChoice(profile),
        });
      }
      const last = range.end.character === 0 && !range.isSingleLine ? range.end.line : range.end.line + 1;
      await requestChanges(proposal.review, { only: { path: name, line: range.start.line + 1, endLine: last, text } });
    }
    const title = `Drydock is working on ${code.label}`;
    await followInlineEdit(reviews, chat, { title, path: name, start, reveal: (one) => panel.revealChat(one) });
  }

  /** The open chat, unless it is busy or holds a draft, which accepting this change would then commit too. */
  async function freeChat(): Promise<Chat> {
    const chat = panel.current();
    const isFree = chat && chatStatus(chat.state) === "idle" && chat.state.draft.length === 0;
    return isFree ? chat : (await app.engine()).newChat();
  }

  return {
    explain: () => ask((place) => `Explain ${place}.`),
    addTests: () => ask((place) => `Add tests for ${place}, in the style of the project's other tests.`),

    async addSelectionToChat() {
      await panel.compose({ attachments: [(await target()).code] });
    },

    async fix(uri, given) {
      const place = await target(uri, given);
      const { document, range, view, code } = place;
      const diagnostics = vscode.languages
        .getDiagnostics(document.uri)
        .filter(({ range: { start, end } }) => start.line <= range.end.line && end.line >= range.start.line);
      const problems = await problemsAttachment(view, findingsOf(document.uri, diagnostics));
      const text = problems ? `Fix the problems in ${code.label}.` : `Find and fix the bug in ${code.label}.`;
      await change(place, text, problems ? [code, problems] : [code]);
    },

    async editSelection() {
      const place = await target();
      const { label } = place.code;
      const title = `${reviews.proposals.at(place.document.uri) ? "Refine" : "Edit"} ${label}`;
      const instruction = (await vscode.window.showInputBox({ title, prompt: "What should change?" }))?.trim();
      if (instruction) await change(place, `In ${label}: ${instruction}`, [place.code]);
    },

    /** The explorer passes the item that was clicked, then all that are selected. */
    async addToChat(clicked, selected) {
      const view = await app.view();
      const uris = (Array.isArray(selected) ? selected : [clicked]).filter((uri) => uri instanceof vscode.Uri);
      await panel.compose({ attachments: await Promise.all(uris.map((uri) => pathChip(view, uri.fsPath))) });
    },
  };
}
