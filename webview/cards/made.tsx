import type { ItemOf } from "../../src/protocol/chat-state.ts";
import type { ImageRef } from "../../src/protocol/events.ts";
import { isPage } from "../../src/protocol/preview.ts";
import { FileLink } from "../markdown/markdown.tsx";
import { usePanel } from "../store.ts";
import { ChatImage } from "./image.tsx";
import { unshownPages } from "./made-pages.ts";
import { Play } from "./rendered.tsx";

/** What an agent made for the user: its drawings to look at, and its files, of which pages can be played. */
export function Made({ paths, pictures = [] }: { paths: string[]; pictures?: ImageRef[] }) {
  return (
    <>
      {pictures.map(({ path }, index) => (
        <div key={index} class="rendered">
          <ChatImage path={path} label="Rendered image" />
        </div>
      ))}
      {paths.map((path) => (
        <div key={path} class="buttons made">
          {isPage(path) && <Play path={path} />}
          <FileLink place={{ path }}>{path}</FileLink>
        </div>
      ))}
    </>
  );
}

export function UnshownPages({ end }: { end: ItemOf<"end"> }) {
  const paths = usePanel(({ chat }) => unshownPages(chat.items, end).join("\n"));
  return paths ? <Made paths={paths.split("\n")} /> : null;
}
