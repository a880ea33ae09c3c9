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
          <OpenPage path={detail.path} />
        </div>
      )}
    </div>
  );
}

/** Runs an HTML page of the draft or of `@artifacts/` in an editor tab. */
export function OpenPage({ path }: { path: string }) {
  return (
    <Button title={`Open ${path} as it is now`} onClick={() => act("openPage", { path })}>
      Open page
    </Button>
  );
}

export const isRendered = (result: CallResult | undefined) =>
  result?.detail?.kind === "page" || result?.detail?.kind === "picture";
