import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Hunk } from "../../src/protocol/changes.ts";

/** Drawing more lines at once would hold up a frame. */
const LINES_AT_ONCE = 300;
const MAX_LINE_CHARS = 1000;

interface DiffProps {
  path: string;
  hunks: Hunk[];
  tool?(hunk: Hunk): ComponentChildren;
  isOff?(hunk: Hunk): boolean;
}

export function Diff({ path, hunks, tool, isOff }: DiffProps) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  let room = limit;
  const shown = hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, Math.max(room, 0));
    room -= hunk.lines.length;
    return lines.length > 0 ? [{ hunk, lines }] : [];
  });
  return (
    <div class="diff" data-path={path}>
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
  return (
    <div class="diff-lines">
      {lines.map((line, index) => {
        const Tag = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "div";
        return <Tag key={index}>{line.slice(1, MAX_LINE_CHARS) + (line.length > MAX_LINE_CHARS ? "…" : "")}</Tag>;
      })}
    </div>
  );
}
