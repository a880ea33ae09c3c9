import { randomBytes } from "node:crypto";
import fs from "node:fs/promises";
import path from "node:path";
import { logged } from "../platform/log.ts";
import { DrydockError, messageOf } from "../protocol/errors.ts";
import type { ChatEvent, ReplyPart } from "../protocol/events.ts";
import { titleOf } from "../protocol/reducer.ts";
import { replyTexts } from "../protocol/reply-text.ts";
import { BlobStore } from "./blobs.ts";
import { collectChatBlobs } from "./chat-blobs.ts";
import { ifExists } from "./files.ts";
import { decodeLine } from "./journal.ts";
import { tryLock } from "./lock.ts";

const CHAT_ID = /^[\w-]{1,64}$/;
const SNIPPET_MARGIN = 40;
/** A line's own type comes first, so this finds lines without parsing them. */
const typed = (...types: string[]) => new RegExp(`^[^{]*\\{[^{]*?"type":"(${types.join("|")})"`);
const TITLING = typed("chat.created", "chat.renamed", "user.message");
const COMMITS = typed("commit.changed");
const SEARCHED = typed(
  "chat.created",
  "chat.renamed",
  "user.message",
  "reply",
  "run.ended",
  "commit.changed",
  "draft.changed",
);

export interface ChatSummary {
  id: string;
  title: string;
  updatedAt: number;
  /** The text around the first match of a search. */
  snippet?: string;
  /** Why the chat cannot be opened. */
  problem?: string;
}

/** Where a chat keeps its things. */
export interface ChatFolder {
  id: string;
  dir: string;
  journal: string;
  blobs: BlobStore;
}

/** The chats of one workspace, a folder each. */
export class ChatFolders {
  private readonly dir: string;

  constructor(storageDir: string) {
    this.dir = path.join(storageDir, "chats");
  }

  /** Nothing is stored until something is written there. */
  create(): ChatFolder {
    return this.folder(randomBytes(6).toString("hex"));
  }

  async find(id: string): Promise<ChatFolder> {
    if (CHAT_ID.test(id) && (await this.updatedAt(id)) !== undefined) return this.folder(id);
    throw unknownChat(id);
  }

  /** Newest first. */
  async recent(): Promise<{ id: string; updatedAt: number }[]> {
    const ids = ((await ifExists(fs.readdir(this.dir))) ?? []).filter((id) => CHAT_ID.test(id));
    const times = await Promise.all(ids.map((id) => this.updatedAt(id)));
    return ids
      .flatMap((id, index) => (times[index] === undefined ? [] : [{ id, updatedAt: times[index] }]))
      .sort((a, b) => b.updatedAt - a.updatedAt);
  }

  /** With a query, the chats whose title, messages, file names and commit messages hold all of its words, in any case. */
  async list(query = ""): Promise<ChatSummary[]> {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const summaries: ChatSummary[] = [];
    for (const chat of await this.recent()) {
      try {
        const events = await this.read(chat.id, words.length > 0 ? SEARCHED : TITLING);
        const title = latestTitle(events);
        if (words.length === 0) summaries.push({ ...chat, title });
        else {
          const snippet = findWords([title, ...events.flatMap(textsOf)].join(" "), words);
          if (snippet !== undefined) summaries.push({ ...chat, title, snippet });
        }
      } catch (error) {
        if (words.length === 0) summaries.push({ ...chat, title: "Unreadable chat", problem: messageOf(error) });
      }
    }
    return summaries;
  }

  /** Those of the commits that no chat made or shows, as a fork shows its origin's. An unreadable chat may show any. */
  async notShown<Commit extends { id: string; chat: string }>(commits: Commit[]): Promise<Commit[]> {
    if (commits.length === 0) return [];
    const chats = new Set((await this.recent()).map(({ id }) => id));
    let unshown = commits.filter(({ chat }) => !chats.has(chat));
    for (const chat of chats) {
      if (unshown.length === 0) break;
      const events = await this.read(chat, COMMITS).catch(logged(`Reading the chat ${chat}`));
      const shown = new Set(events?.map((event) => event.type === "commit.changed" && event.commit.id));
      unshown = events ? unshown.filter(({ id }) => !shown.has(id)) : [];
    }
    return unshown;
  }

  /** Throws `chat.locked` while another process is using the chat. */
  async delete(id: string): Promise<void> {
    const { dir, journal } = await this.find(id);
    const lock = await tryLock(`${journal}.lock`);
    if (!lock) throw chatLocked();
    try {
      // The journal goes first, so that a crash cannot leave a chat that opens with half of its files.
      await fs.rm(journal);
      await fs.rm(dir, { recursive: true, force: true, maxRetries: 3 });
    } finally {
      await lock.release();
    }
  }

  /** Frees the blobs that no chat needs. A chat that is running is left to do so itself, when its task ends. */
  async collectGarbage(): Promise<void> {
    for (const { id } of await this.recent()) {
      const folder = this.folder(id);
      const lock = await tryLock(`${folder.journal}.lock`);
      if (!lock) continue;
      await collectChatBlobs(folder)
        .catch(logged(`Freeing space in the chat ${id}`))
        .finally(() => lock.release());
    }
  }

  private folder(id: string): ChatFolder {
    const dir = path.join(this.dir, id);
    const blobs = new BlobStore(path.join(dir, "blobs"));
    return { id, dir, journal: path.join(dir, "journal.jsonl"), blobs };
  }

  private async updatedAt(id: string): Promise<number | undefined> {
    const stats = await ifExists(fs.stat(this.folder(id).journal));
    return stats?.size ? stats.mtimeMs : undefined;
  }

  private async read(id: string, wanted: RegExp): Promise<ChatEvent[]> {
    const { journal, blobs } = this.folder(id);
    const lines = (await fs.readFile(journal, "utf8")).split("\n").slice(0, -1);
    const events: ChatEvent[] = [];
    for (const line of lines.filter((line, index) => index === 0 || wanted.test(line))) {
      const event = await decodeLine(line, blobs);
      if (event) events.push(event);
    }
    return events;
  }
}

export function unknownChat(id: string): DrydockError {
  return new DrydockError("chat.unknown", `This workspace has no chat "${id}". \`drydock chats\` lists them.`);
}

export function chatLocked(): DrydockError {
  return new DrydockError(
    "chat.locked",
    "This chat is running in another window or command. Wait for it or stop it there, or start a new chat.",
  );
}

function latestTitle(events: ChatEvent[]): string {
  const renamed = events.findLast((event) => event.type === "chat.renamed");
  const first = events.find((event) => event.type === "user.message");
  return renamed?.title ?? (first ? titleOf(first.typed ?? first.text) : "");
}

function textsOf(event: ChatEvent): string[] {
  if (event.type === "user.message")
    return [event.typed ?? event.text, ...(event.attachments ?? []).map(({ label }) => label)];
  if (event.type === "reply") return [...replyTexts(event.parts), ...event.parts.flatMap(subjectsOf)];
  if (event.type === "commit.changed") return [event.commit.message, ...event.commit.files.map(({ path }) => path)];
  if (event.type === "draft.changed") return (event.patch.set ?? []).map(({ change }) => change.path);
  return event.type === "run.ended" && event.summary ? [event.summary] : [];
}

/** The file that a call names, and the message of a commit that was only proposed. */
function subjectsOf(part: ReplyPart): string[] {
  return part.type === "call" ? [part.args.path, part.args.message].filter((value) => typeof value === "string") : [];
}

function findWords(text: string, words: string[]): string | undefined {
  const folded = text.toLowerCase();
  if (!words.every((word) => folded.includes(word))) return undefined;
  const at = folded.indexOf(words[0] ?? "");
  return text.slice(Math.max(0, at - SNIPPET_MARGIN), at + 2 * SNIPPET_MARGIN).replace(/\s+/g, " ");
}
