import { useState } from "preact/hooks";
import type { QueuedMessage } from "../../src/protocol/events.ts";
import { act } from "../bridge.ts";
import { Icon, IconButton } from "../controls/icon.tsx";
import { InlineEditor } from "../controls/inline-editor.tsx";
import { isRunning, raise, usePanel } from "../store.ts";

const WHEN = { steer: "next round", queue: "after the run", held: "not sent" };

/** Messages that the model has not seen yet. */
export function QueueBar() {
  const queue = usePanel(({ chat }) => chat.queue);
  if (queue.length === 0) return null;
  return (
    <ul class="bar" aria-label="Waiting to be sent">
      {queue.map((message) => (
        <Queued key={message.id} {...message} />
      ))}
    </ul>
  );
}

function Queued({ id, text, delivery, attachments = [] }: QueuedMessage) {
  const willBeSent = usePanel((state) => isRunning(state) || state.chat.requests.length > 0) && delivery !== "held";
  const [editing, setEditing] = useState(false);
  const done = () => {
    setEditing(false);
    raise("focusInput");
  };
  return (
    <li class="queued">
      {editing ? (
        <InlineEditor
          label="Queued text"
          initial={text}
          verb="Save"
          onSave={(edited) => act("editQueued", { id, text: edited }).then(done)}
          onCancel={done}
        />
      ) : (
        <>
          <span class="tag">{willBeSent ? WHEN[delivery] : WHEN.held}</span>
          <span class="ellipsis grow" title={text}>
            {text}
          </span>
          {attachments.length > 0 && (
            <span class="muted nowrap" title={attachments.map(({ label }) => label).join("\n")}>
              <Icon name="attach" /> {attachments.length}
            </span>
          )}
          {!willBeSent && (
            <IconButton icon="send" label="Send this message" onClick={() => act("sendQueued", { id })} />
          )}
          <IconButton icon="edit" label="Edit" onClick={() => setEditing(true)} />
          <IconButton icon="close" label="Withdraw" onClick={() => act("withdraw", { id }).then(done)} />
        </>
      )}
    </li>
  );
}
