import type { CallResult } from "../../src/protocol/events.ts";
import { Button } from "../controls/toolkit.tsx";
import { update } from "../store.ts";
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
          <Play path={detail.path} />
        </div>
      )}
    </div>
  );
}

/** Runs an HTML page of the draft or of `@artifacts/` in the panel's player. */
export function Play({ path }: { path: string }) {
  return (
    <Button title={`Run ${path} as it is now`} onClick={() => update({ playing: { path } })}>
      Play
    </Button>
  );
}

export const isRendered = (result: CallResult | undefined) =>
  result?.detail?.kind === "page" || result?.detail?.kind === "picture";
