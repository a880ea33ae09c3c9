import {
  describeChangedGates,
  describeConflict,
  isDropped,
  isPartial,
  type ReviewFile,
} from "../../src/protocol/review.ts";
import { act } from "../bridge.ts";
import { Icon, IconButton } from "../controls/icon.tsx";
import { Button, Checkbox } from "../controls/toolkit.tsx";
import { usePanel } from "../store.ts";
import { Checks } from "./checks.tsx";
import { DraftEvidence } from "./evidence.tsx";
import { Files } from "./files.tsx";
import type { RequestProps } from "./request.tsx";
import { RunningDraft } from "./running-draft.tsx";

/** What is up for review. The buttons that decide it are in the draft's bar, where they never scroll away. */
export function ReviewCard({ id, request }: RequestProps<"review">) {
  const checks = usePanel(({ chat }) => chat.checks);
  const partial = usePanel(({ review }) => review.files.some(isPartial));
  const { message, protected: guarded, changedGates = [] } = request;
  return (
    <section class="card asking" aria-label="Review">
      <header>
        <Icon name="git-pull-request" />
        <strong class="clamped">{message}</strong>
      </header>
      <DraftFiles name={id} unfolded />
      <div class="card-body">
        <Checks results={partial ? checks.map((result) => ({ ...result, stale: true })) : checks} />
        <DraftEvidence stale={partial} />
        <RunningDraft />
        {guarded.length > 0 && <Warning text={`This changes what Drydock or VS Code may do: ${guarded.join(", ")}`} />}
        {changedGates.length > 0 && <Warning text={describeChangedGates(changedGates)} />}
      </div>
    </section>
  );
}

function Warning({ text }: { text: string }) {
  return (
    <p class="line">
      <Icon name="shield" tone="warn" />
      <span>{text}</span>
    </p>
  );
}

/** The draft's files with the user's choices, which the host keeps and the editor shows too. */
export function DraftFiles({ name, unfolded }: { name: string; unfolded?: boolean }) {
  const files = usePanel(({ review }) => review.files);
  const revised = files.filter((file) => file.revised).length;
  const since = revised > 0 && (
    <button type="button" class="link small ellipsis" onClick={() => act("openReview", { since: true })}>
      {revised} since last look
    </button>
  );
  return (
    <Files
      name={name}
      files={files}
      unfolded={unfolded}
      tools={since}
      version={({ version }) => version}
      isUrgent={({ conflict, returned }) => conflict !== undefined || returned === true}
      isOff={(file, hunk) => (hunk ? isDropped(file, hunk) && !hunk.conflict : file.dropped)}
      tool={(file) => (files.length > 1 || isPartial(file)) && <FileTools file={file} />}
      below={(file) => <FileNotes file={file} />}
      hunkTool={(file, hunk, all) =>
        (all.length > 1 || file.from || hunk.conflict) && (
          <>
            {hunk.conflict && <span class="tag warn">conflict</span>}
            <Checkbox
              bare
              label={`Include hunk ${all.indexOf(hunk) + 1} of ${file.path}`}
              checked={!isDropped(file, hunk)}
              onChange={(keep) => act("choose", { path: file.path, hunk: hunk.id, keep })}
            />
          </>
        )
      }
    />
  );
}

function FileTools({ file }: { file: ReviewFile }) {
  const { path, viewed, dropped } = file;
  return (
    <>
      <span class={viewed ? "viewed" : "on-hover"}>
        <IconButton
          icon="eye"
          label={`Viewed ${path}`}
          hint={viewed ? "Viewed" : "Mark as viewed"}
          pressed={viewed}
          onClick={() => act("setViewed", { path, viewed: !viewed })}
        />
      </span>
      <Checkbox
        bare
        label={`Include ${path}`}
        checked={!isPartial(file)}
        mixed={isPartial(file) && !dropped}
        onChange={(keep) => act("choose", { path, keep })}
      />
    </>
  );
}

function FileNotes({ file }: { file: ReviewFile }) {
  const { path, conflict, returned, comments } = file;
  return (
    <>
      {conflict && (
        <div class="file-note stack">
          <p class="line">
            <Icon name="warning" tone="warn" />
            <span>{describeConflict(file)}</span>
          </p>
          <div class="buttons">
            <Button onClick={() => act("resolveConflict", { path, side: "mine" })}>
              {conflict === "unusable" ? "Leave it out" : "Keep mine"}
            </Button>
            {conflict !== "unusable" && (
              <Button onClick={() => act("resolveConflict", { path, side: "draft" })}>Use Drydock's</Button>
            )}
          </div>
        </div>
      )}
      {returned && (
        <p class="file-note line">
          <Icon name="warning" tone="warn" />
          <span>Lines that you dropped have been edited, so they are back in.</span>
        </p>
      )}
      {comments.map(({ id, line, text }) => (
        <div key={id} class="file-note line comment">
          <Icon name="comment" />
          <button type="button" class="grow clamped" onClick={() => act("openDiff", { path, line })}>
            <span class="muted">Line {line}:</span> {text}
          </button>
          <IconButton
            icon="close"
            label={`Delete the comment on line ${line} of ${path}`}
            onClick={() => act("removeComment", { path, id })}
          />
        </div>
      ))}
    </>
  );
}
