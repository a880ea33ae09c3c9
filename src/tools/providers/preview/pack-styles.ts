import { decodeUserText } from "../../../library/user-files.ts";
import { dataUrl } from "../draft-files.ts";
import { type PageFiles, urlOf } from "./page-files.ts";

/** Comments and plain strings are matched too, so that what looks like a reference inside them is passed over. */
const REFERENCE =
  /\/\*[\s\S]*?\*\/|(@import\s*)?(?:url\(\s*(?:"([^"\n]*)"|'([^'\n]*)'|([^\s"'()]*))\s*\)|"([^"\n]*)"|'([^'\n]*)')/gi;

/** Embeds the images, fonts and imports of some CSS. `within` are the sheets that led here. */
export function packStyles(css: string, base: string, files: PageFiles, within: string[] = []): Promise<string> {
  return replaceEach(css, REFERENCE, async ([, imported, double, single, bare, doubleText, singleText]) => {
    const reference = double ?? single ?? bare ?? (imported && (doubleText ?? singleText));
    if (!reference) return undefined;
    if (imported) {
      const sheet = await packStylesheet(reference, base, files, within);
      return sheet && `@import url(${sheet})`;
    }
    const found = await files.load(reference, base);
    return found && `url(${dataUrl(found)})`;
  });
}

export async function packStylesheet(reference: string, base: string, files: PageFiles, within: string[] = []) {
  const found = await files.load(reference, base);
  if (!found) return undefined;
  const { path, bytes } = found;
  const css = within.includes(path) ? "" : await decodeUserText(bytes);
  return dataUrl(
    { path, bytes: Buffer.from(await packStyles(css, urlOf(path), files, [...within, path])) },
    "text/css",
  );
}

/** A match for which `replacement` gives undefined stays. */
export async function replaceEach(
  text: string,
  pattern: RegExp,
  replacement: (match: RegExpExecArray) => Promise<string | undefined>,
): Promise<string> {
  let result = "";
  let at = 0;
  for (const match of text.matchAll(pattern)) {
    result += text.slice(at, match.index) + ((await replacement(match)) ?? match[0]);
    at = match.index + match[0].length;
  }
  return result + text.slice(at);
}
