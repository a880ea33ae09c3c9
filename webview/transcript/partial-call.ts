/** Enough for the lines that a streaming edit shows. */
const TAIL_CHARS = 4000;
const KEY = /"(path|file_path|command|content|old_text|old_string|new_text|new_string)"\s*:\s*"/g;

export interface PartialCall {
  path?: string;
  command?: string;
  /** The latest lines of an edit or a new file, each led by "-" or "+". */
  lines: string[];
}

/** Reads what it can from a call's arguments, which break off anywhere while they stream. */
export function readPartialCall(json: string): PartialCall {
  const call: PartialCall = { lines: [] };
  // Inside a JSON string every quote is escaped, so a match is never part of a file's text.
  for (const { 0: lead, 1: key = "", index } of json.matchAll(KEY)) {
    const start = index + lead.length;
    const end = closingQuote(json, start);
    const text = unescaped(json.slice(start, end));
    if (key.endsWith("path")) call.path = end < json.length ? text : undefined;
    else if (key === "command") call.command = text;
    else {
      const lines = text.slice(-TAIL_CHARS).replace(/\n$/, "").split("\n");
      if (text) call.lines.push(...lines.map((line) => (key.startsWith("old") ? "-" : "+") + line));
    }
  }
  return call;
}

function closingQuote(json: string, start: number): number {
  let at = start;
  while (at < json.length && json[at] !== '"') at += json[at] === "\\" ? 2 : 1;
  return Math.min(at, json.length);
}

function unescaped(body: string): string {
  // An escape that was cut off is at most five characters long.
  for (let cut = 0; cut <= 5; cut++) {
    try {
      return JSON.parse(`"${body.slice(0, body.length - cut)}"`);
    } catch {}
  }
  return body;
}
