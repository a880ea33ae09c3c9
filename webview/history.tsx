import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { ChatListing } from "../src/protocol/messages.ts";
import { TroubleBar } from "./bars/trouble-bar.tsx";
import { act, useQuery } from "./bridge.ts";
import { compose } from "./composer/sending.ts";
import { Icon, IconButton } from "./controls/icon.tsx";
import { InlineEditor } from "./controls/inline-editor.tsx";
import { isKey } from "./controls/keys.ts";
import { IconMenu } from "./controls/menu.tsx";
import type { Option } from "./controls/options.tsx";
import { ago } from "./format.ts";
import { current, usePanel } from "./store.ts";

const CHATS_AT_ONCE = 100;
/** A search reads every journal, so it waits for a pause in the typing. */
const SEARCH_DELAY_MS = 150;

const backToChat = () => compose({});

export function History() {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  const [limit, setLimit] = useState(CHATS_AT_ONCE);
  const version = usePanel((state) => state.chatsVersion);
  const { value: chats, error } = useQuery("chats", { query }, [version]);
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => input.current?.focus(), []);
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed), SEARCH_DELAY_MS);
    return () => clearTimeout(timer);
  }, [typed]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (!isKey(event, "Escape") || event.defaultPrevented) return;
    event.preventDefault();
    backToChat();
  };

  return (
    <main onKeyDown={onKeyDown}>
      <div class="header column">
        <h1 class="grow">Chats</h1>
        <IconButton icon="add" label="New chat" onClick={() => act("newChat", {}).then(backToChat)} />
        <IconButton icon="close" label="Back to the chat" onClick={backToChat} />
      </div>
      <div class="column stack search">
        <input
          ref={input}
          class="field"
          type="text"
          aria-label="Search chats"
          placeholder="Search all chats"
          value={typed}
          onInput={({ currentTarget }) => setTyped(currentTarget.value)}
        />
        <TroubleBar />
      </div>
      <div class="scrolls">
        <div class="column">
          {chats && <ChatList chats={chats.slice(0, limit)} />}
          {chats && chats.length > limit && (
            <button type="button" class="link more" onClick={() => setLimit(limit + CHATS_AT_ONCE)}>
              Show more
            </button>
          )}
          <p class="muted more" role="status">
            {error ?? (chats?.length === 0 && (query ? "No chat has these words." : "No chats in this workspace yet."))}
          </p>
        </div>
      </div>
    </main>
  );
}

export function ChatList({ chats }: { chats: ChatListing[] }) {
  return (
    <ul class="chats" aria-label="Chats">
      {chats.map((chat) => (
        <ChatRow key={chat.id} chat={chat} />
      ))}
    </ul>
  );
}

function ChatRow({ chat: { id, title, updatedAt, snippet, problem, status } }: { chat: ChatListing }) {
  const [renaming, setRenaming] = useState(false);
  const shown = usePanel(({ chat }) => chat.id === id);
  const open = async () => {
    await act("openChat", { id });
    if (current().chat.id === id) backToChat();
  };
  return (
    <li class={shown ? "shown" : undefined}>
      {renaming ? (
        <Rename id={id} title={title} done={() => setRenaming(false)} />
      ) : (
        <>
          <button type="button" class="chat" aria-current={shown} title={title} onClick={open}>
            <span class="line">
              {problem || status === "waiting" ? (
                <Icon name={problem ? "warning" : "bell-dot"} tone="warn" />
              ) : (
                <Icon name={status ? "loading" : "comment"} />
              )}
              <span class="ellipsis grow">{title || "Untitled chat"}</span>
              <span class="muted small nowrap">
                {status === "waiting" ? "needs you" : status ? "working" : ago(updatedAt)}
              </span>
            </span>
            {(problem ?? snippet) && <span class="muted small clamped indented">{problem ?? snippet}</span>}
          </button>
          <span class="on-hover">
            <IconMenu
              icon="ellipsis"
              label={`Actions for ${title}`}
              options={chatOptions(id, () => setRenaming(true))}
            />
          </span>
        </>
      )}
    </li>
  );
}

export function Rename({ id, title, done }: { id: string; title: string; done(): void }) {
  const save = (text: string) => act("renameChat", { id, title: text.trim().replace(/\s+/g, " ") }).then(done);
  return <InlineEditor label="Title" initial={title} verb="Rename" onSave={save} onCancel={done} />;
}

export function chatOptions(id: string, rename: () => void): Option[] {
  return [
    { label: "Rename", icon: "edit", choose: rename },
    { label: "Open in editor", icon: "link-external", choose: () => act("openInTab", { id }) },
    { label: "Export as Markdown", icon: "markdown", choose: () => act("exportChat", { id, format: "markdown" }) },
    { label: "Export as JSON", icon: "json", choose: () => act("exportChat", { id, format: "json" }) },
    { label: "Delete", icon: "trash", choose: () => act("deleteChat", { id }) },
  ];
}
