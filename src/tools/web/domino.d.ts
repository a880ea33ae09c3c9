// The package's own declarations name another module, and need the DOM's types.
declare module "@mixmark-io/domino" {
  type HtmlNode = import("./markdown.ts").HtmlNode;
  export function createDocument(html: string, force?: boolean): HtmlNode & { title: string; body: HtmlNode | null };
}
