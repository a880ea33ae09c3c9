import type { ChatEvent, EventOf } from "../../protocol/events.ts";
import { escapeRegex } from "../../workspace/text/regex.ts";
import type { Span } from "./outline.ts";

/** What the user asks for, and what the host can tell from its words. */
export interface Task {
  text: string;
  /** The request before it, where this one leans on that. */
  earlier?: string;
  /** Words that look like paths, whether or not such files exist. */
  paths: string[];
  terms: Term[];
  /** Files that the user has open or attached, or that the last request was about. */
  nearby: string[];
  selection?: Span & { path: string };
  /** Attached text that is not a file, such as an error. */
  pasted: string[];
  /** It is the user's remarks on a draft. */
  isRevision?: boolean;
}

/** Something to search for. A name is written like code or quoted, and says far more than an ordinary word. */
export interface Term {
  text: string;
  isName: boolean;
  pattern: RegExp;
}

export type Intent = "change" | "question" | "checks" | "command";

/** Each costs a search of the project. */
const MAX_TERMS = 16;
const STOP_WORDS = new Set(
  `a about add after all also an and any are as at be because been before bug but by called can change code could
  create current currently delete did do does doesn don each edit end every everywhere file files fix for from function
  give gives had has have how if in instead into is isn it its just keep let like line make makes me method more must my
  named need new no not now of on one only or other our out please project put remove rename replace return returns
  right same set should so some take takes than that the their them then there these they this to too two up update us
  use used uses value want was way we what when where whether which while who why will with without would wrong you`.split(
    /\s+/,
  ),
);
const PATH = /(?<![\w:/.@-])(?:\.{0,2}\/)?(?:[\w.@-]+\/)*(?:[\w.-]*\.[A-Za-z]\w{0,11}|[A-Z][a-z]+file)(?![\w(/])/g;
const MENTION = /(?<!\S)@/g;
const QUOTED = /`([^`\n]{2,60})`|"([^"\n]{2,60})"|(?<!\w)'([^'\n]{2,60})'(?!\w)/g;
const WORD = /[\p{L}_$][\p{L}\p{N}_$]*(?:-[\p{L}\p{N}]+)*|\d[\d.]*\d/gu;
const POLITE = `(?:(?:please|now|also|then|ok|okay|and|just|(?:can|could|would|will) you|i want you to|let's),? )*`;
const CHANGE_VERBS =
  "add|append|insert|create|write|implement|make|fix|correct|change|set|update|bump|raise|lower|increase|decrease|rename|replace|remove|delete|drop|move|convert|refactor|extract|turn|enable|disable|switch|use|sort|swap|put|pin|export|handle|document|translate|rewrite|edit|upgrade|allow|ignore|comment|uncomment";
const CHANGE = new RegExp(
  String.raw`(?:^(?:in (?:the )?\S+ )?|[.!?:;,]\s+|\n|\band )${POLITE}(?:${CHANGE_VERBS})\b`,
  "i",
);
const QUESTION = new RegExp(
  String.raw`^(?:in \S+ )?${POLITE}(?:what|which|where|why|who|when (?:is|does|do|did)|how|is|are|does|do (?:we|i|you)|can (?:i|we)|should (?:i|we)|explain|describe|summari[sz]e|tell me|show me|walk me|i wonder|any idea|give me an? (?:overview|summary)|list|hi|hello|thanks|thank you)\b`,
  "i",
);
const THEN_CHANGE = new RegExp(String.raw`(?:[.!?]\s+|\n|\band )${POLITE}(?:${CHANGE_VERBS})\b`, "i");
const NEXT_CLAUSE = new RegExp(
  String.raw`(?:[.;]\s+|,? (?:and then|and|then) )(?=${POLITE}(?:${CHANGE_VERBS}|import|call|in)\b)`,
  "i",
);
const WRITE = String.raw`\b(?:add|write|create|implement)(?: and export)? (?:an? |the )?`;
const DEFINITION = "(?:function|method|class|helper|getter)";
const NEW_DEFINITION = [
  String.raw`(?:\w+ ){0,2}${DEFINITION} (?:called |named )?(?!(?:to|that|which|in|for|on|function)\b)\W?([\w$]+)`,
  String.raw`(?:new )?(?!(?:an?|new|helper|static|async)\b)\W?([\w$]+)(?:\([^)]*\))?\W? ${DEFINITION} (?!call)`,
  String.raw`\W?([\w$]+)\((?:[\w$, ]*)\)\W?,? (?:to \S+\.\w+,? )?(?:that|which)\b`,
].map((source) => new RegExp(WRITE + source, "i"));
const RUN_CHECKS = new RegExp(String.raw`^${POLITE}run (?:the |all |my )*(?:unit )?(?:tests?|checks?|linter)\b`, "i");
const COMMAND = new RegExp(`^${POLITE}(?:run|install|deploy|push|publish|start|launch|download|git|npm|pip) `, "i");
const LEANS_BACK =
  /^(?:now|also|and|then|no|actually|ok)\b|^\w+ (?:it|that|them)\b|\b(?:the same|as well|too|again|back)\b/i;
/** The lines with which the host passes on the remarks of a review. */
const REVISION = /^(?:Revise the draft\.|(?:.*\n)?The user asks for changes\..*)\n/;
const COMMENT = /^(\S+):(\d+)(?:-(\d+))?: /m;
const SELECTION = /^(.+):(\d+)(?:-(\d+))?$/;

/** The task of a conversation's latest message. */
export function taskOf(events: ChatEvent[]): Task {
  const messages = events.filter((event) => event.type === "user.message");
  const [previous, message] = [messages.at(-2), messages.at(-1)];
  const between = events.filter(({ seq }) => previous && message && seq > previous.seq && seq < message.seq);
  const hasJoined = previous !== undefined && !between.some(({ type }) => type === "run.ended");
  // A message that joins a run before anything is written adds to the task, and must not take its place.
  const isWritten = between.some((event) => event.type === "draft.changed" && event.patch.set?.length);
  const text = [hasJoined && !isWritten ? previous.text : "", message?.text].join("\n").trim();
  const touched = between.flatMap((event) => (event.type === "reply" ? pathsOfCalls(event) : []));
  const review = between.findLast((event) => event.type === "note" && event.topic === "review");
  const remarks = [text, review?.type === "note" ? review.text : ""].find((one) => REVISION.test(one));
  if (remarks) return { ...revisionOf(remarks, previous?.text ?? ""), nearby: touched };
  const followsUp = previous && (hasJoined ? isWritten : LEANS_BACK.test(text));
  const earlier = followsUp ? previous.text.trim() : undefined;
  const attachments = message?.attachments ?? [];
  const selected = attachments.map(({ label }) => SELECTION.exec(label)).find(Boolean);
  const [, path = "", first, last = first] = selected ?? [];
  const isFile = (label: string) => pathsIn(label).length > 0 && !label.includes(" ");
  const own = termsOf(text);
  const inherited = termsOf(earlier ?? "").filter((term) => !own.some(({ text }) => text === term.text));
  return {
    text,
    earlier,
    paths: pathsIn(text),
    terms: [...own, ...inherited].slice(0, MAX_TERMS),
    nearby: [...(followsUp ? touched : []), ...attachments.map(({ label }) => label.replace(SELECTION, "$1"))],
    selection: selected ? { path, start: Number(first) - 1, end: Number(last) } : undefined,
    pasted: attachments.flatMap(({ label, text }) => (text && !isFile(label) ? `${label}:\n${text}` : [])),
  };
}

/** The task of doing what the user's remarks on a draft ask for. A comment on a line selects that line. */
export function revisionOf(remarks: string, earlier: string): Task {
  const words = remarks.replace(REVISION, "").trim();
  const [, path, first, last = first] = COMMENT.exec(words) ?? [];
  const text = words.replace(COMMENT, "");
  const selection = path ? { path, start: Number(first) - 1, end: Number(last) } : undefined;
  const terms = [...termsOf(text), ...termsOf(earlier)].slice(0, MAX_TERMS);
  return { text, earlier, paths: pathsIn(text), terms, nearby: [], selection, pasted: [], isRevision: true };
}

/** The clauses of a task that are about one file, if it has others for other files. */
export function partFor(task: Task, path: string): Task | undefined {
  const clauses = task.text.split(NEXT_CLAUSE);
  const isAbout = (clause: string) => pathsIn(clause).some((written) => `/${path}`.endsWith(`/${written}`));
  const own = clauses.filter((clause) => isAbout(clause) || pathsIn(clause).length === 0);
  const first = clauses.findIndex(isAbout);
  if (first < 0 || own.length === clauses.length) return undefined;
  const earlier =
    clauses
      .slice(0, first)
      .filter((clause) => !own.includes(clause))
      .join(". ") || task.earlier;
  // A small model does not look for what "it" stands for.
  const added = definitionAskedFor({ ...task, text: earlier ?? "" });
  const text = own.join(". ").replace(/(?<=\b(?:use|call|import)s? )it\b/i, (it) => added ?? it);
  return { ...task, text, earlier, terms: termsOf(`${text} ${earlier ?? ""}`).slice(0, MAX_TERMS) };
}

export function pathsOfCalls({ parts }: EventOf<"reply">): string[] {
  return parts.flatMap((part) => (part.type === "call" && typeof part.args.path === "string" ? part.args.path : []));
}

export function pathsIn(text: string): string[] {
  return [...new Set(text.replaceAll("\\", "/").replace(MENTION, "").match(PATH))].map((path) =>
    path.replace(/^\.\//, ""),
  );
}

/** Names first, since only the first terms are searched for. */
export function termsOf(text: string): Term[] {
  // In `user.name` both words count, and in `user.js` neither does.
  const rest = text.replace(PATH, (path) =>
    /\.(\w{1,2}|tsx|jsx|[cm]js|css|html|json|ya?ml|toml|ini|txt)$/.test(path) ? " " : path,
  );
  const terms = new Map<string, Term>();
  const add = (word: string, isName: boolean) => {
    if (terms.has(word) && !isName) return;
    terms.set(word, { text: word, isName, pattern: isName ? namePattern(word) : new RegExp(stemOf(word), "i") });
  };
  for (const match of rest.matchAll(QUOTED)) if (match[0].slice(1, -1).trim()) add(match[0].slice(1, -1), true);
  for (const { 0: word, index } of rest.matchAll(WORD)) {
    const around = rest.slice(Math.max(0, index - 10), index + word.length + 10);
    const isCalledCode = new RegExp(
      `(?:function|method|class) ${escapeRegex(word)}\\b|\\b${escapeRegex(word)} (?:function|method|class)`,
    ).test(around);
    const isCommon = STOP_WORDS.has(word.toLowerCase());
    const isOldValue = /^\d/.test(word) && /(?:instead of|rather than|from|not) $/.test(rest.slice(0, index));
    if (word.includes("-")) add(word, true);
    if (isDistinctive(word) || isOldValue || rest[index + word.length] === "(" || (isCalledCode && !isCommon))
      add(word, true);
    else
      for (const piece of word.toLowerCase().split("-"))
        if (piece.length > 1 && !STOP_WORDS.has(piece)) add(piece, false);
  }
  return [...terms.values()].sort((a, b) => Number(b.isName) - Number(a.isName));
}

/** Whether a word can only be a name from code: `maxAge`, `max_age`, `MAX_AGE`. */
export function isDistinctive(word: string): boolean {
  return /[a-z\d][A-Z]|\w_\w/.test(word);
}

export function namePattern(name: string, flags = ""): RegExp {
  const edge = (character: string | undefined) => (/\w/.test(character ?? "") ? "\\b" : "");
  return new RegExp(edge(name[0]) + escapeRegex(name) + edge(name.at(-1)), flags);
}

/** A pattern that finds "retry" for "retries". A short word must begin a word, or "port" would find every import. */
function stemOf(word: string): string {
  const stem = escapeRegex(word.length > 4 ? word.replace(/(?:ies|ing|ed|es|[sye])$/, "") : word);
  if (/^\d/.test(word)) return `(?:^|[^\\d.])${stem}(?:\\D|$)`;
  return stem.length > 4 ? stem : `(?:^|[^a-z])${stem}${stem.length < 3 ? "(?:[^a-z]|$)" : ""}`;
}

/** Undefined where the words leave it open, as they do in any language but English. */
export function plainIntent(text: string): Intent | undefined {
  if (THEN_CHANGE.test(text) && !/^[^.!?]*\?$/.test(text)) return "change";
  if (QUESTION.test(text)) return "question";
  if (RUN_CHECKS.test(text)) return "checks";
  if (COMMAND.test(text)) return "command";
  if (CHANGE.test(text)) return "change";
  if (/[?？]$/.test(text)) return "question";
  return /\b(?:should|must|instead of|needs? to|fails?|failing|passing|crash(?:es)?|broken|wrong|get rid)\b/i.test(text)
    ? "change"
    : undefined;
}

/** The name of the function, method or class that the task asks to have written. */
export function definitionAskedFor({ text }: Task): string | undefined {
  return NEW_DEFINITION.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
}

/** The word after "use" or "call", which may name a function that the change must call. */
export const nameToUse = ({ text }: Task): string | undefined =>
  /(?<!(?:not|n't|never) )\b(?:us(?:es?|ing)|calls?) `?([\w$]+)/i.exec(text)?.[1];

export const mentions = ({ text, earlier = "" }: Task, name: string): boolean =>
  namePattern(name, "i").test(`${text}\n${earlier}`);

export const removes = ({ text }: Task): boolean =>
  /\b(?:remov|delet|drop|get rid|strip|mov(?:e|ing)\b|inline|no longer)/i.test(text);

export const replaces = ({ text }: Task): boolean =>
  /\b(?:renam|replac|rewrit|convert|refactor|merg|split|translat|instead)/i.test(text);

export const adds = ({ text }: Task): boolean => /\b(?:add|append|insert|create|write|new)\b/i.test(text);

/** Nothing that exists is to change for what it adds, exports aside. */
export const onlyAdds = ({ text }: Task): boolean =>
  text
    .split(NEXT_CLAUSE)
    .slice(1)
    .every((clause) => /^export\b/i.test(clause));

export const isEverywhere = ({ text }: Task): boolean =>
  /\b(?:everywhere|throughout|wherever|callers?|call sites?|usages?|both|all (?!the tests|tests)|every\b)/i.test(text);

/** The tests say what is wanted, so the code must change and they must not. */
export const fixesTests = (task: Task): boolean =>
  /(?:\b|_)tests?(?:\b|_)/i.test(task.text) &&
  /\b(?:fail|pass(?:es|ing)?\b|red\b|green\b|broke)/i.test(task.text) &&
  !writesTests(task);

export const fixesBug = ({ text }: Task): boolean => /\b(?:fix|bug)\b/i.test(text) && !/\b(?:typo|spell)/i.test(text);

export const writesTests = ({ text }: Task): boolean =>
  /(?<!(?:not|n't|never) )\b(?:add|write|create|update|change|remove|delete|rename)\s+(?:[\w-]+\s+){0,2}tests?\b|\btest is (?:wrong|out)/i.test(
    text,
  );

/** The task as the model is told it. */
export function describeTask({ text, earlier, pasted }: Task, label = "Task"): string {
  return [...pasted, earlier && `The request before this one: ${earlier}`, `${label}: ${text}`]
    .filter(Boolean)
    .join("\n\n");
}
