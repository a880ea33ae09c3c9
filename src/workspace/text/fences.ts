const FENCE = /^\s*(?:[-*+>] +|\d+[.)] +)*(`{3,}(?=[^`]*$)|~{3,})(.*)$/;

/** For each line of Markdown, whether it is in a fenced code block. Only a bare fence of its kind and length ends one. */
export function fencedLines(lines: readonly string[]): boolean[] {
  let opening: string | undefined;
  return lines.map((line) => {
    const [, fence, info = ""] = FENCE.exec(line) ?? [];
    const wasOpen = opening !== undefined;
    if (opening === undefined) opening = fence;
    else if (fence?.startsWith(opening) && !info.trim()) opening = undefined;
    return wasOpen || fence !== undefined;
  });
}
