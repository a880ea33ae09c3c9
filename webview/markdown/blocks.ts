import markdownIt, { type Token } from "markdown-it";

const parser = markdownIt({ html: false, linkify: true, breaks: true });
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });

/** A paragraph, list, table or other block at the top level. */
export interface Block {
  tokens: Token[];
  /** Where it begins in the text. */
  start: number;
}

export interface Parsed {
  text: string;
  blocks: Block[];
}

/**
 * If the text only grew since `earlier`, all but its last two blocks are reused as they are, so that a streamed reply
 * costs little more at its end than at its start. (Two, as half a line can look like the start of a new block.)
 */
export function parseBlocks(source: string, earlier?: Parsed): Parsed {
  const text = source.replace(/\r\n?/g, "\n");
  if (text === earlier?.text) return earlier;
  const settled = earlier && text.startsWith(earlier.text) ? Math.max(0, earlier.blocks.length - 2) : 0;
  const offset = (settled > 0 && earlier?.blocks[settled]?.start) || 0;
  const tail = text.slice(offset);
  const lineStarts = [0, ...Array.from(tail.matchAll(/\n/g), ({ index }) => index + 1)];
  const blocks = earlier?.blocks.slice(0, settled) ?? [];
  for (const token of parser.parse(tail, {})) {
    const opens = token.level === 0 && token.nesting >= 0;
    if (opens) blocks.push({ tokens: [], start: offset + (lineStarts[token.map?.[0] ?? 0] ?? 0) });
    blocks.at(-1)?.tokens.push(token);
  }
  return { text, blocks };
}
