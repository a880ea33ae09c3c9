import { useEffect, useErrorBoundary, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { call, showTrouble } from "../bridge.ts";
import { Card } from "../cards/card.tsx";
import { IconButton } from "../controls/icon.tsx";
import { current, isRunning, update, useLabels, usePanel } from "../store.ts";
import { listKeys, type Row, rowsOf } from "./rows.ts";
import { useVirtualList } from "./use-virtual-list.ts";

/** Older items are fetched when the view comes within this many rows of the first. */
const PREFETCH_ROWS = 10;

export function Transcript() {
  const items = usePanel(({ chat }) => chat.items);
  const live = usePanel((state) => isRunning(state) && state.chat.requests.length === 0);
  const more = usePanel((state) => state.more);
  const showLatest = usePanel((state) => state.showLatest);
  const labels = useLabels();
  const rows = useMemo((): Row[] => [...rowsOf(items, labels), ...(live ? [LIVE] : [])], [items, live, labels]);
  const scroller = useRef<HTMLElement>(null);
  const slots = useRef(new Set<string>());
  const keys = useMemo(() => listKeys(rows, slots.current), [rows]);
  const { list, away, toEnd } = useVirtualList(scroller, keys);
  const visible = list.getVirtualItems();
  const nearStart = visible[0] !== undefined && visible[0].index < PREFETCH_ROWS;

  useLayoutEffect(toEnd, [showLatest]);
  useEffect(() => {
    if (more && nearStart && items[0]) loadOlder(items[0].key).catch(showTrouble);
  }, [more, nearStart, items[0]?.key]);

  return (
    <div class="transcript-frame">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls */}
      <section ref={scroller} class="transcript" aria-label="Conversation" tabIndex={0}>
        <div class="column" style={{ height: `${list.getTotalSize()}px` }}>
          <div style={{ paddingTop: `${visible[0]?.start ?? 0}px` }}>
            {visible.map(({ index, key }) => {
              const row = rows[index] as Row;
              return (
                <div key={key} ref={list.measureElement} data-index={index} class={`row row-${row.kind}`}>
                  <RowView name={key} row={row} />
                </div>
              );
            })}
          </div>
        </div>
      </section>
      {away && (
        <div class="to-end">
          <IconButton icon="arrow-down" label="Scroll to the end" onClick={toEnd} />
        </div>
      )}
    </div>
  );
}

const LIVE: Row = { kind: "live", key: "live" };

function RowView({ row, name }: { row: Row; name: string }) {
  const [error] = useErrorBoundary();
  const card = useMemo(() => <Card row={row} name={name} />, [row]);
  return error ? <p class="muted">This part of the chat could not be shown. Export the chat to read it.</p> : card;
}

async function loadOlder(before: string): Promise<void> {
  const { id } = current().chat;
  const { items, more } = await call("older", { before });
  const { chat } = current();
  if (chat.id !== id || chat.items[0]?.key !== before) return;
  update({ chat: { ...chat, items: [...items, ...chat.items] }, more });
}
