const FENCED = /^[ \t]*(`{3,}|~{3,})[ \t]*mermaid\b.*\r?\n([\s\S]*?)^[ \t]*\1/gm;

/** The source of each `mermaid` block of some Markdown. */
export function mermaidBlocks(markdown: string): string[] {
  return [...markdown.matchAll(FENCED)].map((match) => match[2] ?? "");
}
