import type { Selection } from "../../src/protocol/changes.ts";
import { Icon } from "../controls/icon.tsx";
import { Button, Checkbox } from "../controls/toolkit.tsx";
import { useKept, usePanel } from "../store.ts";
import { Subject } from "./approval.tsx";
import { Checks } from "./checks.tsx";
import { Files, Totals } from "./files.tsx";
import { isIncluded, withFile, withHunk } from "./left-out.ts";
import { answer, Field, type RequestProps } from "./request.tsx";

export function ReviewCard({ id, request }: RequestProps<"review">) {
  // The draft itself rather than the request's list: the user may have edited the proposal since.
  const files = usePanel(({ chat }) => chat.draft);
  const checks = usePanel(({ chat }) => chat.checks);
  const [unticked, setLeftOut] = useKept<Selection>(`left-out:${id}`, []);
  const [typed, setReason] = useKept(`reason:${id}`, "");
  const leftOut = unticked.filter(({ path }) => files.some((file) => file.path === path));
  const partial = leftOut.length > 0;
  const nothing = partial && leftOut.length === files.length && leftOut.every(({ hunks }) => !hunks);
  const reason = typed.trim() || undefined;
  const { command } = request;
  const accept = (choice?: string) =>
    answer(id, { kind: "accept", choice, reason, rejected: partial ? leftOut : undefined });

  return (
    <section class="card asking" aria-label="Review">
      <header>
        <Icon name="git-pull-request" />
        <strong class="clamped">{request.message}</strong>
        <Totals files={files} />
      </header>
      <Files
        name={id}
        files={files}
        unfolded
        lead={({ path }) => {
          const out = leftOut.find((file) => file.path === path);
          if (files.length === 1 && !out) return null;
          return (
            <Checkbox
              bare
              label={`Include ${path}`}
              checked={!out}
              mixed={out?.hunks !== undefined}
              onChange={(on) => setLeftOut(withFile(leftOut, path, on))}
            />
          );
        }}
        isOff={({ path }, hunk) =>
          hunk ? !isIncluded(leftOut, path, hunk.id) : leftOut.some((file) => file.path === path && !file.hunks)
        }
        hunkTool={({ path }, hunk, all) => {
          const ids = all.map((other) => other.id);
          return (
            <Checkbox
              bare
              label={`Include hunk ${all.indexOf(hunk) + 1} of ${path}`}
              checked={isIncluded(leftOut, path, hunk.id)}
              onChange={(on) => setLeftOut(withHunk(leftOut, path, ids, hunk.id, on))}
            />
          );
        }}
      />
      <div class="card-body">
        <Checks results={partial ? checks.map((result) => ({ ...result, stale: true })) : checks} />
        {request.protected.length > 0 && (
          <p class="line">
            <Icon name="shield" tone="warn" />
            <span>This changes what Drydock or VS Code may do: {request.protected.join(", ")}</span>
          </p>
        )}
        {command && (
          <>
            <p class="line">
              <Icon name="terminal" />
              <span>
                <strong>{command.title}</strong> Accepting commits the draft, then runs it.
              </span>
            </p>
            <Subject approval={command} />
          </>
        )}
        <Field label="Reason" placeholder="Reason or feedback (optional)" value={typed} onChange={setReason} />
        <div class="buttons">
          <Button primary disabled={nothing} onClick={() => accept(command?.choices[0]?.id)}>
            {partial ? "Accept selected" : "Accept all"}
          </Button>
          {command?.choices.slice(1).map((choice) => (
            <Button key={choice.id} disabled={nothing} onClick={() => accept(choice.id)}>
              {choice.label}
            </Button>
          ))}
          {command && (
            <Button onClick={() => answer(id, { kind: "accept", withoutCommit: true })}>Run without the draft</Button>
          )}
          <Button onClick={() => answer(id, { kind: "reject", reason })}>Reject</Button>
        </div>
      </div>
    </section>
  );
}
