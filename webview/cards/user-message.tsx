import type { ItemOf } from "../../src/protocol/chat-state.ts";
import type { Params } from "../../src/protocol/messages.ts";
import { act } from "../bridge.ts";
import { compose, resend } from "../composer/sending.ts";
import { CopyButton, Icon, IconButton } from "../controls/icon.tsx";
import { InlineEditor } from "../controls/inline-editor.tsx";
import { IconMenu } from "../controls/menu.tsx";
import { linkPaths } from "../markdown/markdown.tsx";
import { current, isRunning, useKept, usePanel } from "../store.ts";
import { ChatImage } from "./image.tsx";

const SHOWN_CHARS = 700;

const RESTORES: [Params<"restore">["what"], icon: string, label: string, detail: string][] = [
  ["both", "history", "Restore chat and files", "Go back to just before this message"],
  ["files", "files", "Restore files only", "Undo the agent's changes since; keep the conversation"],
  ["chat", "comment-discussion", "Restore chat only", "Take back the conversation; keep the files"],
];

export function UserMessage({ item: { key, seq, text, attachments } }: { item: ItemOf<"user"> }) {
  const running = usePanel(isRunning);
  const [editing, setEditing] = useKept(`editing:${key}`, false);
  const [whole, setWhole] = useKept(`whole:${key}`, false);
  const long = text.length > SHOWN_CHARS;

  if (editing) {
    const save = async (edited: string) => setEditing(!(await resend(seq, edited)));
    return (
      <InlineEditor label="Edited text" initial={text} verb="Resend" onSave={save} onCancel={() => setEditing(false)} />
    );
  }
  const restores = RESTORES.map(([what, icon, label, detail]) => ({
    icon,
    label,
    detail,
    async choose() {
      const message = await act("message", { seq });
      if (message && (await act("restore", { seq, what })) && what !== "files") compose(message);
    },
  }));
  const fork = async () => {
    const message = await act("message", { seq });
    if (!message) return;
    await act("fork", { seq });
    if (!current().trouble) compose(message);
  };

  return (
    <article class="user-message" aria-label="You said">
      <div class="hover-tools">
        <CopyButton label="Copy text" text={text} />
        {!running && <IconButton icon="edit" label="Edit and resend" onClick={() => setEditing(true)} />}
        <IconButton icon="repo-forked" label="Fork from here" onClick={fork} />
        {!running && <IconMenu icon="history" label="Restore to here" options={restores} roomy />}
      </div>
      <p class="note">{linkPaths(long && !whole ? `${text.slice(0, SHOWN_CHARS)}…` : text)}</p>
      {long && (
        <button type="button" class="link" aria-expanded={whole} onClick={() => setWhole(!whole)}>
          {whole ? "Show less" : "Show all"}
        </button>
      )}
      {attachments.length > 0 && (
        <div class="chips">
          {attachments.map(({ label, image }, index) =>
            image ? (
              <ChatImage key={index} path={image.path} label={label} />
            ) : (
              <span key={index} class="chip" title={label}>
                <Icon name="attach" />
                <span class="ellipsis">{label}</span>
              </span>
            ),
          )}
        </div>
      )}
    </article>
  );
}
