import type { Agent, HostReply } from "../../agent/agent.ts";
import type { Round } from "../../agent/run-state.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { CallResult, ToolCall } from "../../protocol/events.ts";
import { titleOf } from "../../protocol/reducer.ts";
import { decodeText } from "../../workspace/text/codec.ts";
import { LINE_BREAK } from "../../workspace/text/lines.ts";
import { type Call, editCall, readCall } from "./calls.ts";
import { changeCalls } from "./change.ts";
import { type Diagnosis, diagnose, digest } from "./failures.ts";
import { beyond, filesToChange, filesToConsult, namedFiles } from "./locate.ts";
import { mechanicalCalls } from "./mechanical.ts";
import { isTest, kindOf } from "./outline.ts";
import { Project } from "./project.ts";
import { excerpt } from "./regions.ts";
import { holds } from "./scoring.ts";
import { answer, choose, fenced } from "./small-model.ts";
import {
  describeTask,
  fixesBug,
  fixesTests,
  type Intent,
  pathsOfCalls,
  plainIntent,
  revisionOf,
  type Task,
  taskOf,
} from "./task.ts";

/** Times that the model writes the change, the first included. A Retry allows as many again. */
const MAX_TRIES = 3;
/** Of the files' text, for a question. */
const SOURCE_CHARS = 1500;
const FILES_LISTED = 40;
const SUBJECT_CHARS = 72;
/** The checks that tell whether code works. A linter's or a build's complaints are rarely a small model's to settle. */
const TELLING_CHECK = /test|type|vet|^check$/;
const WRITES = ["edit_file", "write_file", "apply_patch"];
const LARGER_MODEL = "Say more exactly what is to change and where, or choose a larger model.";

type Failed = { call: ToolCall; result: CallResult };

/**
 * Decides the next round of a guided run: read, change, check, commit, finish. It goes only by the journal's rounds
 * since the latest message, so a run can wait for a review and go on in another process.
 */
export class Driver {
  private readonly project: Project;
  private readonly task: Task;
  private readonly rounds: Round[];
  /** Those since the run began or was last retried. */
  private readonly recent: Round[];

  constructor(private readonly agent: Agent) {
    const { conversation, run } = agent.transcript.state;
    const since = conversation.events.findLast(({ type }) => type === "user.message")?.seq ?? 0;
    const isOwn = ({ reply }: Round) => reply.seq > since && reply.byHost;
    this.project = new Project(agent.draft, agent.signal);
    this.task = taskOf(conversation.events);
    this.rounds = run?.rounds.filter(isOwn) ?? [];
    this.recent = run?.rounds.slice(run.attempt.firstRound).filter(isOwn) ?? [];
  }

  async next(): Promise<HostReply> {
    const last = this.rounds.at(-1);
    if (!last) return this.begin();
    const step = stepOf(last);
    const failed = failureIn(last);
    const isRetry = this.recent.length === 0;
    if (isRetry && (failed?.result.code?.startsWith("check.") === false || !step)) {
      return this.written().length > 0 ? this.verify() : this.begin();
    }
    if (step === "check") return this.afterCheck(failed);
    if (step === "commit") return this.afterCommit(last, failed);
    if (failed?.result.code?.match(/^edit\.(no_match|ambiguous)$/) && this.hasTriesLeft) {
      // The user changed the file while the model was writing.
      return { calls: [readCall(String(failed.call.args.path))] };
    }
    if (failed) throw new DrydockError(failed.result.code ?? "", failed.result.text);
    if (step === "read_file") return this.afterRead(last);
    if (step && WRITES.includes(step)) return this.verify();
    // A question that joined the run has been answered, and the change before it is still to be committed.
    if (!step && this.agent.run.hasUncommittedWork()) return this.verify();
    const note = this.agent.transcript.state.conversation.events.findLast((event) => event.type === "note");
    throw beyond(`The run was told to go on, which guided mode cannot do: ${note?.text}`);
  }

  private async begin(): Promise<HostReply> {
    const { agent, task, project } = this;
    const { newImages } = agent.transcript.state.conversation;
    if (newImages.length > 0) agent.emit({ type: "notice", text: "Guided mode does not show images to the model." });
    const intent = task.isRevision ? "change" : (plainIntent(task.text) ?? (await this.askIntent()));
    if (intent === "command")
      throw beyond(
        "Guided mode changes files, answers questions and runs the project's checks, but no other command. Run it yourself, or choose the code profile.",
      );
    if (intent === "checks") return { calls: [{ name: "check", args: {} }] };
    if (intent === "question") {
      const paths = await filesToConsult(task, project);
      return paths.length > 0 ? { text: QUESTION, calls: paths.map(readCall) } : this.answerFrom([]);
    }
    const calls = await mechanicalCalls(task, project);
    if (calls) return { calls };
    const tests = agent.checks().names.filter((name) => name.includes("test"));
    const isBug = fixesTests(task) || fixesBug(task);
    return isBug && tests.length > 0 ? { calls: tests.map(checkCall) } : this.locate();
  }

  private async askIntent(): Promise<Intent> {
    // Asked whether it is "a change or a question", a small model calls every message a question.
    const message = describeTask(this.task, "A user sent this to a programmer");
    const prompt = `${message}\n\nWhat does the user want the programmer to do: edit the code, or explain something?`;
    const wish = await choose(this.agent, prompt, ["edit the code", "explain something"]);
    return wish === "explain something" ? "question" : "change";
  }

  private async locate(): Promise<HostReply> {
    const diagnosis = await this.diagnosis();
    const paths = diagnosis
      ? [await this.nextSuspect(diagnosis)]
      : await filesToChange(this.agent, this.task, this.project);
    return paths.length > 0 ? { calls: paths.map(readCall) } : this.change([]);
  }

  private afterRead(round: Round): Promise<HostReply> {
    const paths = round.calls.filter(({ name }) => name === "read_file").map(({ args }) => String(args.path));
    const isQuestion = round.reply.parts.some((part) => part.type === "text" && part.text === QUESTION);
    return isQuestion ? this.answerFrom(paths) : this.change(paths);
  }

  private async answerFrom(paths: string[]): Promise<HostReply> {
    const { agent, task, project } = this;
    const files = await Promise.all(paths.map((path) => project.open(path)));
    const sources = files.map(({ path, lines }) => {
      const shown = task.selection?.path === path ? lines.slice(task.selection.start, task.selection.end) : lines;
      return fenced(path, path, excerpt({ path, lines: shown }, task.terms, SOURCE_CHARS / files.length));
    });
    if (files.length === 0 || /\b(?:files|folders?|structure|project do)\b/i.test(task.text)) {
      const all = await project.paths();
      sources.unshift(`The project has ${all.length} files: ${all.slice(0, FILES_LISTED).join(", ")}`);
    }
    const prompt = [
      ...sources,
      describeTask(task, "Question"),
      "Answer briefly. If the text above does not tell, say so.",
    ];
    const text = await answer(agent, prompt.join("\n\n"));
    if (!text) throw beyond("The model's answer was empty. Ask again in other words, or choose a larger model.");
    return { text };
  }

  private async change(paths: string[]): Promise<HostReply> {
    const diagnosis = await this.diagnosis();
    const setback = this.rounds
      .map(failureIn)
      .findLast((failed) => /^(check|gate|review)\./.test(failed?.result.code ?? ""));
    const isRevision = setback?.result.code === "review.revise";
    let { task } = this;
    let context: string[] = [];
    if (isRevision) task = revisionOf(setback.result.text, task.text);
    else if (diagnosis) {
      task = { ...task, terms: [...diagnosis.terms, ...task.terms.filter(({ isName }) => isName)] };
      context = diagnosis.context;
    } else if (setback && this.written().length > 0) {
      context = [`After the first try at the task, a check fails with:\n${digest(setback.result.text)}`];
    }
    const isRetry =
      !isRevision &&
      this.rounds.filter(reads).filter(({ reply }) => pathsOfCalls(reply).at(-1) === paths.at(-1)).length > 1;
    const calls = await changeCalls(this.agent, this.project, { task, paths, context, isRetry });
    if (calls.length > 0) {
      const same = paths.filter((path) => !calls.some(({ args }) => args.path === path));
      return { text: same.length > 0 ? `The model found nothing to change in ${same.join(", ")}.` : undefined, calls };
    }
    if (diagnosis && diagnosis.suspects.length > 1 && this.hasTriesLeft) return this.locate();
    if (isRevision || setback?.result.code === "gate.failed")
      return { text: "The model changed nothing more.", calls: [this.commitCall()] };
    if (setback && this.agent.draft.changes.length > 0) throw this.stillFailing(setback);
    throw beyond(`The model found nothing to change in ${paths.join(", ")}. ${LARGER_MODEL}`);
  }

  private verify(): HostReply {
    const { names, gates } = this.agent.checks();
    const isCode = this.agent.draft.changes.some(({ path }) => kindOf(path) !== "prose");
    const due = names.filter((name) => isCode && TELLING_CHECK.test(name) && !gates.includes(name));
    return { calls: due.length > 0 ? due.map(checkCall) : [this.commitCall()] };
  }

  private async afterCheck(failed: Failed | undefined): Promise<HostReply> {
    if (plainIntent(this.task.text) === "checks") {
      return {
        text: failed ? `The checks did not pass:\n\n\`\`\`\n${digest(failed.result.text)}\n\`\`\`` : "The checks pass.",
      };
    }
    if (this.rounds.length === 1) return this.locate();
    if (failed?.result.code !== "check.failed") return { calls: [this.commitCall()] };
    const name = String(failed.call.args.name);
    const diagnosis = await this.diagnosis();
    const isWanted =
      diagnosis?.isObserved &&
      (await diagnose(failed.result.text, [], this.project))?.context[0] === diagnosis.context[0];
    if (!isWanted && !(diagnosis?.isObserved && fixesTests(this.task)) && (await this.failedBefore(name, failed))) {
      return { text: `The check ${name} fails without this change too.`, calls: [this.commitCall()] };
    }
    if (!this.hasTriesLeft) throw this.stillFailing(failed);
    return this.repair(failed);
  }

  /** Whether a check also fails without the draft, and no test fails that passed there. */
  private async failedBefore(name: string, { result: { detail } }: Failed): Promise<boolean> {
    const { draft, signal } = this.agent;
    const without = draft.changes.map(({ path }) => path);
    const old = (await this.agent.checks().runOn(name, { draft, without, signal }))?.result;
    const now = detail?.kind === "checks" ? (detail.results[0]?.tests?.failed ?? []) : [];
    return old?.status === "failed" && now.every((test) => old.tests?.failed.some((one) => one.name === test.name));
  }

  private async afterCommit(round: Round, failed: Failed | undefined): Promise<HostReply> {
    const { draft, transcript } = this.agent;
    const code = failed?.result.code;
    if (!failed || code === "review.rejected") {
      const commits = transcript.state.run?.commits.flatMap((id) => transcript.state.commits.get(id) ?? []) ?? [];
      const paths = [...new Set(commits.flatMap(({ commit }) => commit.files.map(({ path }) => path)))];
      return {
        calls: [
          {
            name: "finish",
            args: { summary: paths.length > 0 ? `Changed ${paths.join(", ")}.` : "Nothing was changed." },
          },
        ],
      };
    }
    const drafted = draft.changes.map(({ path }) => path);
    if (code === "review.revise") {
      const commented = drafted.filter((path) => failed.result.text.includes(`\n${path}:`));
      return { calls: (commented.length > 0 ? commented : drafted).map(readCall) };
    }
    if (code === "commit.conflict" && this.hasTriesLeft)
      return { calls: drafted.filter((path) => draft.isBlocked(path)).map(readCall) };
    // A draft that is sent again unchanged goes to the user, who may override the gate.
    if (code === "gate.failed" && !failed.result.text.includes("did not override")) {
      const isFresh = stepOf(this.rounds[this.rounds.indexOf(round) - 1]) !== "commit";
      if (isFresh) return this.hasTriesLeft ? this.repair(failed) : { calls: [this.commitCall()] };
    }
    throw new DrydockError(code ?? "", failed.result.text);
  }

  /** With a failing test to go by, the next try starts from the old code. Otherwise it mends the last one. */
  private async repair(failed: Failed): Promise<HostReply> {
    const { draft, transcript } = this.agent;
    const diagnosis = await this.diagnosis();
    const written = this.written().filter((path) => draft.changes.some((change) => change.path === path));
    if (!diagnosis) {
      const blamed = written.filter((path) => failed.result.text.includes(path) && !isTest(path));
      const path = blamed[0] ?? written[(this.recent.filter(reads).length + written.length - 1) % written.length];
      if (path) return { calls: [readCall(path)] };
      throw this.stillFailing(failed);
    }
    // The note says that the draft held changes before this run, which are not this run's to take back.
    const hadDraft = transcript.state.conversation.events.some(
      (event) => event.type === "note" && event.topic === "draft" && event.seq > (transcript.state.run?.seq ?? 0),
    );
    const reverts: Call[] = [];
    for (const path of hadDraft ? [] : written) {
      const { before } = await draft.versions(path);
      const text = before && (await decodeText(before, draft.workspace.files.hint(path))).text;
      if (text)
        reverts.push(editCall(await this.project.open(path), text.replace(/(\r\n|\r|\n)$/, "").split(LINE_BREAK)));
    }
    return { calls: [...reverts, readCall(await this.nextSuspect(diagnosis))] };
  }

  /** What the failing test shows, if the task is about one. `isObserved`: a check has been seen to fail in it. */
  private async diagnosis(): Promise<(Diagnosis & { isObserved: boolean }) | undefined> {
    const { task, project } = this;
    const [first] = this.rounds;
    const output = (first && stepOf(first) === "check" && failureIn(first)?.result.text) || "";
    if (!output && !fixesTests(task)) return undefined;
    const { references, targets } = await namedFiles(task, project);
    const tests = (await project.paths()).filter(isTest);
    const given = references.filter(isTest);
    const found = await diagnose(
      output,
      given.length === 0 && tests.length === 1 && fixesTests(task) ? tests : given,
      project,
    );
    const named = targets.flat();
    const suspects = named.length > 0 ? found?.suspects.filter((path) => named.includes(path)) : found?.suspects;
    const isMeant =
      fixesTests(task) || named.length > 0 || task.terms.some((term) => holds(found?.context[0] ?? "", term));
    return found && suspects?.length && isMeant
      ? { ...found, suspects, isObserved: found.context.length > 1 }
      : undefined;
  }

  private async nextSuspect({ suspects, terms, context }: Diagnosis): Promise<string> {
    const tried = this.rounds.filter(reads).map(({ reply }) => pathsOfCalls(reply).at(-1));
    const untried = suspects.filter((path) => !tried.includes(path));
    const [first = suspects[tried.length % suspects.length] as string] = untried;
    if (untried.length < 2) return first;
    const files = await Promise.all(untried.map((path) => this.project.open(path)));
    const sources = files.map((file) =>
      fenced(file.path, file.path, excerpt(file, terms, SOURCE_CHARS / files.length)),
    );
    this.agent.live({ type: "live.activity", text: "Looking for the bug" });
    return (
      (await choose(this.agent, [...sources, ...context, "Which file has the bug?"].join("\n\n"), untried)) ?? first
    );
  }

  private get hasTriesLeft(): boolean {
    return this.recent.filter(reads).length < MAX_TRIES;
  }

  private written(): string[] {
    const paths = this.rounds.flatMap(({ calls, results }) =>
      calls
        .filter(({ id, name }) => WRITES.includes(name) && results.get(id)?.code === undefined)
        .map(({ args }) => String(args.path)),
    );
    return [...new Set(paths)];
  }

  private commitCall(): Call {
    return { name: "commit", args: { message: titleOf(this.task.text.split("\n")[0] ?? "", SUBJECT_CHARS) } };
  }

  private stillFailing({ result }: Failed): DrydockError {
    return beyond(
      `The model could not make the checks pass. Its last try is in the draft, to review or discard. ${LARGER_MODEL}\n${digest(result.text)}`,
    );
  }
}

const QUESTION = "Looking for the answer.";

const checkCall = (name: string): Call => ({ name: "check", args: { name } });
const stepOf = (round: Round | undefined) => round?.calls.at(-1)?.name;
const reads = (round: Round) => stepOf(round) === "read_file";

function failureIn({ calls, results }: Round): Failed | undefined {
  for (const call of calls) {
    const result = results.get(call.id);
    if (result?.code) return { call, result };
  }
  return undefined;
}
