import type { Chip, Composition, Params } from "../../src/protocol/messages.ts";
import { takesWords } from "../../src/protocol/requests.ts";
import { act, call, showTrouble } from "../bridge.ts";
import { splitPath } from "../format.ts";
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

/** Its word in the text loses the `@`, or that would attach it again. */
export function removeChip(chip: Chip): void {
  const { text, chips } = current();
  const path = chip.label.replace(/\/$/, "");
  const words = chip.mention ? [chip.label, path, splitPath(path).name] : [];
  const rest = text.replace(/(?<![^\s(])@(\S+?)(?=[.,;:!?)]*(?:\s|$))/g, (whole, word) =>
    words.includes(word) ? word : whole,
  );
  update({ text: rest, chips: chips.filter((other) => other !== chip) });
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

/** Chips that are on their way from the host. A message waits for them. */
const arriving = new Set<Promise<unknown>>();

export function attach(chip: Promise<Chip>): void {
  const added = chip.then((ready) => addChips([ready]), showTrouble).finally(() => arriving.delete(added));
  arriving.add(added);
}

export async function sendTyped(delivery: "steer" | "queue"): Promise<void> {
  if (arriving.size > 0) await Promise.all(arriving);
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
