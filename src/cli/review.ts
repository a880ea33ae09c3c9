import type { Engine } from "../app/engine.ts";
import { type Review, reviewOf } from "../app/review/review.ts";
import { accept, openReview, type ReviewRequest, reject, requestChanges } from "../app/review/verdict.ts";
import type { Chat, RunOptions } from "../chat/chat.ts";
import { codeOf, DrydockError, messageOf } from "../protocol/errors.ts";
import { describeFinding } from "../protocol/evidence.ts";
import { describeChangedGates, describeConflict, isPartial, type ReviewFile } from "../protocol/review.ts";
import { decodeText } from "../workspace/text/codec.ts";
import { type Flags, usage } from "./arguments.ts";
import { describeRequest } from "./asking.ts";
import { gitPatch, unifiedHunks } from "./patch.ts";
import { type Line, openTerminal, type Terminal } from "./terminal.ts";
import { jsonLine, plain, say } from "./terminal-text.ts";

const STYLES: Record<string, Line["style"]> = { "+": "green", "-": "red" };

/** `drydock diff` */
export async function printDiff(engine: Engine, flags: Flags): Promise<void> {
  const chat = await (flags.chat ? engine.chat(flags.chat) : engine.latestChat());
  const review = chat && reviewOf(chat);
  await review?.refresh();
  if (!review?.state.files.length) return say("There is no draft, so there is nothing to print.");
  const { files } = review.state;
  // Whoever was reading has gone, as after `| head`.
  process.stdout.on("error", () => {});
  if (process.stdout.isTTY && !flags.json) {
    const lines = await diffLines(review, files);
    if (process.stdin.isTTY && process.stderr.isTTY) await (await openTerminal()).page(lines);
    else process.stdout.write(plain(lines.map(({ text }) => `${text}\n`).join("")));
  } else {
    for (const file of files.filter(({ dropped }) => !dropped)) {
      const { path, from, kind } = file;
      const patch = await gitPatch(review, file);
      process.stdout.write(flags.json ? jsonLine({ path, from, kind, patch: patch.toString() }) : patch);
    }
  }
  for (const file of files.filter(isPartial)) {
    const why = file.conflict ? describeConflict(file) : `You dropped ${file.dropped ? "" : "part of "}${file.path}.`;
    say(`${why} That is left out.`);
  }
}

/** `--yes` accepts a whole draft, so the choices that the user has made about this one are applied before it can. */
export async function honourChoices(chat: Chat, run: RunOptions): Promise<boolean> {
  const review = reviewOf(chat);
  await review.sync();
  const dropped = review.rejected.map(({ path }) => path);
  if (dropped.length === 0) return false;
  const open = openReview(chat);
  if (open && !open.request.changedGates) return accept(review, { run });
  throw usage(`--yes would commit what you dropped in ${dropped.join(", ")}. Go on without it, or in the panel.`);
}

/** Shows the draft and takes the user's choices until they decide. False if they leave, which keeps the review open. */
export async function reviewOnTerminal(terminal: Terminal, chat: Chat, run: RunOptions): Promise<boolean> {
  const review = reviewOf(chat);
  const open = openReview(chat);
  if (!open) return true;
  const { command } = open.request;
  await review.refresh();
  if (!(await terminal.page(await diffLines(review, review.state.files)))) return false;

  /** Resolves to whether the review has ended. */
  async function act(line: string): Promise<boolean> {
    const [, letter, numbers = ""] = /^([fd])\s*([\d\s,-]*)$/i.exec(line.toLowerCase()) ?? [];
    const choice = command?.choices[Number(line) - 1]?.id;
    if (letter === "d") {
      await terminal.page(await diffLines(review, numbers ? filesNumbered(review, numbers) : review.state.files));
    } else if (letter === "f") {
      const given = numbers || (await terminal.ask("Files to drop or take back, such as 2 4-6: "));
      for (const file of given ? filesNumbered(review, given) : []) await review.choose(file.path, file.dropped);
    } else if (/^r$/i.test(line)) {
      const reason = await terminal.ask("What should change? ");
      if (!reason) return false;
      await review.setReason(reason);
      await requestChanges(review, { run });
      return true;
    } else if (command && open && /^w$/i.test(line)) {
      await chat.answer(open.id, { kind: "accept", withoutCommit: true }, run);
      return true;
    } else if (choice || /^y(es)?$/i.test(line)) {
      return (await settleConflicts(terminal, review)) && accept(review, { choice, run });
    } else if (/^n$/i.test(line) || (line.length > 1 && /\p{L}/u.test(line))) {
      // One stray letter or a number is a slip of the hand, and no reason to reject.
      if (!/^no?$/i.test(line)) await review.setReason(line);
      await reject(review, { run });
      return true;
    } else terminal.say(`"${line}" is not one of the choices.`);
    return false;
  }

  for (;;) {
    terminal.say(summary(review, open.request));
    const line = await terminal.ask(
      command
        ? "y to commit and run, w to run without the draft, n to skip the command, or a reason to skip it: "
        : "y to accept, n to reject, or a reason to reject: ",
    );
    if (line === undefined) return false;
    try {
      if (await act(line)) return true;
    } catch (error) {
      // These leave the review open, with every choice kept.
      if (!codeOf(error)?.startsWith("review.")) throw error;
      terminal.say(messageOf(error));
    }
  }
}

function summary({ state, chat }: Review, { message, command, changedGates, ...request }: ReviewRequest): string {
  const width = String(state.files.length).length;
  const rows = state.files.flatMap((file, index) => {
    const mark = file.dropped ? " " : isPartial(file) ? "-" : "x";
    return [
      `  ${String(index + 1).padStart(width)} [${mark}] ${title(file)}`,
      ...(file.conflict ? [`      ${describeConflict(file)}`] : []),
      ...file.comments.map(({ line, text }) => `      Your comment on line ${line}: ${text}`),
    ];
  });
  return [
    `Review: ${message}`,
    ...rows,
    ...chat.state.checks.map(({ name, status, stale }) => `  ${name}: ${status}${stale ? " (stale)" : ""}`),
    ...(chat.state.evidence?.findings ?? []).map((finding) => `  ${describeFinding(finding)}`),
    state.files.some(isPartial) &&
      `Accepting commits ${state.files.filter(({ dropped }) => !dropped).length} of ${state.files.length} files.`,
    request.protected.length > 0 && `This changes what Drydock or VS Code may do: ${request.protected.join(", ")}`,
    changedGates && describeChangedGates(changedGates),
    command && describeRequest(command),
    ...(command?.choices.map(({ label }, index) => index > 0 && `  ${index + 1}. ${label}`) ?? []),
    "f chooses files, d shows the diff again (d 2 for one file), and r requests changes.",
  ]
    .filter(Boolean)
    .join("\n");
}

function title({ kind, path, from, added, removed, binary }: ReviewFile): string {
  return `${from ? `renamed ${from} to` : kind} ${path} ${binary ? "(binary)" : `+${added} -${removed}`}`;
}

/** What accepting would change, decoded for reading. */
async function diffLines(review: Review, files: ReviewFile[]): Promise<Line[]> {
  const lines: Line[] = [];
  for (const file of files) {
    lines.push({ text: `--- ${title(file)}${file.dropped ? " (dropped)" : ""}`, style: "bold" });
    if (file.binary || file.dropped) continue;
    const { before, after } = await review.accepted(file.path);
    const hint = review.chat.draft.workspace.files.hint(file.path);
    const text = async (bytes: Uint8Array | null) => (bytes ? (await decodeText(bytes, hint)).text : "");
    for (const hunk of unifiedHunks(await text(before), await text(after))) {
      lines.push({
        text: `@@ -${hunk.oldStart},${hunk.oldLines} +${hunk.newStart},${hunk.newLines} @@`,
        style: "cyan",
      });
      for (const line of hunk.lines) lines.push({ text: line.replace(/\r$/, ""), style: STYLES[line.charAt(0)] });
    }
  }
  return lines;
}

function filesNumbered({ state: { files } }: Review, list: string): ReviewFile[] {
  const chosen = (list.match(/[^\s,]+/g) ?? []).flatMap((word) => {
    const [, first = 0, last = first] = /^(\d+)(?:-(\d+))?$/.exec(word) ?? [];
    if (+first >= 1 && +first <= +last && +last <= files.length) return files.slice(+first - 1, +last);
    throw new DrydockError("review.no_file", `"${word}" names no file. Give numbers from 1 to ${files.length}.`);
  });
  return [...new Set(chosen)];
}

/** Asks whose text stays in each file that has a conflict. False if the user backs out. */
async function settleConflicts(terminal: Terminal, review: Review): Promise<boolean> {
  await review.refresh();
  for (const file of review.state.files.filter(({ conflict, dropped }) => conflict && !dropped)) {
    const overlap = (await review.hunks(file.path)).flatMap(({ conflict, lines }) => (conflict ? lines : []));
    await terminal.page([
      { text: describeConflict(file), style: "yellow" },
      ...overlap.map((text) => ({ text, style: STYLES[text.charAt(0)] })),
    ]);
    const canReplace = file.conflict !== "unusable";
    const side = await terminal.ask(canReplace ? "m keeps yours (-), d uses Drydock's (+): " : "m leaves it out: ");
    if (side === "m") await review.resolveConflict(file.path, "mine");
    else if (side === "d" && canReplace) await review.resolveConflict(file.path, "draft");
    else return false;
  }
  return true;
}
