import * as vscode from "vscode";
import type { Chat } from "../../chat/chat.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { restore } from "./change-handlers.ts";
import { readChatImage } from "./chat-files.ts";
import { confirm } from "./confirm.ts";
import type { Handlers } from "./handler.ts";

/** What an opened card shows of a result. An editor takes the whole. */
const CARD_OUTPUT_CHARS = 40_000;

export const runHandlers = {
  async send({ text, chips, context, ...options }, caller) {
    const { chat, actions, host } = caller;
    const attachments = [
      ...actions.activeContext().filter(({ label }) => context.includes(label)),
      ...chips.map(({ image, ...chip }) => (image ? { ...chip, image: Buffer.from(image, "base64") } : chip)),
    ];
    await chat().send({ text, attachments, ...options });
    await host.remember(text);
  },

  async resend({ seq, ...message }, caller) {
    const chat = caller.chat();
    const item = chat.state.items.find((other) => other.seq === seq);
    if (item?.kind !== "user") throw new DrydockError("panel.stale", "That message is no longer in the chat.");
    const attachments = await Promise.all(
      item.attachments.map(async ({ image, ...rest }) =>
        image ? { ...rest, image: (await readChatImage(chat.dir, image.path)).bytes } : rest,
      ),
    );
    const what = await chooseWhatToRestore(chat, seq);
    if (!what || !(await restore(caller, seq, what))) return false;
    await chat.send({ ...message, attachments });
    return true;
  },

  async answer({ id, answer }, caller) {
    const chat = caller.chat();
    const isReview = chat.state.requests.some((open) => open.id === id && open.request.kind === "review");
    if (isReview && answer.kind === "accept") await caller.actions.saveProposals(chat);
    await chat.answer(id, answer);
  },

  resume: (_, { chat }) => chat().resume(),
  stop: (_, { chat }) => chat().stop(),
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
