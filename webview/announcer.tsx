import type { ChatState } from "../src/protocol/chat-state.ts";
import { usePanel } from "./store.ts";

const SPOKEN_CHARS = 600;

/** Tells a screen reader when the run needs the user or ends. Streaming text would drown that out. */
export function Announcer() {
  const text = usePanel(({ chat }) => announcement(chat));
  return (
    // As a label, the words are spoken without being a second copy for find and select.
    <div class="visually-hidden" role="status" aria-atomic="true">
      {text && <span key={text} role="img" aria-label={text} />}
    </div>
  );
}

function announcement({ requests, run, items }: ChatState): string {
  const request = requests.at(-1)?.request;
  if (request?.kind === "question" || request?.kind === "quiz") return `Drydock asks: ${request.question}`;
  if (request?.kind === "approval") return `Drydock needs approval: ${request.title}`;
  if (request) return "Drydock has changes for you to review.";
  if (run?.status === "running") return "Drydock is working.";
  const [before, end] = [items.at(-2), items.at(-1)];
  if (end?.kind !== "end") return "";
  if (end.status === "cancelled") return "Drydock was stopped.";
  if (end.status === "failed") return `Drydock failed. ${end.failure?.message ?? ""}`;
  return `Drydock finished. ${(end.summary || (before?.kind === "reply" ? before.text : "")).slice(0, SPOKEN_CHARS)}`;
}
