import { act, useQuery } from "../bridge.ts";
import { Button } from "../controls/toolkit.tsx";
import { usePanel } from "../store.ts";
import { ChatImage } from "./image.tsx";

/** On a review: the page that the agent last saw, and a way to try the draft's dev server. */
export function RunningDraft() {
  const look = usePanel(({ chat }) => chat.lastLook);
  const isServed = usePanel(({ chat }) => chat.background.some(({ onDraft, ports }) => onDraft && ports.length > 0));
  const command = useQuery("devCommand", {}).value;
  return (
    <>
      {look && (
        <div class="stack rendered">
          <ChatImage path={look.path} label={`Screenshot of ${look.url}`} />
          <p class="muted small">
            The agent's last look at {new URL(look.url).pathname}
            {look.stale && ". The draft has changed since."}
          </p>
        </div>
      )}
      {(command || isServed) && (
        <div class="buttons">
          <Button
            title={isServed ? "Open the running draft" : `Run ${command} on the draft`}
            onClick={() => act("tryDraft", {})}
          >
            Try it
          </Button>
        </div>
      )}
    </>
  );
}
