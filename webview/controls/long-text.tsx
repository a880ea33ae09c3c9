import { useKept } from "../store.ts";

const HEAD_LINES = 3;
const TAIL_LINES = 7;
const MAX_CHARS = 1200;

/** A long text as its start and its end, which is where a log has its verdict. Undefined if it is short enough. */
export function folded(text: string): string | undefined {
  const lines = text.trimEnd().split("\n");
  // Folding away a line or two would save nothing.
  if (lines.length <= HEAD_LINES + TAIL_LINES + 4 && text.length <= 2 * MAX_CHARS) return undefined;
  const head = lines
    .slice(0, HEAD_LINES)
    .join("\n")
    .slice(0, MAX_CHARS / 3);
  const tail = lines.slice(-TAIL_LINES).join("\n").slice(-MAX_CHARS);
  return `${head}\n⋯\n${tail}`.toWellFormed();
}

/** The text to show, and the link that unfolds it, if it is long. */
export function useFolded(text: string) {
  // The length and the start tell texts apart well enough for remembering which are open.
  const [whole, setWhole] = useKept(`whole:${text.length}:${text.slice(0, 80)}`, false);
  const short = folded(text);
  const count = text.trimEnd().split("\n").length;
  const toggle = short !== undefined && (
    <button type="button" class="link small" aria-expanded={whole} onClick={() => setWhole(!whole)}>
      {whole ? "Show less" : count > HEAD_LINES + TAIL_LINES ? `Show all ${count} lines` : "Show all"}
    </button>
  );
  return [whole ? text : (short ?? text), toggle] as const;
}

/** Words from the host or a tool, which may have a whole log in them. */
export function LongText({ text }: { text: string }) {
  const [shown, toggle] = useFolded(text);
  return (
    <div class="stack">
      <p class="note">{shown}</p>
      {toggle}
    </div>
  );
}
