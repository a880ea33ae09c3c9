import { messageOf } from "../../../src/protocol/errors.ts";
import { PAGE_ORIGIN, type PackedPage } from "../../../src/protocol/preview.ts";
import { loadFromDraft } from "./page-loading.ts";
import type { FromPage, ToPage } from "./page-messages.ts";
import { standIn } from "./page-stand-ins.ts";
import { watchPage } from "./page-watch.ts";
import { type Frame, holderOf, openSandbox, scriptOf } from "./sandbox.ts";
import { openFrame } from "./stage.ts";

interface PageOptions {
  probe?: string;
  /** The user plays with it, so it runs in the player and may take the focus. */
  live?: boolean;
  readFile(path: string): Promise<string>;
  receive(message: FromPage): void;
}

/** Runs a packed page in a sandboxed frame, and gives it the files that it asks for. */
export function openPage({ path, html }: PackedPage, { probe, live, readFile, receive }: PageOptions): Frame<ToPage> {
  const before = [
    scriptOf(standIn, PAGE_ORIGIN, live === true),
    scriptOf(loadFromDraft, PAGE_ORIGIN),
    scriptOf(watchPage, path, probe ?? ""),
  ];
  const open: typeof openFrame = live ? (...args) => openSandbox(holderOf("player"), ...args) : openFrame;
  const frame = open<FromPage | null, ToPage>(before.join("") + html, async (message) => {
    if (message?.kind !== "read") return message && receive(message);
    const file = await readFile(String(message.path)).then(
      (url) => ({ url }),
      (error) => ({ error: messageOf(error) }),
    );
    frame.post({ drydock: "file", request: message.request, ...file });
  });
  return frame;
}
