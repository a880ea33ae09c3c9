import type { Chip, Composition, Params } from "../../src/protocol/messages.ts";
import { takesWords } from "../../src/protocol/requests.ts";
import { act, call, showTrouble } from "../bridge.ts";
import { current, type PanelState, raise, update } from "../store.ts";

const choices = () => ({ profile: current().profile, thinking: current().thinking });

export const isAsked = ({ chat }: PanelState): boolean => chat.requests.some(({ request }) => takesWords(request));

/** The active file or selection. It stays out of an answer, which attachments would turn into a new message. */
export function impliedContext(state: PanelState): string[] {
  const taken = [...state.dismissed, ...state.chips.map(({ label }) => label)];
  return isAsked(state) ? [] : state.context.filter((label) => !taken.includes(label));
}

export function addChips(added: Chip[]): void {
  const isRepeated = (chip: Chip) => added.some(({ label, image }) => label === chip.label && image === chip.image);
  update({ chips: [...current().chips.filter((chip) => !isRepeated(chip)), ...added] });
}

/** Puts text in the input without losing what is there. */
function offer(text: string, chips: Chip[]): void {
  const typed = current().text;
  update({ text: typed.trim() && text && typed !== text ? `${typed}\n\n${text}` : text || typed });
  addChips(chips);
}

/** A message that the host refuses goes back into the input. */
async function send(message: Params<"send">): Promise<void> {
  update({ trouble: undefined, awaitsModel: false });
  raise("showLatest");
  try {
    await call("send", message);
  } catch (error) {
    offer(message.text, message.chips);
    showTrouble(error);
    update({ awaitsModel: current().trouble?.code?.startsWith("model.") });
  }
}

export function sendTyped(delivery: "steer" | "queue"): void {
  const { text, chips } = current();
  if (!text.trim() && chips.length === 0) return;
  update({ text: "", chips: [] });
  void send({ text, chips, context: impliedContext(current()), delivery, ...choices() });
}

/** Fills the input, or sends a message of its own and leaves the input alone. */
export function compose({ text = "", attachments: chips = [], send: now, profile }: Composition): void {
  update({ page: "chat" });
  raise("focusInput");
  if (now) {
    void send({ text, chips, context: [], delivery: "queue", ...choices(), ...(profile && { profile }) });
  } else {
    if (profile) update({ profile });
    offer(text, chips);
  }
}

/** Takes the chat back to a message and sends this in its place. Resolves to false if the user backed out. */
export async function resend(seq: number, text: string): Promise<boolean> {
  const sent = await act("resend", { seq, text, ...choices() });
  if (sent === undefined) offer(text, []);
  if (sent !== false) raise("focusInput");
  return sent !== false;
}
