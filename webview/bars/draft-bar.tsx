import { act } from "../bridge.ts";
import { Files } from "../cards/files.tsx";
import { Fold, useFold } from "../controls/fold.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { Button } from "../controls/toolkit.tsx";
import { splitPath } from "../format.ts";
import { isRunning, raise, usePanel } from "../store.ts";

const NAMED_FILES = 8;

/** What the agent has changed but not committed. */
export function DraftBar() {
  const files = usePanel(({ chat }) => chat.draft);
  const reviewing = usePanel(({ chat }) => chat.requests.some(({ request }) => request.kind === "review"));
  const busy = usePanel((state) => isRunning(state) || state.chat.requests.length > 0);
  const running = usePanel(isRunning);
  const [, unfold] = useFold("draft");
  if (files.length === 0) return null;

  const names = files.slice(0, NAMED_FILES).map(({ path }) => splitPath(path).name);
  const summary = (
    <>
      <Icon name="git-pull-request-draft" />
      <span class="ellipsis">
        <span class="subject-text">Draft{files.length > 1 && ` (${files.length})`}</span> {names.join(", ")}
      </span>
    </>
  );
  const review = () => {
    // A draft that the agent is still working on can be read, but not yet accepted.
    if (busy && !reviewing) return unfold(true);
    raise("showLatest");
    return reviewing || act("reviewDraft", {});
  };
  const aside = (
    <>
      <IconButton
        icon="terminal"
        label="Open terminal in draft"
        onClick={() => act("act", { action: "openTerminalInDraft" })}
      />
      <IconButton
        icon="trash"
        label="Discard"
        hint="Discard the draft"
        disabled={running}
        onClick={() => act("discardDraft", {})}
      />
      <Button onClick={review}>Review</Button>
    </>
  );
  return (
    <section class="bar" aria-label="Draft">
      <Fold name="draft" summary={summary} title="In the draft; your files are not changed yet" aside={aside}>
        <Files name="draft" files={files} />
      </Fold>
    </section>
  );
}
