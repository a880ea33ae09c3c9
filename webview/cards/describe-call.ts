export interface CallLook {
  icon: string;
  verb: string;
  subject: string;
  /** The subject is a file of the workspace. */
  path?: string;
  /** The subject says all that the arguments would. */
  known: boolean;
}

type Look = [icon: string, doing: string, done: string, argument: string];

const LOOKS = new Map<string, Look>([
  ["read_file", ["file", "Reading", "Read", "path"]],
  ["list_files", ["list-tree", "Listing", "Listed", "path"]],
  ["search_files", ["search", "Searching for", "Searched for", "query"]],
  ["edit_file", ["edit", "Editing", "Edited", "path"]],
  ["apply_patch", ["edit", "Editing", "Edited", "path"]],
  ["write_file", ["new-file", "Writing", "Wrote", "path"]],
  ["shell", ["terminal-bash", "Running in the draft", "Ran in the draft", "command"]],
  ["run_command", ["terminal", "Running", "Ran", "command"]],
  ["check", ["beaker", "Checking", "Checked", "name"]],
  ["commit", ["git-commit", "Committing", "Committed", "message"]],
  ["finish", ["check", "Finishing", "Finished", ""]],
  ["ask_user", ["question", "Asking", "Asked", "question"]],
  ["plan", ["checklist", "Planning", "Planned", ""]],
  ["quiz", ["mortar-board", "Preparing a quiz", "Quizzed", ""]],
  ["topics", ["mortar-board", "Going over your topics", "Went over your topics", ""]],
  ["delegate", ["type-hierarchy-sub", "Delegating", "Delegated", "task"]],
  ["preview_html", ["browser", "Previewing", "Previewed", "path"]],
  ["render_svg", ["file-media", "Rendering", "Rendered", "path"]],
  ["render_diagram", ["type-hierarchy", "Drawing a diagram", "Drew a diagram", "path"]],
  ["load_tools", ["tools", "Loading", "Loaded", "names"]],
]);

/** The one line that stands for a call. A call that failed or has not ended is never told in the past tense. */
export function describeCall(name: string, args: Record<string, unknown>, succeeded: boolean): CallLook {
  if (name === "commit" && args.discard === true) {
    return { icon: "trash", verb: succeeded ? "Discarded" : "Discarding", subject: "the draft", known: true };
  }
  const look = LOOKS.get(name);
  if (!look) {
    const first = Object.values(args).find((value) => typeof value === "string");
    return { icon: "tools", verb: name, subject: first ?? "", known: false };
  }
  const [icon, doing, done, argument] = look;
  const patched = name === "apply_patch" ? patchedFiles(args.input) : [];
  const value = patched.length > 0 ? patched : args[argument];
  const given = Array.isArray(value) ? value.join(", ") : typeof value === "string" ? value : "";
  const path = argument === "path" && name !== "list_files" && patched.length < 2 && given ? given : undefined;
  const subject = given || (name === "list_files" ? String(args.glob ?? "files") : name === "check" ? "the draft" : "");
  return {
    icon,
    verb: succeeded ? done : doing,
    subject: subject + lineRange(args),
    path,
    known: !args.probe && !args.source,
  };
}

/** What the user did to a call, which is no failure of the call's. */
const BY_THE_USER: [RegExp, string][] = [
  [/^approval\.denied$|^review\.rejected$/, "refused"],
  [/^call\.skipped$|^review\.(skipped|revise)/, "not run"],
  [/\.(stopped|interrupted)$/, "stopped"],
];

/** The word for a call that ended with this code. */
export function unfinishedAs(code: string): string {
  return BY_THE_USER.find(([pattern]) => pattern.test(code))?.[1] ?? "failed";
}

function patchedFiles(patch: unknown): string[] {
  return [...String(patch).matchAll(/^\*\*\* (?:Add|Delete|Update) File: *(.+)$/gm)].map(([, path = ""]) =>
    path.trim(),
  );
}

function lineRange({ start_line: start, line_count: count }: Record<string, unknown>): string {
  if (typeof start !== "number") return "";
  return typeof count === "number" ? `:${start}-${start + count - 1}` : `:${start}`;
}
