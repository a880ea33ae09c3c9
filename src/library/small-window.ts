import type { Profile } from "../protocol/profile.ts";

/** Up to this window, the full set of tools would take too much of it, and the model is most likely a small one. */
const SMALL_WINDOW = 16_384;
/** A small model fills in every optional parameter that it sees, mostly with paths that it makes up. */
const NARROWING = [
  ...["path", "glob", "regex", "context_lines", "limit"].map((name) => `search_files.${name}`),
  ...["glob", "depth"].map((name) => `list_files.${name}`),
  ...["line_count", "start_char", "max_chars"].map((name) => `read_file.${name}`),
];

export const isSmallWindow = (contextWindow: number): boolean => contextWindow <= SMALL_WINDOW;

/** The profile with its tools as this window's model should be told of them. A user's own is taken as written. */
export function fitToWindow(profile: Profile, contextWindow: number): Profile {
  const { origin, tools } = profile;
  const fits = origin !== "built-in" || tools.omit !== undefined || !isSmallWindow(contextWindow);
  return fits ? profile : { ...profile, tools: { ...tools, omit: NARROWING } };
}
