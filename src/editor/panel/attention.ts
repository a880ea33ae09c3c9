import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import { chatStatus } from "../../protocol/chat-state.ts";

const REVEAL = "drydock.revealChat";

export function statusOf({ state }: Chat): "running" | "waiting" | undefined {
  const status = chatStatus(state);
  return status === "idle" ? undefined : status;
}

/** The badge and the status bar item, which speak for chats that are out of sight. */
export class Attention {
  private readonly item = vscode.window.createStatusBarItem("drydock.status", vscode.StatusBarAlignment.Right, 100);
  private readonly command: vscode.Disposable;
  private first?: Chat;

  constructor(reveal: (chat: Chat) => Promise<void>) {
    this.command = vscode.commands.registerCommand(REVEAL, () => this.first && reveal(this.first));
    this.item.name = "Drydock";
    this.item.command = REVEAL;
  }

  /** `hidden` are the chats that work, wait, or have failed unseen. */
  show(hidden: Chat[], view: vscode.WebviewView | undefined): void {
    const needy = hidden.filter((chat) => statusOf(chat) !== "running");
    const summary = needy.length === 1 ? "A chat needs you" : `${needy.length} chats need you`;
    // Setting the badge to undefined leaves the old one on the icon; a count of zero hides it.
    if (view) view.badge = { value: needy.length, tooltip: needy.length > 0 ? summary : "" };
    this.first = needy[0] ?? hidden[0];
    if (!this.first) {
      this.item.hide();
      return;
    }
    this.item.text = needy.length > 0 ? "$(bell-dot) Drydock needs you" : "$(loading~spin) Drydock";
    this.item.tooltip = `${needy.length > 0 ? summary : "Working"}: ${this.first.state.title}`;
    this.item.backgroundColor = needy.length > 0 ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
    this.command.dispose();
  }
}
