import { createDocument } from "@mixmark-io/domino";
import TurndownService from "turndown";

const NEVER_TEXT =
  "script, style, noscript, template, svg, canvas, iframe, object, select, input, dialog, [aria-hidden=true]";
const FURNITURE =
  "nav, [role=navigation], [role=banner], [role=contentinfo], [role=search], body > header, body > footer, body > aside";
/** A `main` with less of the page's text than this is mislabelled. */
const MIN_MAIN_SHARE = 0.2;

/** The part of the DOM that is used here. The host is compiled without the DOM's types. */
export interface HtmlNode {
  nodeName: string;
  textContent: string;
  innerHTML: string;
  children: ArrayLike<HtmlNode>;
  parentNode: HtmlNode;
  getAttribute(name: string): string | null;
  querySelector(selector: string): HtmlNode | null | undefined;
  querySelectorAll(selector: string): ArrayLike<HtmlNode>;
  remove(): void;
}

/** A page's main content as Markdown, with absolute links. */
export function toMarkdown(html: string, url: string): string {
  const document = createDocument(html, true);
  const body = document.body;
  if (!body) return "";
  const title = document.title.trim();
  for (const node of Array.from(body.querySelectorAll(`${NEVER_TEXT}, ${FURNITURE}`))) node.remove();
  const main = body.querySelector("main, [role=main]");
  const content = main && main.textContent.length >= body.textContent.length * MIN_MAIN_SHARE ? main : body;
  const base = absolute(document.querySelector("base[href]")?.getAttribute("href") ?? url, url) ?? url;
  const text = converter(base).turndown(content.innerHTML).trim();
  return title && text && !text.startsWith("# ") ? `# ${title}\n\n${text}` : text;
}

function converter(base: string): TurndownService {
  const service = new TurndownService({ headingStyle: "atx", bulletListMarker: "-" });
  // The reader is a model, and a backslash in `snake_case` would end up in its code.
  service.escape = (text) => text;
  const rule = (tags: string, replacement: (content: string, node: HtmlNode) => string) =>
    service.addRule(tags, {
      filter: (node: HtmlNode) => tags.split(" ").includes(node.nodeName.toLowerCase()),
      replacement,
    });

  rule("a", (content, node) => {
    const href = node.getAttribute("href") ?? "#";
    const target = !href.startsWith("#") && absolute(href, base);
    if (!target) return /^[#¶§]$/.test(content.trim()) ? "" : content;
    return content.trim() && `[${oneLine(content)}](${target})`;
  });
  rule("img", (_, node) => {
    const alt = oneLine(node.getAttribute("alt") ?? "");
    return alt && `![${alt}](${absolute(node.getAttribute("src") ?? "", base) ?? ""})`;
  });
  // Run together, 2<sup>10</sup> would read as 210.
  rule("sup sub", (content, { nodeName }) => {
    const text = oneLine(content);
    if (!text || text.startsWith("[")) return text;
    return (nodeName === "SUP" ? "^" : "_") + (/^[\p{L}\d]+$/u.test(text) ? text : `(${text})`);
  });
  rule("del s strike", (content) => content && `~~${content}~~`);
  rule("code", (_, node) => {
    const code = oneLine(node.textContent);
    return code.includes("`") ? `\`\` ${code} \`\`` : code && `\`${code}\``;
  });
  rule("pre", (_, node) => {
    const classes = `${node.getAttribute("class")} ${node.querySelector("code")?.getAttribute("class")}`;
    const language = /\blang(?:uage)?-([\w+#-]+)/.exec(classes)?.[1] ?? "";
    const code = codeOf(node).trimEnd();
    const fence = "`".repeat((code.match(/`{3,}/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), 3));
    return `\n\n${fence}${language}\n${code}\n${fence}\n\n`;
  });
  // A table with code or tables in its cells is there for layout, and reads better as plain blocks.
  const tabular = (cell: HtmlNode) => !cell.parentNode.querySelector("pre, table");
  rule("th td", (content, node) =>
    tabular(node) ? `| ${oneLine(content).replaceAll("|", "\\|")} ` : `\n\n${content}\n\n`,
  );
  rule("tr", (content, node) => {
    const cells = Array.from(node.children);
    if (!cells.every(tabular)) return content;
    const heading = cells.every(({ nodeName }) => nodeName === "TH");
    return `\n${content}|${heading ? `\n${"| --- ".repeat(cells.length)}|` : ""}\n`;
  });
  rule("thead tbody tfoot", (content) => content);
  return service;
}

/** Highlighters often break lines with tags, which `textContent` drops. */
function codeOf(pre: HtmlNode): string {
  const lines = pre.innerHTML.replace(/(?:<br\b[^>]*>|\n)?(?:<\/span>)*(?:<\/div>)+\n?|<br\b[^>]*>/gi, "\n");
  return createDocument(`<pre>\n${lines}</pre>`).body?.textContent ?? "";
}

function absolute(href: string, base: string): string | undefined {
  const url = URL.canParse(href, base) ? new URL(href, base) : undefined;
  return url && /^https?:$/.test(url.protocol) ? url.href : undefined;
}

function oneLine(text: string): string {
  return text.replace(/\s+/g, " ").trim();
}
