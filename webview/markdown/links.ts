export interface Place {
  path: string;
  line?: number;
}

const PATH = String.raw`(?:[A-Za-z]:)?[\p{L}\p{N}_@.\\/~+-]*[\p{L}\p{N}_]\.[A-Za-z][A-Za-z0-9]{0,9}`;
const LINE = String.raw`(?:(?::|#L)(\d{1,7})(?:[:-]L?\d+)?)?`;
const WHOLE = new RegExp(`^(${PATH})${LINE}$`, "u");
/** Without a folder or a line, only these endings tell `main.py` from `user.name`. */
const FILE_ENDING =
  /\.([cm]?[jt]sx?|jsonc?|md|py|rs|go|java|kt|rb|php|cs|cpp|hpp|s?css|html|vue|ya?ml|toml|sh|sql|txt)$/;
const HOST_NAME = /^(www\.|[\w.-]+\.(com|org|net|io|dev)($|\/))/;
const MAX_PATH_CHARS = 300;

/** The file that a piece of code or a link names, if it looks like one. */
export function placeOf(text: string): Place | undefined {
  const [, path, line] = (text.length <= MAX_PATH_CHARS && WHOLE.exec(text)) || [];
  if (!path || HOST_NAME.test(path) || /^[\\/]{2}/.test(path)) return undefined;
  if (!line && !/[\\/]/.test(path) && !FILE_ENDING.test(path)) return undefined;
  return { path, line: Number(line) || undefined };
}

/** Splits prose around the paths in it. There, a path needs a folder or a line: "Node.js" is a word. */
export function splitPlaces(text: string): (string | { text: string; place: Place })[] {
  const parts: ReturnType<typeof splitPlaces> = [];
  let end = 0;
  for (const { 0: run, index } of text.matchAll(/[\p{L}\p{N}_@.\\/~+:#-]{4,}/gu)) {
    const word = run.length <= MAX_PATH_CHARS ? run.replace(/[.:]+$/, "") : "";
    const place = /[/:]/.test(word) ? placeOf(word) : undefined;
    if (!place) continue;
    parts.push(text.slice(end, index), { text: word, place });
    end = index + word.length;
  }
  return [...parts, text.slice(end)];
}

/** What a Markdown link may do: open a web page or a file. Any other scheme leaves it as text. */
export function targetOf(href: string): { url: string } | { place: Place } | undefined {
  if (/^(https?:\/\/|mailto:)/i.test(href)) return { url: href };
  try {
    const [, path = "", line] = /^(.*?)(?:(?::|#L)(\d{1,7})(?:[:-]L?\d+)?)?$/.exec(decodeURIComponent(href)) ?? [];
    return /^$|[:#?]|^[\\/]{2}/.test(path) ? undefined : { place: { path, line: Number(line) || undefined } };
  } catch {
    return undefined;
  }
}
