import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Hunk } from "../../src/protocol/changes.ts";
import { spanOf } from "../../src/protocol/review.ts";
import { MAX_HIGHLIGHTED_CHARS, whenHighlighterIsFree } from "../markdown/code.tsx";
import type { Token } from "../markdown/highlighter.ts";
import { changedParts } from "./changed-part.ts";

/** Drawing more lines at once would hold up a frame. */
const LINES_AT_ONCE = 300;
const MAX_LINE_CHARS = 1000;

interface DiffProps<H extends Hunk> {
  /** Its extension gives the language. */
  path: string;
  hunks: H[];
  tool?(hunk: H): ComponentChildren;
  isOff?(hunk: H): boolean;
}

export function Diff<H extends Hunk>({ path, hunks, tool, isOff }: DiffProps<H>) {
  const [limit, setLimit] = useState(LINES_AT_ONCE);
  let room = limit;
  const shown = hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, Math.max(room, 0));
    room -= hunk.lines.length;
    return lines.length > 0 ? [{ hunk, lines, control: tool?.(hunk) }] : [];
  });
  return (
    <div class="diff">
      {shown.map(({ hunk, lines, control }) => (
        <div key={hunk.id} class={isOff?.(hunk) ? "hunk off" : "hunk"}>
          {(hunks.length > 1 || control) && (
            <div class="hunk-head">
              <span class="grow">Line {spanOf(hunk).after.start + 1}</span>
              {control}
            </div>
          )}
          <DiffLines lines={lines} language={path.split(/[./]/).at(-1)} />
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
export function DiffLines({ lines, language }: { lines: string[]; language?: string }) {
  const shown = lines.map((line) => (line.length > MAX_LINE_CHARS ? `${line.slice(0, MAX_LINE_CHARS)}…` : line));
  const parts = changedParts(shown);
  const coloured = useTokens(shown, language);
  return (
    <div class="diff-lines">
      {shown.map((line, index) => {
        const Tag = line[0] === "+" ? "ins" : line[0] === "-" ? "del" : "div";
        const [start, end] = parts.get(index) ?? [0, 0];
        const tokens = coloured?.get(index) ?? [{ text: line.slice(1) }];
        return (
          <Tag key={index}>
            {spans(tokens, 0, start)}
            {end > start && <mark>{spans(tokens, start, end)}</mark>}
            {spans(tokens, end, line.length)}
          </Tag>
        );
      })}
    </div>
  );
}

/** By line, once the highlighter has had its turn. The old and the new text are each read as code of their own. */
function useTokens(lines: string[], language: string | undefined): Map<number, Token[]> | undefined {
  const text = lines.join("\n");
  const [done, setDone] = useState<{ text: string; tokens: Map<number, Token[]> }>();
  useEffect(() => {
    if (!language) return;
    let wanted = true;
    whenHighlighterIsFree(({ highlightLines }) => {
      if (!wanted) return;
      const tokens = new Map<number, Token[]>();
      for (const other of ["+", "-"]) {
        let size = 0;
        const side = [...lines.entries()].filter(([, line]) => {
          size += line[0] === other ? 0 : line.length;
          return line[0] !== other && size <= MAX_HIGHLIGHTED_CHARS;
        });
        const result = highlightLines(
          side.map(([, line]) => line.slice(1)),
          language,
        );
        for (const [place, [index, line]] of side.entries()) {
          // Parsing HTML drops some control characters, and a diff must show all that it holds.
          const found = result?.[place];
          if (found?.map((token) => token.text).join("") === line.slice(1)) tokens.set(index, found);
        }
      }
      setDone({ text, tokens });
    });
    return () => {
      wanted = false;
    };
  }, [text, language]);
  return done?.text === text ? done.tokens : undefined;
}

/** The characters of a line from `start` up to `end`. */
function spans(tokens: Token[], start: number, end: number): ComponentChildren {
  let at = 0;
  return tokens.map(({ text, classes }, index) => {
    const part = text.slice(Math.max(start - at, 0), Math.max(end - at, 0));
    at += text.length;
    return part && classes ? (
      <span key={index} class={classes}>
        {part}
      </span>
    ) : (
      part
    );
  });
}
