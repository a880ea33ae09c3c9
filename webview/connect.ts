import type { ChatState } from "../src/protocol/chat-state.ts";
import type { Chip, HostMessage } from "../src/protocol/messages.ts";
import { profileChoice } from "../src/protocol/profile.ts";
import { reduce } from "../src/protocol/reducer.ts";
import { act, call, settle, vscode } from "./bridge.ts";
import { compose } from "./composer/sending.ts";
import { openFailedConnection, openSetup } from "./setup/navigation.ts";
import { current, type PanelState, raise, subscribe, update } from "./store.ts";

type Unsent = Pick<PanelState, "text" | "chips">;

/** What VS Code keeps for this webview through a reload of the window. The first two are those of `chatId`. */
type Saved = Unsent & Pick<PanelState, "profile" | "thinking"> & { chatId?: string; others?: Record<string, Unsent> };

/** The saved state is written on every key, so images and long files are left out of it. */
const isSmall = (chip: Chip) => !chip.image && (chip.text?.length ?? 0) < 50_000;

/** A chat has no lasting id until its first message, so all new chats share one unsent message. */
const NEW_CHAT = "";
const keyOf = ({ id, title, items }: ChatState) => (title || items.length > 0 ? id : NEW_CHAT);

const profileOf = ({ run }: ChatState) => profileChoice(run?.profile);

/** What was typed in the chats that are not shown. */
let unsent = new Map<string, Unsent>();

/** Restores what was saved, and from then on keeps the store in step with the host. */
export function connect(): void {
  const {
    chatId = NEW_CHAT,
    others = {},
    text = "",
    chips = [],
    ...choices
  } = (vscode.getState() ?? {}) as Partial<Saved>;
  unsent = new Map([...Object.entries(others), [chatId, { text, chips }]]);
  update(choices);
  let last: unknown[] = [];
  subscribe(() => {
    const { chat, text, chips, profile, thinking } = current();
    const now = [chat.id, keyOf(chat), text, chips, profile, thinking];
    if (!chat.id || now.every((value, index) => value === last[index])) return;
    last = now;
    const small = (message: Unsent) => ({ text: message.text, chips: message.chips.filter(isSmall) });
    const others = Object.fromEntries([...unsent].map(([key, message]) => [key, small(message)]));
    vscode.setState({ chatId: keyOf(chat), ...small({ text, chips }), others, profile, thinking } satisfies Saved);
  });

  listen();
  window.addEventListener("focus", () => void call("focused", {}));
  void act("ready", { chat: chatId || undefined });
}

export function listen(): void {
  window.addEventListener("message", (event: MessageEvent<HostMessage>) => {
    // Frames inside the panel can post here too; the host's messages come from the webview's own origin.
    if (event.origin === window.origin) receive(event.data);
  });
}

/** Puts away what was typed in the chat that is being left, and returns what was typed in the next. */
function swapUnsent({ chat, text, chips }: PanelState, next: ChatState): Unsent {
  if (chat.id && (text || chips.length > 0)) unsent.set(keyOf(chat), { text, chips });
  const message = unsent.get(keyOf(next)) ?? { text: "", chips: [] };
  unsent.delete(keyOf(next));
  return message;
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
        ...(state.chat.id !== message.chat.id && swapUnsent(state, message.chat)),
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
    case "review":
      update({ review: message.review });
      break;
    case "saved":
      raise("saves");
      break;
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
    case "modelSetup":
      if (message.failed) openFailedConnection();
      else openSetup();
      break;
    case "chatsChanged":
      raise("chatsVersion");
      break;
  }
}
