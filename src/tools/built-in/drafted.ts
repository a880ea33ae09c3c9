import type { Hunk } from "../../protocol/changes.ts";
import type { ToolOutput } from "../tool.ts";

/** A card's inline diff is a glance. The diff editor has the rest. */
const MAX_CARD_LINES = 400;

/** The result of a call that changed one file. The model knows what it wrote, so only the card gets the diff. */
export function drafted(
  verb: string,
  { path, hunks, notice }: { path: string; hunks: Hunk[]; notice?: string },
): ToolOutput {
  const count = (sign: string) => hunks.reduce((sum, { lines }) => sum + lines.filter((l) => l[0] === sign).length, 0);
  let room = MAX_CARD_LINES;
  const shown = hunks.flatMap((hunk) => {
    const lines = hunk.lines.slice(0, room);
    room -= lines.length;
    return lines.length > 0 ? [{ ...hunk, lines }] : [];
  });
  const place = path.startsWith("@artifacts/") ? "" : " in the draft";
  return {
    text: [notice, `${verb} ${path}${place} (+${count("+")} -${count("-")}).`].filter(Boolean).join("\n"),
    detail: { kind: "diff", path, hunks: shown },
    paths: [path],
  };
}
