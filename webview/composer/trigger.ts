import type { Mention } from "../../src/protocol/messages.ts";

export interface Trigger {
  sign: "@" | "/";
  query: string;
  /** Where the sign is. */
  start: number;
}

/** What is being completed at the caret: a command at the very start, or a mention at the start of any word. */
export function triggerAt(text: string, caret: number): Trigger | undefined {
  const before = text.slice(0, caret);
  if (/^\/[^\s/]*$/.test(before)) return { sign: "/", query: before.slice(1), start: 0 };
  const start = before.lastIndexOf("@");
  const query = before.slice(start + 1);
  if (start < 0 || /\s/.test(query) || /[^\s(]/.test(before[start - 1] ?? "")) return undefined;
  return { sign: "@", query, start };
}

/** The index of the offer that the letters plainly name or begin, or -1. Letters that are scattered over a path do not. */
export function meantMention(mentions: Mention[], query: string): number {
  const typed = query.toLowerCase();
  const pathOf = ({ kind, detail = "" }: Mention) => (kind === "file" || kind === "folder" ? detail.toLowerCase() : "");
  const exact = mentions.findIndex((one) => typed !== "" && pathOf(one) === typed.replace(/\/$/, ""));
  const begins = (one: Mention) =>
    ` ${one.label.toLowerCase()}`.includes(` ${typed}`) ||
    (typed.includes("/") && `/${pathOf(one)}`.includes(`/${typed}`));
  return exact >= 0 ? exact : mentions.findIndex(begins);
}
