import type { ItemOf } from "../../src/protocol/chat-state.ts";
import { profileChoice } from "../../src/protocol/profile.ts";
import { act } from "../bridge.ts";
import { compose, resend } from "../composer/sending.ts";
import { Fold } from "../controls/fold.tsx";
import { CopyButton, Icon, IconButton } from "../controls/icon.tsx";
import { LongText } from "../controls/long-text.tsx";
import { Button } from "../controls/toolkit.tsx";
import { plural, usageLine, usageTitle } from "../format.ts";
import { Markdown } from "../markdown/markdown.tsx";
import { current, isRunning, raise, update, usePanel } from "../store.ts";
import { RunReceipt } from "./evidence.tsx";
import { Fixes } from "./fixes.tsx";
import { UnshownPages } from "./made.tsx";

type EndItem = ItemOf<"end">;

/** How a run ended, and what the user can do about it for as long as it is the latest. */
export function End({ item }: { item: EndItem }) {
  const latest = usePanel(
    (state) =>
      !isRunning(state) &&
      state.chat.requests.length === 0 &&
      state.chat.items.findLast(({ kind }) => kind === "end" || kind === "user")?.key === item.key,
  );
  return (
    <div class="stack">
      {item.status === "completed" ? (
        <Completed item={item} latest={latest} />
      ) : (
        <Unfinished item={item} latest={latest} />
      )}
      {item.receipt && <RunReceipt receipt={item.receipt} />}
      {item.used.length > 0 && <Used item={item} />}
      <Footer item={item} latest={latest} />
    </div>
  );
}

function Completed({ item, latest }: { item: EndItem; latest: boolean }) {
  const next = usePanel(({ chat }) => chat.run?.profile.next);
  const said = lastReply(item);
  return (
    <>
      {item.summary && item.summary.trim() !== said?.trim() && <Markdown text={item.summary} />}
      <UnshownPages end={item} />
      {latest && next && (
        <div class="buttons">
          <Button primary onClick={() => handOver(next)}>
            Continue with {next}
          </Button>
        </div>
      )}
    </>
  );
}

function handOver(profile: string): void {
  update({ profile: profileChoice({ name: profile }) });
  compose({ text: "Go ahead.", send: true });
}

function Unfinished({ item: { status, failure, commits }, latest }: { item: EndItem; latest: boolean }) {
  const drafted = usePanel(({ chat }) => chat.draft.length > 0);
  const undoable = usePanel(({ chat }) =>
    commits.some((id) => {
      const card = chat.items.findLast(({ key }) => key === `commit:${id}`);
      return card?.kind !== "commit" || card.commit.state !== "undone";
    }),
  );
  const retry = () => {
    raise("showLatest");
    raise("focusInput");
    return act("resume", {});
  };
  return (
    <div class={status === "failed" ? "callout error" : "line muted"}>
      {status === "failed" ? <Icon name="error" tone="bad" /> : <Icon name="stop-circle" />}
      <div class="stack">
        <LongText text={failure?.message ?? (status === "failed" ? "The run failed." : "Stopped.")} />
        {latest && (
          <div class="buttons">
            {failure?.userRetryable !== false && (
              <Button primary title="Go on from where the run ended" onClick={retry}>
                Retry
              </Button>
            )}
            <Fixes code={failure?.code} />
            {drafted && <Button onClick={() => act("reviewDraft", {})}>Review draft</Button>}
            {undoable && <Button onClick={() => act("undoRun", { commits })}>Undo this run</Button>}
          </div>
        )}
      </div>
    </div>
  );
}

function Used({ item: { key, used } }: { item: EndItem }) {
  const counts = (["rule", "skill"] as const).flatMap((kind) => {
    const { length } = used.filter((entry) => entry.kind === kind);
    return length > 0 ? [plural(length, kind)] : [];
  });
  const summary = (
    <>
      <Icon name="book" />
      <span>Used {counts.join(" and ")}</span>
    </>
  );
  return (
    <Fold name={`used:${key}`} summary={summary}>
      <ul>
        {used.map(({ kind, name }) => (
          <li key={`${kind}:${name}`} class="line">
            <span class="tag">{kind}</span>
            <span>{name}</span>
          </li>
        ))}
      </ul>
    </Fold>
  );
}

function Footer({ item, latest }: { item: EndItem; latest: boolean }) {
  const text = item.summary || lastReply(item);
  const asked = current().chat.items.findLast((other) => other.kind === "user" && other.seq < item.seq);
  return (
    <div class="run-footer">
      {text && <CopyButton label="Copy reply" text={text} />}
      {latest && asked?.kind === "user" && item.status === "completed" && (
        <IconButton icon="refresh" label="Run again" onClick={() => resend(asked.seq, asked.text)} />
      )}
      {item.usage && (
        <span class="muted small ellipsis" title={`This run\n${usageTitle(item.usage)}`}>
          {usageLine(item.usage)}
        </span>
      )}
    </div>
  );
}

function lastReply({ seq }: EndItem): string | undefined {
  const item = current().chat.items.findLast(
    (other) => other.seq < seq && (other.kind === "reply" || other.kind === "user"),
  );
  return item?.kind === "reply" ? item.text : undefined;
}
