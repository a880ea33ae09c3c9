import type { ToolCall } from "../../src/protocol/events.ts";
import type { ToolLabel, ToolLabels } from "../../src/protocol/tool-label.ts";

export interface CallLook {
  icon: string;
  verb: string;
  subject: string;
  /** The subject is a file of the workspace. */
  path?: string;
  /** The subject says all that the arguments would. */
  known: boolean;
}

/** The one line that stands for a call. A call that failed or has not ended is never told in the past tense. */
export function describeCall(
  labels: ToolLabels,
  { name, args }: Pick<ToolCall, "name" | "args">,
  succeeded: boolean,
): CallLook {
  const label = labels[name];
  if (!label?.icon) {
    const first = Object.values(args).find((value) => typeof value === "string");
    return { icon: "tools", verb: name, subject: first ?? "", known: false };
  }
  if (discards(label, args)) {
    return { icon: "trash", verb: succeeded ? "Discarded" : "Discarding", subject: "the draft", known: true };
  }
  const { icon, doing, done, file, subject = file ? [file] : [], otherwise = "" } = label;
  const words = subject.map((argument) => [args[argument]].flat().filter((value) => typeof value === "string"));
  const all = words.flatMap((values) => values.join(", ") || []).join(" ");
  const given = label.extract
    ? [...all.matchAll(new RegExp(label.extract, "gm"))].map(([, part]) => part).join(", ")
    : all;
  return {
    icon,
    verb: succeeded ? done : doing,
    subject: (given || otherwise) + lineRange(args),
    path: (file && given) || undefined,
    known: !args.probe && !args.source,
  };
}

/** Nothing else shows that a draft was dropped. */
export const discards = ({ quiet }: ToolLabel, args: ToolCall["args"]): boolean => !!quiet && args.discard === true;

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

function lineRange({ start_line: start, line_count: count }: Record<string, unknown>): string {
  if (typeof start !== "number") return "";
  return typeof count === "number" ? `:${start}-${start + count - 1}` : `:${start}`;
}
