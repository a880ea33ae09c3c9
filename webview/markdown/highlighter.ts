import DOMPurify from "dompurify";
import hljs from "highlight.js/lib/common";

const SPANS_ONLY = { ALLOWED_TAGS: ["span"], ALLOWED_ATTR: ["class"], ALLOW_DATA_ATTR: false, ALLOW_ARIA_ATTR: false };

/** The only HTML that the panel ever parses. Undefined for a language that is not known. */
export function highlight(code: string, language: string): string | undefined {
  if (!hljs.getLanguage(language)) return undefined;
  return DOMPurify.sanitize(hljs.highlight(code, { language, ignoreIllegals: true }).value, SPANS_ONLY);
}
