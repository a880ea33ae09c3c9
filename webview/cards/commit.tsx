import { useState } from "preact/hooks";
import type { Selection } from "../../src/protocol/changes.ts";
import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { spelledOut } from "../../src/protocol/requests.ts";
import { withRenames } from "../../src/protocol/review.ts";
import { act, useQuery } from "../bridge.ts";
import { Icon, IconButton } from "../controls/icon.tsx";
import { Button } from "../controls/toolkit.tsx";
import { usePanel } from "../store.ts";
import { Checks } from "./checks.tsx";
import { Files } from "./files.tsx";
import { GatesOffer } from "./gates-offer.tsx";

const STATES = { applied: "Committed", "partly-undone": "Partly undone", undone: "Undone" };

export function CommitCard({ item: { commit, checks, unsaved: inTabs } }: { item: ItemOf<"commit"> }) {
  const { id, state } = commit;
  const mayRename = ["added", "deleted"].every((kind) => commit.files.some((file) => file.kind === kind));
  const renames = useQuery("renames", mayRename ? { commit: id } : undefined).value;
  const files = withRenames(commit.files, renames ?? []);
  const saves = usePanel((panel) => panel.saves);
  const unsaved = useQuery("unsaved", inTabs && { paths: inTabs }, [saves]).value ?? inTabs ?? [];
  const isUnsaved = unsaved.length > 0 && state !== "undone";
  // Undoing one more hunk of a partly undone file changes nothing in the commit's summary.
  const [moves, setMoves] = useState(0);
  const move = (undone: boolean, selection?: Selection) =>
    act(undone ? "redo" : "undo", { commit: id, selection }).then(() => setMoves((count) => count + 1));
  const partButton = (undone: boolean, part: string, selection: Selection) => (
    <IconButton
      icon={undone ? "redo" : "discard"}
      label={`${undone ? "Redo" : "Undo"} ${part}`}
      onClick={() => move(undone, selection)}
    />
  );

  return (
    <section class="card" aria-label="Commit">
      <header>
        <Icon name="git-commit" />
        <strong class="clamped">{commit.message}</strong>
      </header>
      <Files
        name={id}
        commit={id}
        version={(file) => `${file.state}:${moves}`}
        files={files}
        isOff={(file, hunk) => (hunk ? hunk.undone === true : file.state === "undone")}
        tool={({ path, from, state }) =>
          // Half of a rename must never be undone alone, so the buttons wait until the renames are known.
          files.length > 1 &&
          (renames || !mayRename) &&
          partButton(state === "undone", `file ${path}`, from ? [{ path }, { path: from }] : [{ path }])
        }
        hunkTool={({ path, from }, hunk, all) =>
          all.length > 1 &&
          !from &&
          partButton(hunk.undone === true, `hunk ${all.indexOf(hunk) + 1} of ${path}`, [{ path, hunks: [hunk.id] }])
        }
      />
      <div class="card-body">
        <Checks results={checks} />
        {isUnsaved && (
          <p class="line">
            <Icon name="warning" tone="warn" />
            <span>
              You had unsaved typing in {unsaved.join(", ")}, so the change is in the tab and not on disk yet.
            </span>
          </p>
        )}
        {state === "applied" && <InstallOffer id={id} />}
        {state === "applied" && <GatesOffer id={id} results={checks} />}
        <div class="buttons">
          <span class="line muted grow">
            {state === "applied" && !isUnsaved ? (
              <Icon name="pass" tone="good" />
            ) : (
              <Icon name={isUnsaved ? "circle-filled" : "history"} />
            )}
            {isUnsaved ? "Not saved" : STATES[state]}
          </span>
          {isUnsaved && (
            <Button primary onClick={() => act("save", { paths: unsaved })}>
              Save
            </Button>
          )}
          {state === "partly-undone" && <Button onClick={() => move(true)}>Redo</Button>}
          {/* One button in both states, so that the focus stays on it. */}
          <Button onClick={() => move(state === "undone")}>{state === "undone" ? "Redo" : "Undo"}</Button>
        </div>
      </div>
    </section>
  );
}

/** On the chat's latest commit: packages that were installed for the draft are not in the workspace yet. */
function InstallOffer({ id }: { id: string }) {
  const isLatest = usePanel(({ chat }) => chat.items.findLast((item) => item.kind === "commit")?.commit.id === id);
  const command = useQuery("installOffer", isLatest ? {} : undefined).value;
  if (!isLatest || !command) return null;
  return (
    <div class="buttons">
      <span class="muted grow">
        Get the new packages with <code>{spelledOut(command)}</code>
      </span>
      <Button title="Runs it in a terminal" onClick={() => act("install", {})}>
        Install
      </Button>
    </div>
  );
}
