import type { Item, ItemOf } from "../../src/protocol/chat-state.ts";
import type { ImageRef } from "../../src/protocol/events.ts";
import { FileLink } from "../markdown/markdown.tsx";
import { usePanel } from "../store.ts";
import { ChatImage } from "./image.tsx";
import { OpenPage } from "./rendered.tsx";

const isPage = (path: string) => /^@artifacts\/.*\.html?$/i.test(path);

/** What an agent left in `@artifacts/`: its drawings to look at, and its files, of which pages can be played. */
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
          {isPage(path) && <OpenPage path={path} />}
          <FileLink place={{ path }}>{path}</FileLink>
        </div>
      ))}
    </>
  );
}

/** The pages that a run wrote and never previewed, which therefore have no card to be played from. */
export function UnshownPages({ end }: { end: ItemOf<"end"> }) {
  const paths = usePanel(({ chat }) => unshownPages(chat.items, end).join("\n"));
  return paths ? <Made paths={paths.split("\n")} /> : null;
}

function unshownPages(items: Item[], end: Item): string[] {
  const last = items.findLastIndex(({ key }) => key === end.key);
  const first = items.findLastIndex(({ kind }, index) => kind === "end" && index < last);
  const details = items.slice(first + 1, last).flatMap((item) => (item.kind === "call" && item.result?.detail) || []);
  const shown = details.flatMap((detail) => (detail.kind === "page" ? detail.path : []));
  const written = details.flatMap((detail) => (detail.kind === "diff" ? detail.path : []));
  return [...new Set(written)].filter((path) => isPage(path) && !shown.includes(path));
}
