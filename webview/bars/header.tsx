import { useState } from "preact/hooks";
import { act } from "../bridge.ts";
import { IconButton } from "../controls/icon.tsx";
import { IconMenu } from "../controls/menu.tsx";
import { chatOptions, Rename } from "../history.tsx";
import { update, usePanel } from "../store.ts";

export function Header() {
  const id = usePanel(({ chat }) => chat.id);
  const title = usePanel(({ chat }) => chat.title);
  const [renaming, setRenaming] = useState(false);
  const fork = { label: "Fork", icon: "repo-forked", choose: () => act("fork", {}) };
  return (
    <div class="header column">
      {renaming ? (
        <Rename id={id} title={title} done={() => setRenaming(false)} />
      ) : (
        <>
          <IconButton icon="arrow-left" label="All chats" onClick={() => update({ page: "history" })} />
          <h1 class="ellipsis grow" title={title}>
            {title || "New chat"}
          </h1>
          <IconMenu
            icon="ellipsis"
            label="Chat actions"
            options={[fork, ...chatOptions(id, () => setRenaming(true))]}
          />
        </>
      )}
    </div>
  );
}
