import type { ComponentChildren } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { act } from "../bridge.ts";
import { Icon, IconButton } from "../controls/icon.tsx";
import { raise, update, usePanel } from "../store.ts";
import { Playback, type PlaybackState } from "./playback.ts";
import { Sash } from "./sash.tsx";

interface PlayerProps {
  /** A new object starts the page again. */
  start: { path: string };
  children?(path: string): ComponentChildren;
}

/** The controls of a page that the user plays with. The page itself is in the frame above the body. */
export function Player({ start, children }: PlayerProps) {
  const [{ path, problem }, setState] = useState<PlaybackState>(start);
  const [restarts, setRestarts] = useState(0);
  useLayoutEffect(() => {
    const playback = new Playback(start.path, setState);
    return () => playback.stop();
  }, [start, restarts]);

  return (
    <section class="player" aria-label="Player controls">
      <div class="player-bar">
        <span class="ellipsis grow" title={path}>
          {path.slice(path.lastIndexOf("/") + 1)}
        </span>
        <IconButton
          icon="refresh"
          label="Restart page"
          hint="Restart, with the files as they are now"
          onClick={() => setRestarts(restarts + 1)}
        />
        {children?.(path)}
      </div>
      {problem && (
        <p class="line small player-problem" role="alert" title={problem}>
          <Icon name="error" tone="bad" />
          <span class="clamped">{problem}</span>
        </p>
      )}
    </section>
  );
}

/** The player above the chat, where a page keeps its state however far the conversation scrolls. */
export function PanelPlayer() {
  const playing = usePanel((state) => state.playing);
  if (!playing) return null;
  const close = () => {
    update({ playing: undefined });
    raise("focusInput");
  };
  const moveToTab = (path: string) => {
    update({ playing: undefined });
    return act("openPage", { path });
  };
  return (
    <Player start={playing}>
      {(path) => (
        <>
          <IconButton icon="link-external" label="Open page in editor" onClick={() => moveToTab(path)} />
          <IconButton icon="close" label="Close page" onClick={close} />
          <Sash />
        </>
      )}
    </Player>
  );
}
