import type { CallResult } from "../../src/protocol/events.ts";
import { act } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";
import { ChatImage } from "./image.tsx";

/** What a preview tool made, shown without opening its card. */
export function Rendered({ result: { detail, images = [] } }: { result: CallResult }) {
  return (
    <div class="indented stack rendered">
      {images.map(({ path }) => (
        <ChatImage key={path} path={path} label={detail?.kind === "page" ? "Screenshot" : "Rendered image"} />
      ))}
      {detail?.kind === "page" && (
        <div class="buttons">
          <Button title={`Open ${detail.path} as it is now`} onClick={() => act("openPage", { path: detail.path })}>
            Open page
          </Button>
        </div>
      )}
    </div>
  );
}

export const isRendered = (result: CallResult | undefined) =>
  result?.detail?.kind === "page" || result?.detail?.kind === "picture";
