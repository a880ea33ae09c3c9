import type { Chip, HostMessage } from "../src/protocol/messages.ts";
import { reduce } from "../src/protocol/reducer.ts";
import { act, call, settle, vscode } from "./bridge.ts";
import { profileOf } from "./composer/profile.ts";
import { compose } from "./composer/sending.ts";
import { current, type PanelState, raise, subscribe, update } from "./store.ts";

/** What VS Code keeps for this webview through a reload of the window. */
type Saved = Pick<PanelState, "text" | "chips" | "profile" | "thinking"> & { chatId?: string };

/** The saved state is written on every key, so images and long files are left out of it. */
const isSmall = (chip: Chip) => !chip.image && (chip.text?.length ?? 0) < 50_000;

/** Restores what was saved, and from then on keeps the store in step with the host. */
export function connect(): void {
  const { chatId, ...saved } = (vscode.getState() ?? {}) as Partial<Saved>;
  update(saved);
  let last: unknown[] = [];
  subscribe(() => {
    const { chat, text, chips, profile, thinking } = current();
    const now = [chat.id, text, chips, profile, thinking];
    if (now.every((value, index) => value === last[index])) return;
    last = now;
    const state: Saved = { chatId: chat.id || chatId, text, chips: chips.filter(isSmall), profile, thinking };
    vscode.setState(state);
  });

  listen();
  window.addEventListener("focus", () => void call("focused", {}));
  void act("ready", { chat: chatId });
}

export function listen(): void {
  window.addEventListener("message", (event: MessageEvent<HostMessage>) => {
    // Frames inside the panel can post here too; the host's messages come from the webview's own origin.
    if (event.origin === window.origin) receive(event.data);
  });
}

function receive(message: HostMessage): void {
  const state = current();
  switch (message.type) {
    case "result":
      settle(message);
      break;
    case "snapshot": {
      const switched = state.chat.id !== "" && state.chat.id !== message.chat.id;
      update({
        chat: message.chat,
        more: message.more,
        ...(switched && { trouble: undefined, playing: undefined, profile: profileOf(message.chat) }),
      });
      raise("showLatest");
      break;
    }
    case "updates": {
      const chat = reduce(state.chat, message.updates);
      const resumed = message.updates.some((one) => one.type === "run.started" && one.resumed);
      const handedOver = resumed && chat.run?.profile.name !== state.chat.run?.profile.name;
      update({ chat, ...(handedOver && { profile: profileOf(chat) }) });
      break;
    }
    case "setup":
      update({ setup: message.setup });
      break;
    case "context":
      update({ context: message.labels, dismissed: state.dismissed.filter((one) => message.labels.includes(one)) });
      break;
    case "compose":
      compose(message);
      break;
    case "history":
      update({ page: "history" });
      break;
    case "chatsChanged":
      raise("chatsVersion");
      break;
  }
}
