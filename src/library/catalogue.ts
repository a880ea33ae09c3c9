import { clip } from "./front-matter.ts";

/** Every request carries a catalogue. Past this, descriptions shrink to share it. */
const MAX_CATALOGUE_CHARS = 16_000;
/** A description shorter than this tells the model nothing. */
const MIN_DESCRIPTION_CHARS = 40;

/** A line for each file that the model may read. What still does not fit is counted, and can be listed at `mount`. */
export function catalogueLines(
  entries: { path: string; description: string }[],
  maxChars: number,
  mount: string,
): string[] {
  const budget = Math.min(maxChars, MAX_CATALOGUE_CHARS);
  const linesAt = (limit: number) => entries.map(({ path, description }) => `- ${path}: ${clip(description, limit)}`);
  let limit = Math.max(...entries.map(({ description }) => description.length));
  while (limit > MIN_DESCRIPTION_CHARS && linesAt(limit).join("\n").length > budget) limit = Math.floor(limit * 0.8);

  let used = 0;
  const lines = linesAt(limit).filter((line) => {
    used += line.length + 1;
    return used <= budget + 1;
  });
  if (lines.length < entries.length) lines.push(`- ${entries.length - lines.length} more under ${mount}`);
  return lines;
}
