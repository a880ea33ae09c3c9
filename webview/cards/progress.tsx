import { useEffect } from "preact/hooks";
import type { ItemOf, Run } from "../../src/protocol/chat-state.ts";
import { Icon } from "../controls/icon.tsx";
import { useLabels, usePanel, useRedraw } from "../store.ts";
import { readPartialCall } from "../transcript/partial-call.ts";
import { isShown } from "../transcript/rows.ts";
import { describeCall } from "./describe-call.ts";
import { DiffLines } from "./diff.tsx";
import { Output } from "./output.tsx";

const STREAMED_LINES = 10;
/** A running call is among the last items; the rest of a long chat need not be searched on every update. */
const RECENT_ITEMS = 50;

/** The calls that are streaming, or else what the run is busy with. */
export function Progress() {
  const streaming = usePanel(({ chat }) => chat.streaming);
  const retry = usePanel(({ chat }) => chat.run?.retry);
  const activity = usePanel(({ chat }) => chat.activity);
  const running = usePanel(({ chat }) =>
    chat.items
      .slice(-RECENT_ITEMS)
      .findLast((item): item is ItemOf<"call"> => item.kind === "call" && item.status === "running"),
  );
  const labels = useLabels();
  if (retry) return <Retrying retry={retry} />;
  if (streaming.every(({ text, name }) => !text.trim() && !name)) {
    const hasRow = running && isShown(running, labels);
    if (hasRow && !activity) return null;
    // A commit has no row of its own, so the output of its gates shows here.
    const output = hasRow ? undefined : running?.output;
    return (
      <>
        <p class="line muted">
          <Icon name="loading" />
          <span>{(activity ?? (output ? "Running checks" : "Working")).replace(/[.…]*$/, "…")}</span>
        </p>
        {output && <Output text={output} follow />}
      </>
    );
  }
  return (
    <>
      {streaming.map(
        ({ part, text, name = "" }, index) => part === "call" && <StreamingCall key={index} name={name} json={text} />,
      )}
      {activity && <p class="muted small">{activity}</p>}
    </>
  );
}

function StreamingCall({ name, json }: { name: string; json: string }) {
  const { lines, ...args } = readPartialCall(json);
  const { verb, subject } = describeCall(useLabels(), { name, args }, false);
  return (
    <>
      <p class="line muted">
        <Icon name="loading" />
        <span class="ellipsis">
          {verb} <span class="subject-text">{subject}</span>
        </span>
      </p>
      {lines.length > 0 && (
        <div class="diff indented">
          <DiffLines lines={lines.slice(-STREAMED_LINES)} />
        </div>
      )}
    </>
  );
}

function Retrying({ retry: { attempt, until, failure } }: { retry: NonNullable<Run["retry"]> }) {
  const redraw = useRedraw();
  useEffect(() => {
    const timer = setInterval(redraw, 250);
    return () => clearInterval(timer);
  }, []);
  const seconds = Math.ceil((until - Date.now()) / 1000);
  return (
    <div class="callout warning">
      <Icon name="watch" tone="warn" />
      <div class="stack">
        <strong>
          {seconds > 0 ? `Retrying in ${seconds} s` : "Retrying"} (attempt {attempt})
        </strong>
        <p class="clamped">{failure.message}</p>
      </div>
    </div>
  );
}
