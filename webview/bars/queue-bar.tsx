import { useState } from "preact/hooks";
import type { QueuedMessage } from "../../src/protocol/events.ts";
import { act } from "../bridge.ts";
import { IconButton } from "../controls/icon.tsx";
import { InlineEditor } from "../controls/inline-editor.tsx";
import { raise, usePanel } from "../store.ts";

/** Messages sent during a run that the model has not seen yet. */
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

function Queued({ id, text, delivery }: QueuedMessage) {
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
          <span class="tag">{delivery === "steer" ? "next round" : "after the run"}</span>
          <span class="ellipsis grow" title={text}>
            {text}
          </span>
          <IconButton icon="edit" label="Edit" onClick={() => setEditing(true)} />
          <IconButton icon="close" label="Withdraw" onClick={() => act("withdraw", { id }).then(done)} />
        </>
      )}
    </li>
  );
}
