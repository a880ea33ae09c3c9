import type { HostRule } from "../../publish/checks/check.ts";

/** Host rules for a profile's `acceptance.checks`. They judge a submission, and their code is loaded on first use. */
export const specialistRules: Record<string, HostRule> = {
  "cited-lines": async (options) => (await import("./cited-lines.ts")).citedLines(options),
  "cited-pages": async (options) => (await import("./cited-pages.ts")).citedPages(options),
  "files-made": async (options) => (await import("./files-made.ts")).filesMade(options),
  "render-seen": async (options) => (await import("./render-seen.ts")).renderSeen(options),
};
