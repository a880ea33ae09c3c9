const CLOSERS: Record<string, string> = { "[": "]", "{": "}", "(": ")" };
const QUOTED = /^(["'“”‘’`])(.*)["'“”‘’`]$/s;

/** The items of `a, "b", *.{c,d}`. A comma inside brackets belongs to its item. */
export function splitList(text: string): string[] {
  const items = [""];
  const open: string[] = [];
  for (const char of text) {
    const closer = CLOSERS[char];
    if (closer) open.push(closer);
    else if (char === open.at(-1)) open.pop();
    if (open.length === 0 && ",;\n".includes(char)) items.push("");
    else items[items.length - 1] += char;
  }
  return items.map(unquote).filter((item) => item !== "");
}

export function unquote(text: string): string {
  return text.trim().replace(QUOTED, "$2");
}
