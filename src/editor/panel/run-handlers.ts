import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import { Mutex } from "../../platform/concurrency.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Chip } from "../../protocol/messages.ts";
import { takesWords } from "../../protocol/requests.ts";
import { installInTerminal } from "../draft-terminal.ts";
import { restore } from "./change-handlers.ts";
import { readChatImage } from "./chat-files.ts";
import { confirm } from "./confirm.ts";
import type { Handlers } from "./handler.ts";

/** What an opened card shows of a result. An editor takes the whole. */
const CARD_OUTPUT_CHARS = 40_000;

/** A message whose files take longer to read must not be overtaken by the next. */
const reading = new Mutex();

export const runHandlers = {
  async send({ text, chips, context, ...options }, caller) {
    const { chat, actions, host } = caller;
    const active = actions.activeContext().filter(({ label }) => context.includes(label));
    // An attachment would turn the answer to a question into a new message.
    const isAnswer = chat().state.requests.some(({ request }) => takesWords(request));
    const attached = await reading.run(() => actions.readMentions(chat(), isAnswer ? "" : text, chips));
    const implied = active.filter(({ label }) => !attached.some((chip) => chip.label === label));
    await chat().send({ text, attachments: [...implied, ...attached.map(attachmentOf)], ...options });
    await host.remember(text);
  },

  async resend({ seq, ...message }, caller) {
    const chat = caller.chat();
    const attachments = (await messageAt(chat, seq)).attachments.map(attachmentOf);
    const what = await chooseWhatToRestore(chat, seq);
    if (!what || !(await restore(caller, seq, what))) return false;
    await chat.send({ ...message, attachments });
    return true;
  },

  answer: ({ id, answer }, { chat }) => chat().answer(id, answer),
  message: ({ seq }, { chat }) => messageAt(chat(), seq),
  resume: (_, { chat }) => chat().resume(),
  stop: (_, { chat }) => chat().stop(),
  stopCommand: async ({ call }, { chat, engine }) => (await engine()).shell.stop(chat().id, call),
  installOffer: async (_, { chat, engine }) => (await engine()).shell.installAfterCommit(chat().id),
  install: async (_, { chat, engine }) => installInTerminal(await engine(), chat()),
  withdraw: ({ id }, { chat }) => chat().withdraw(id),
  editQueued: ({ id, text }, { chat }) => chat().editQueued(id, text),
  sendQueued: ({ id }, { chat }) => chat().sendQueued(id),
  restoreDraft: (_, { chat }) => chat().restoreDraft(),
  overrideGates: (_, { chat }) => chat().overrideGates(),

  output({ call }, { chat }) {
    const text = outputOf(chat(), call);
    return { text: text.slice(0, CARD_OUTPUT_CHARS), more: text.length > CARD_OUTPUT_CHARS };
  },

  async openOutput({ call }, { chat }) {
    await vscode.window.showTextDocument(await vscode.workspace.openTextDocument({ content: outputOf(chat(), call) }));
  },

  async image({ path }, { chat }) {
    const { bytes, mimeType } = await readChatImage(chat().dir, path);
    return `data:${mimeType};base64,${bytes.toString("base64")}`;
  },
} satisfies Partial<Handlers>;

function attachmentOf({ label, text, image }: Chip) {
  return { label, text, ...(image && { image: Buffer.from(image, "base64") }) };
}

async function messageAt(chat: Chat, seq: number): Promise<{ text: string; attachments: Chip[] }> {
  const item = chat.state.items.find((other) => other.seq === seq);
  if (item?.kind !== "user") throw new DrydockError("panel.stale", "That message is no longer in the chat.");
  const chips = item.attachments.map(async ({ label, text, image }) => ({
    label,
    text,
    image: image && (await readChatImage(chat.dir, image.path)).bytes.toString("base64"),
  }));
  return { text: item.text, attachments: await Promise.all(chips) };
}

function outputOf(chat: Chat, call: string): string {
  const item = chat.state.items.findLast(({ key }) => key === `call:${call}`);
  return (item?.kind === "call" && item.result?.text) || "";
}

/** Asks only if files have changed since the message. */
async function chooseWhatToRestore(chat: Chat, seq: number): Promise<"chat" | "both" | undefined> {
  const { items, draft } = chat.state;
  const committed = items.some((item) => item.seq > seq && item.kind === "commit" && item.commit.state !== "undone");
  if (!committed && draft.length === 0) return "chat";
  const choice = await confirm(
    "Also undo the changes to files made since this message?",
    "The conversation after it is taken back either way. Your own edits stay.",
    "Undo Changes",
    "Keep Changes",
  );
  return choice && (choice === "Undo Changes" ? "both" : "chat");
}
