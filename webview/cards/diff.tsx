import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Hunk } from "../../src/protocol/changes.ts";
import { changedParts } from "./changed-part.ts";

/** Drawing more lines at once would hold up a frame. */
const LINES_AT_ONCE = 300;
const MAX_LINE_CHARS = 1000;

interface DiffProps {
  hunks: Hunk[];
  tool?(hunk: Hunk): ComponentChildren;
  isOff?(hunk: Hunk): boolean;
}

export function Diff({ hunks, tool, isOff }: DiffProps) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  let room = limit;
  const shown = hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, Math.max(room, 0));
    room -= hunk.lines.length;
    return lines.length > 0 ? [{ hunk, lines }] : [];
  });
  return (
    <div class="diff">
      {shown.map(({ hunk, lines }) => (
        <div key={hunk.id} class={isOff?.(hunk) ? "hunk off" : "hunk"}>
          {hunks.length > 1 && (
            <div class="hunk-head">
              <span class="grow">Line {hunk.newStart}</span>
              {tool?.(hunk)}
            </div>
          )}
          <DiffLines lines={lines} />
        </div>
      ))}
      {room < 0 && (
        <button type="button" class="link more" onClick={() => setLimit(limit + LINES_AT_ONCE)}>
          Show more ({-room} lines left)
        </button>
      )}
    </div>
  );
}

/** Each line is led by " ", "-" or "+". They wrap, since a change must not hide beyond the edge of a narrow panel. */
export function DiffLines({ lines }: { lines: string[] }) {
  const shown = lines.map((line) => (line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line));
  const parts = changedParts(shown);
  return (
    <div class="diff-lines">
      {shown.map((line, index) => {
        const Tag = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "div";
        const [start, end] = parts.get(index) ?? [0, 0];
        const text = line.slice(1);
        return (
          <Tag key={index}>
            {text.slice(0, start)}
            {end > start && <mark>{text.slice(start, end)}</mark>}
            {text.slice(end)}
          </Tag>
        );
      })}
    </div>
  );
}
