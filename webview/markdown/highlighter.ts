import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";

const SPANS_ONLY = { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"], ALLOW_DATA_ATTR: false, ALLOW_ARIA_ATTR: false };

/** A stretch of a line, and the classes that colour it. */
export interface Token {
  text: string;
  classes?: string;
}

/** The only HTML that the panel ever parses. Undefined for a language that is not known. */
export function highlight(code: string, language: string): string | undefined {
  if (!hljs.getLanguage(language)) return undefined;
  return DOMPurify.sanitize(hljs.highlight(code, { language, ignoreIllegals: true }).value, SPANS_ONLY);
}

/** The tokens of each line. They are read together, since a comment or a string may span several. */
export function highlightLines(lines: string[], language: string): Token[][] | undefined {
  const html = highlight(lines.join("\n"), language);
  if (html === undefined) return undefined;
  const template = Object.assign(document.createElement("template"), { innerHTML: html });
  const walker = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  const tokens: Token[][] = [[]];
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    const classes = node.parentElement?.className;
    for (const [index, text] of (node.nodeValue ?? "").split("\n").entries()) {
      if (index > 0) tokens.push([]);
      tokens.at(-1)?.push({ text, classes });
    }
  }
  return tokens;
}
