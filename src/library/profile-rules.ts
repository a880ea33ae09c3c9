import type { Profile } from "../protocol/profile.ts";
import type { ReviewMode } from "../protocol/settings.ts";
import { Glob, isGlob } from "../workspace/paths/glob.ts";
import { foldName } from "./fields.ts";

/** From the strictest to the loosest. */
const REVIEW_MODES: ReviewMode[] = ["ask", "auto", "each-round"];

/** Deny wins. Names may be globs. */
export function allowsTool({ tools }: Profile, name: string): boolean {
  return isListed(tools.allow, name) && !isListed(tools.deny, name);
}

/**
 * Whether a loadable tool is loaded from the start: `allow` names it outright, or matches it by a glob and leaves
 * the model no way to load it.
 */
export function listsTool(profile: Profile, name: string): boolean {
  const { allow } = profile.tools;
  if (!allow || !allowsTool(profile, name)) return false;
  return allow.some((entry) => foldName(entry) === foldName(name)) || !allowsTool(profile, "load_tools");
}

/** Whether any tool whose name starts with `prefix` could be allowed. */
export function mayAllowPrefix({ tools }: Profile, prefix: string): boolean {
  const start = foldName(prefix);
  const fixed = (entry: string) => foldName(entry.replace(/[*?{[].*/s, "").replaceAll("/", ""));
  const reaches = (entry: string) =>
    fixed(entry).startsWith(start) || (isGlob(entry) && start.startsWith(fixed(entry)));
  const takesAll = (entry: string) => /^[^?{[*]*\*+$/.test(entry) && matchesName(entry, prefix);
  const denied = !tools.deny.some(excludes) && tools.deny.some(takesAll);
  return !denied && grants(tools.allow ?? ["**"]).some(reaches);
}

/** The entries of a profile's tool lists that match none of today's tools. They stay in the profile. */
export function absentTools({ tools, origin }: Profile, available: readonly string[]): string[] {
  if (origin === "built-in") return [];
  // A glob that denies a whole MCP server keeps it from starting, so its tools are always absent.
  const denied = tools.deny.filter((entry) => !isGlob(entry));
  const entries = new Set([...(tools.allow ?? []), ...denied, ...Object.keys(tools.descriptions)]);
  return [...entries].filter((entry) => !available.some((name) => matchesName(entry, name)));
}

/** Whether a name is in a profile's list of tools, skills or delegates. An absent list holds everything; `!` excludes. */
export function isListed(list: readonly string[] | undefined, name: string): boolean {
  if (!list) return true;
  const matches = (entry: string) => matchesName(entry.replace(/^!/, ""), name);
  return grants(list).some(matches) && !list.filter(excludes).some(matches);
}

/** A project's profile comes from a repository, so it can only tighten the user's setting. */
export function reviewModeOf(profile: Profile, user: ReviewMode): ReviewMode {
  const wanted = profile.review ?? user;
  return profile.origin === "project" && isLooser(wanted, user) ? user : wanted;
}

/** Whether `to` may do anything that `from` may not. Where two globs cannot be compared, the answer is yes. */
export function widens(from: Profile, to: Profile): boolean {
  const staysDenied = (denied: string) =>
    to.tools.deny.some((entry) => coversName(entry, denied)) ||
    to.tools.allow?.every((entry) => !isGlob(entry) && !matchesName(denied, entry));
  const usable = to.tools.allow?.filter((name) => !to.tools.deny.some((entry) => coversName(entry, name)));
  return !(
    isWithin(from.tools.allow, usable, coversName) &&
    from.tools.deny.every(staysDenied) &&
    isWithin(from.read, to.read, coversPath) &&
    isWithin(from.write, to.write, coversPath) &&
    isWithin(from.skills, to.skills, coversName) &&
    (!allowsTool(to, "delegate") || isWithin(from.delegates, to.delegates, coversName)) &&
    !REVIEW_MODES.some((user) => isLooser(reviewModeOf(to, user), reviewModeOf(from, user)))
  );
}

function isWithin(outer: string[] | undefined, inner: string[] | undefined, covers: typeof coversName): boolean {
  if (!outer) return true;
  if (inner?.length === 0) return true;
  return (
    outer.filter(excludes).every((entry) => inner?.includes(entry)) &&
    grants(inner ?? ["**"]).every((entry) => grants(outer).some((wider) => covers(wider, entry)))
  );
}

function excludes(entry: string): boolean {
  return entry.startsWith("!");
}

/** A list of exclusions alone grants everything else. */
function grants(list: readonly string[]): string[] {
  return list.length > 0 && list.every(excludes) ? ["**"] : list.filter((entry) => !excludes(entry));
}

function coversName(wider: string, entry: string): boolean {
  return wider === entry || /^\*+$/.test(wider) || (!isGlob(entry) && matchesName(wider, entry));
}

function coversPath(wider: string, entry: string): boolean {
  if (wider === entry || wider === "**") return true;
  const folder = wider.replace(/\*\*$/, "");
  return folder !== wider && folder.endsWith("/") && !isGlob(folder) && entry.startsWith(folder);
}

function matchesName(entry: string, name: string): boolean {
  if (!isGlob(entry)) return foldName(entry) === foldName(name);
  const spell = (text: string) => text.toLowerCase().replace(/[-/]/g, "_");
  return new Glob(spell(entry)).matches(spell(name));
}

function isLooser(a: ReviewMode, b: ReviewMode): boolean {
  return REVIEW_MODES.indexOf(a) > REVIEW_MODES.indexOf(b);
}
