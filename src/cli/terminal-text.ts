// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

/** Text from a model or a file, without the codes that would make a terminal act or hide part of it. */
export function plain(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS, "\ufffd");
}

/** One line of JSON. JSON.stringify leaves the controls above U+001F raw, and a terminal acts on those too. */
export function jsonLine(value: unknown, redact = (text: string) => text): string {
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return `${redact(JSON.stringify(value))
    .replace(CONTROLS, escaped)
    .replace(/[\u2028\u2029]/g, escaped)}\n`;
}

/** A line on standard error, where everything but the answer goes. */
export function say(text: string): void {
  process.stderr.write(`${plain(text)}\n`);
}

export function oneLine(text: string, limit = 120): string {
  const line = text
    .slice(0, 4 * limit)
    .trim()
    .replace(/\s+/g, " ");
  return line.length > limit ? `${line.slice(0, limit)}…` : line;
}
