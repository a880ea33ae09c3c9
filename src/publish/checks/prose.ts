import type { Submission } from "./check.ts";

const FENCED = /^[ \t]*(`{3,}|~{3,}).*\n[\s\S]*?^[ \t]*\1/gm;

/** What a submission claims in its own words. Quoted code may hold anything that looks like a citation. */
export function proseOf({ summary, result }: Submission): string {
  return [summary, ...stringsIn(result)].join("\n").replace(FENCED, "");
}

function stringsIn(value: unknown): string[] {
  if (typeof value === "string") return [value];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}
