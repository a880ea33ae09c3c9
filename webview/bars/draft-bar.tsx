import { useState } from "preact/hooks";
import type { Params } from "../../src/protocol/messages.ts";
import { describeProgress, isPartial } from "../../src/protocol/review.ts";
import { act, call, showTrouble } from "../bridge.ts";
import { Subject } from "../cards/approval.tsx";
import { answer, Field } from "../cards/request.tsx";
import { DraftFiles } from "../cards/review.tsx";
import { Fold } from "../controls/fold.tsx";
import { Icon, IconButton } from "../controls/icon.tsx";
import { Button } from "../controls/toolkit.tsx";
import { splitPath } from "../format.ts";
import { isRunning, type PanelState, raise, useKept, usePanel } from "../store.ts";

const NAMED_FILES = 8;

const openReview = ({ chat }: PanelState) => chat.requests.find(({ request }) => request.kind === "review");
const isBusy = (state: PanelState) => isRunning(state) || state.chat.requests.length > 0;

/** What the agent has changed but not committed. */
export function DraftBar() {
  const review = usePanel((state) => state.review);
  const canReject = usePanel((state) => {
    const request = openReview(state)?.request;
    return request?.kind === "review" && !request.command;
  });
  const busy = usePanel(isBusy);
  const running = usePanel(isRunning);
  const { files } = review;
  if (files.length === 0) return null;

  const conflicted = files.some(({ conflict }) => conflict) && !busy;
  const begun = files.some((file) => file.viewed || isPartial(file) || file.comments.length > 0);
  const names = files.slice(0, NAMED_FILES).map(({ path }) => splitPath(path).name);
  const summary = (
    <>
      <Icon name="git-pull-request-draft" />
      <span class="ellipsis">
        <span class="subject-text">Draft{files.length > 1 && !begun && ` (${files.length})`}</span>{" "}
        {begun ? describeProgress(review) : names.join(", ")}
      </span>
    </>
  );
  // A draft that the agent is still working on can be read, but not yet accepted.
  const open = () => {
    if (!busy) raise("showLatest");
    return Promise.all([act("openReview", { since: false }), busy || act("reviewDraft", {})]);
  };
  const aside = (
    <>
      <IconButton
        icon="terminal"
        label="Open terminal in draft"
        onClick={() => act("act", { action: "openTerminalInDraft" })}
      />
      {!canReject && (
        <IconButton
          icon="trash"
          label="Discard"
          hint="Discard the draft"
          disabled={running}
          onClick={() => act("discardDraft", {})}
        />
      )}
      <Button title="Open every file of the draft in the editor" onClick={open}>
        Review
      </Button>
    </>
  );
  return (
    <section class="bar" aria-label="Draft">
      <Fold
        name={conflicted ? "conflicts" : "draft"}
        open={conflicted}
        summary={summary}
        title="In the draft; your files are not changed yet"
        aside={aside}
      >
        <DraftFiles name="draft" />
      </Fold>
    </section>
  );
}

/** The changes that were last rejected, discarded or left out of a commit. */
export function DiscardedBar() {
  const paths = usePanel(({ chat }) => chat.discarded);
  const busy = usePanel(isBusy);
  const [dismissed, dismiss] = useKept<string[] | undefined>("discarded", undefined);
  if (!paths || busy || paths === dismissed) return null;
  const names = paths.slice(0, NAMED_FILES).map((path) => splitPath(path).name);
  return (
    <section class="bar queued" aria-label="Discarded changes">
      <Icon name="trash" />
      <span class="ellipsis grow muted" title={paths.join("\n")}>
        <span class="subject-text">Discarded</span> {names.join(", ")}
      </span>
      <Button title="Put these changes back in the draft" onClick={() => act("restoreDraft", {})}>
        Bring back
      </Button>
      <IconButton icon="close" label="Hide" onClick={() => dismiss(paths)} />
    </section>
  );
}

/** Accept, Request changes and Reject. They are next to the input, and Accept is the nearest. */
export function VerdictBar() {
  const open = usePanel(openReview);
  const conflicted = usePanel((state) => !isBusy(state) && state.review.files.some(({ conflict }) => conflict));
  const chat = usePanel((state) => state.chat.id);
  return open || conflicted ? <Verdict key={`${chat}/${open?.id}`} /> : null;
}

function Verdict() {
  const { id, request } = usePanel(openReview) ?? {};
  const { files, reason: stored } = usePanel(({ review }) => review);
  // The host's copy lags behind the keys, so it shows only until the user types.
  const [typed, setTyped] = useState<string>();
  const reason = typed ?? stored;
  const command = request?.kind === "review" ? request.command : undefined;
  const knownConflicts = files.filter(({ conflict }) => conflict).map(({ path }) => path);
  const nothing = files.length > 0 && files.every(({ dropped }) => dropped);
  const part = knownConflicts.length > 0 ? "the rest" : files.some(isPartial) ? "selected" : undefined;
  const hasFeedback = reason.trim() !== "" || files.some(({ comments }) => comments.length > 0);

  function decide(verdict: Params<"decide">["verdict"], choice?: string) {
    raise("showLatest");
    raise("focusInput");
    return act("decide", { verdict, choice, knownConflicts });
  }
  function type(text: string) {
    setTyped(text);
    call("setReason", { text }).catch(showTrouble);
  }

  return (
    <section class="verdict" aria-label="Decision">
      {command && (
        <div class="stack command">
          <p class="line">
            <Icon name="terminal" />
            <span>
              <strong>{command.title}</strong> It runs on your real files, which lack the draft until you commit it.
            </span>
          </p>
          <Subject approval={command} />
        </div>
      )}
      <Field
        label="Reason"
        placeholder="Feedback or reason (optional)"
        value={reason}
        onChange={type}
        onBlur={() => setTyped(undefined)}
      />
      <div class="buttons">
        <Button
          title={command && "Commit nothing and run nothing. The draft is kept."}
          onClick={() => decide("reject")}
        >
          {command ? "Skip the command" : "Reject"}
        </Button>
        {command && id && (
          <Button
            title="Run it on your files as they are. The draft is kept."
            onClick={() => answer(id, { kind: "accept", withoutCommit: true })}
          >
            Run without the draft
          </Button>
        )}
        {command?.choices.slice(1).map((choice) => (
          <Button
            key={choice.id}
            title="Also commits the draft and runs the command"
            disabled={nothing}
            onClick={() => decide("accept", choice.id)}
          >
            {choice.label}
          </Button>
        ))}
        <Button
          disabled={!hasFeedback}
          title="Keep the draft, and send your feedback and comments to the agent"
          onClick={() => decide("revise")}
        >
          Request changes
        </Button>
        <Button primary disabled={nothing} onClick={() => decide("accept", command?.choices[0]?.id)}>
          {command ? `Commit ${part ? `${part} ` : ""}and run` : `Accept ${part ?? "all"}`}
        </Button>
      </div>
    </section>
  );
}
