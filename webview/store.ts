import { useLayoutEffect, useReducer, useRef } from "preact/hooks";
import { type ChatState, emptyChat, isWorking } from "../src/protocol/chat-state.ts";
import type { Chip, Setup, Trouble } from "../src/protocol/messages.ts";
import { profileChoice } from "../src/protocol/profile.ts";
import { EMPTY_REVIEW, type ReviewState } from "../src/protocol/review.ts";
import type { Thinking } from "../src/protocol/settings.ts";
import type { ToolLabels } from "../src/protocol/tool-label.ts";

export interface PanelState {
  /** Its id is empty until the host has sent one. */
  chat: ChatState;
  /** The host has older items. */
  more: boolean;
  review: ReviewState;
  setup?: Setup;
  page: "chat" | "history" | "models";
  /** The provider or server whose form the `models` page shows. */
  connection?: string;
  /** The page in the player. A new object starts it again. */
  playing?: { path: string };
  /** The message being written. */
  text: string;
  chips: Chip[];
  /** That message was sent, and came back for want of a working model. */
  awaitsModel?: boolean;
  /** The active file and selection, and those of them that the user has removed. */
  context: string[];
  dismissed: string[];
  /** The user's choices for the next run. */
  profile?: string;
  thinking?: Thinking;
  /** Why the last thing that the user tried did not work. */
  trouble?: Trouble;
  /** Counters, raised to move the focus to the input, scroll to the newest row, list the chats again, and note a save. */
  focusInput: number;
  showLatest: number;
  chatsVersion: number;
  saves: number;
}

let state: PanelState = {
  chat: emptyChat(""),
  more: false,
  review: EMPTY_REVIEW,
  page: "chat",
  text: "",
  chips: [],
  context: [],
  dismissed: [],
  focusInput: 0,
  showLatest: 0,
  chatsVersion: 0,
  saves: 0,
};
const listeners = new Set<() => void>();

export const current = (): PanelState => state;

export function update(change: Partial<PanelState>): void {
  state = { ...state, ...change };
  for (const listener of listeners) listener();
}

export function raise(counter: "focusInput" | "showLatest" | "chatsVersion" | "saves"): void {
  update({ [counter]: state[counter] + 1 });
}

export function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

export function useRedraw(): () => void {
  return useReducer<number, void>((count) => count + 1, 0)[1];
}

/** Renders again when the selected value changes identity, so `select` must not build a new object. */
export function usePanel<T>(select: (state: PanelState) => T): T {
  const redraw = useRedraw();
  const latest = useRef({ select, value: select(state) });
  latest.current = { select, value: select(state) };
  useLayoutEffect(() => {
    const check = () => latest.current.select(state) !== latest.current.value && redraw();
    check();
    return subscribe(check);
  }, []);
  return latest.current.value;
}

export const isRunning = ({ chat }: PanelState): boolean => isWorking(chat);

/** Without a choice the engine takes the default that suits the model, most likely the one that it took last time. */
export function shownProfile({ profile, chat }: PanelState): string {
  const last = chat.run?.profile;
  return profile ?? (last && !profileChoice(last) ? last.name : "code");
}

const NO_LABELS: ToolLabels = {};
export const useLabels = (): ToolLabels => usePanel(({ setup }) => setup?.labels ?? NO_LABELS);

const kept = new Map<string, unknown>();

/** State of a row that outlives its being scrolled out of the virtual list: what is open, typed or ticked. */
export function useKept<T>(name: string, initial: T): [T, (value: T) => void] {
  const redraw = useRedraw();
  const key = `${state.chat.id}/${name}`;
  const set = (value: T) => {
    kept.set(key, value);
    redraw();
  };
  return [kept.has(key) ? (kept.get(key) as T) : initial, set];
}
