import path from "node:path";
import { decodeUserText } from "../../library/user-files.ts";
import type { CheckResult } from "../../protocol/checks.ts";
import type { TestReport } from "../../protocol/evidence.ts";
import { lstat } from "../../sandbox/disk.ts";
import { describeLeftRunning, type ProcessResult } from "../../sandbox/processes/process.ts";
import { secretFilter } from "../../sandbox/processes/secret-values.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxTree } from "../../sandbox/tree.ts";
import { sameContent } from "../../workspace/file-state.ts";
import { withArguments } from "./check-arguments.ts";
import { inputsOf } from "./command-inputs.ts";
import { leavesCopy, unguardedPython } from "./copy-escapes.ts";
import type { DraftView } from "./draft-view.ts";
import {
  changedSources,
  findStaleBuilds,
  missesBuild,
  namesBuild,
  neverBuilds,
  type StaleBuild,
} from "./stale-builds.ts";

/** Of a pass, the model needs only the summary at the end. */
const TAIL_CHARS = 2000;
const FILES_NAMED = 8;
/** How a shell or bubblewrap passes on that its child got SIGKILL, as when memory runs out. */
const KILLED = 137;
/** How shells report a program that is not installed. A missing script is worded otherwise, and a draft can add one. */
const NO_PROGRAM = /: (?:command )?not found\b|^Could not start|Unknown command/m;
/** A daemon cannot see an overlay, and sudo does not work in one. */
const NEEDS_COPY = /\b(docker|podman|nerdctl|vagrant|sudo|doas)\b/;

export interface Verdict {
  status: CheckResult["status"];
  /** Identifies the files that it is about. */
  tree: string;
  text: string;
  tests?: TestReport;
}

/** One run of an approved command. */
export interface CommandJob {
  command: string;
  args: string[];
  timeoutS: number;
  confined: boolean;
  /** The JUnit file that it writes. */
  junit?: string;
  /** Names its build output, which lasts from run to run. */
  scratch: string;
  /** The chat whose plain installs it takes. */
  chat?: string;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  output?(text: string): void;
}

/** How a command ended, and what else bears on that. */
interface Attempt extends ProcessResult {
  /** As it was run, with its arguments. */
  command: string;
  timedOut: boolean;
  junit?: string;
  /** Why it may not have run on the view's files. */
  doubts: string[];
  notes: string[];
}

/** Runs a command on the view's files. Exit code 0 is a pass only if nothing suggests that it ran on other files. */
export async function runCommandCheck(job: CommandJob, view: DraftView, sandbox: Sandbox): Promise<Verdict> {
  const { scratch, confined, env, signal } = job;
  const [inputs, changed] = await Promise.all([inputsOf(job.command, view), changedSources(view)]);
  const commands = [job.command, ...inputs.scripts.values()].join("\n");
  const stale = await findStaleBuilds(view, changed);
  const copy = !confined && NEEDS_COPY.test(commands);
  // Naming the tree looks at every file. A copy is named before it is made, so that an edit in between makes the result
  // stale. An overlay shows the disk as it is, and is named while the command runs.
  const identify = () => sandbox.treeOf(view.overlay, signal);
  const copied = copy || (await sandbox.status()).backEnd === "copy" ? await identify() : undefined;
  const tree = await sandbox.open({
    ...{ scratch, confined, copy, signal },
    files: view.overlay,
    installsOf: job.chat,
    resetPackages: true,
    without: stale.flatMap(({ outputs }) => outputs),
    visible: confined ? await view.visibility() : undefined,
  });
  try {
    const culprit = copied && leavesCopy(job.command, inputs, view, tree, env.HOME);
    if (culprit) {
      const text = `It was not run: ${culprit} names the workspace by its absolute path, so it would use the user's files instead of the draft. Make that path relative.`;
      return { status: "unverified", tree: copied, text };
    }
    const [attempt, id] = await Promise.all([runWithBuilds(job, commands, view, tree, stale), copied ?? identify()]);
    if (attempt.exitCode === 0) {
      const doubts = [await neverBuilds(commands, view, changed), await unguardedPython(commands, view, tree, job)];
      attempt.doubts.push(...doubts.filter((doubt) => doubt !== undefined));
    }
    signal.throwIfAborted();
    const withoutSecrets = await secretFilter(sandbox, view.workspace, env);
    attempt.output = withoutSecrets(attempt.output).trimEnd();
    const junit = job.junit && tree.written(view.canonical(job.junit));
    if (junit) attempt.junit = withoutSecrets(await decodeUserText(junit));
    else if (job.junit) attempt.notes.push(`It did not write ${job.junit}, the JUnit file that its entry names.`);
    return { ...(await judge(attempt, job, view, tree)), tree: id };
  } finally {
    await tree.close();
  }
}

/** Most checks build what they need, or do not use the build. One that misses it runs again after it has been made. */
async function runWithBuilds(
  job: CommandJob,
  commands: string,
  view: DraftView,
  tree: SandboxTree,
  stale: StaleBuild[],
): Promise<Attempt> {
  const timeout = AbortSignal.timeout(Math.ceil(job.timeoutS * 1000));
  const signal = AbortSignal.any([job.signal, timeout]);
  // CI keeps test runners from watching, and from writing a missing snapshot and calling that a pass.
  const env = { CI: "true", ...job.env };
  const run = (command: string, cwd: string) => tree.start({ command, cwd, env, signal, onOutput: job.output }).done;
  const command = await withArguments(job.command, job.args, view, (text) => tree.relocate(text));
  const buildable = stale.filter(({ build }) => build);
  const built: string[] = [];
  const buildAndRun = async () => {
    for (const { name, dir, build = "" } of buildable) {
      built.push(name);
      const result = await run(build, view.workspace.absolute(dir));
      if (result.exitCode !== 0) return { ...result, output: `The build of ${name} failed:\n${result.output}` };
    }
    return run(command, view.root.path);
  };

  const first = namesBuild(commands, buildable) ? undefined : await run(command, view.root.path);
  const result = first && !(first.exitCode && missesBuild(first.output, buildable)) ? first : await buildAndRun();
  const old = stale.flatMap(({ outputs }) =>
    outputs.filter((file) => lstat(view.workspace.absolute(file))?.isDirectory()),
  );
  const advice = built.length > 0 ? `Drydock built ${some(built)} first.` : "A check that needs one must build it.";
  const notes =
    old.length + built.length > 0
      ? [`Builds older than their sources were left out${old.length > 0 ? `: ${some(old)}` : ""}. ${advice}`]
      : [];
  job.signal.throwIfAborted();
  return { ...result, command, notes, timedOut: timeout.aborted, doubts: await tree.doubts() };
}

async function judge(
  attempt: Attempt,
  job: CommandJob,
  view: DraftView,
  tree: SandboxTree,
): Promise<Omit<Verdict, "tree">> {
  const { exitCode, output, timedOut } = attempt;
  const signalled = exitCode === null || exitCode === KILLED;
  const writes = await tree.writes();
  const report = job.junit && view.canonical(job.junit);
  const rewrites = writes.files.filter(
    ({ path, before, after }) => before && path !== report && !sameContent(before, after),
  );
  const rewritten = [...rewrites, ...writes.dropped.filter(({ existed }) => existed)].map(({ path }) => path);
  const doubts = [
    ...attempt.doubts,
    writes.refusal,
    rewritten.length > 0 &&
      `It changed ${some(rewritten)}, so it did not run on the draft as it is. If you want those changes, run it with shell, and check again: ${attempt.command.trim()}${view.root.prefix && ` (in ${view.root.prefix})`}`,
  ].filter(Boolean);
  const leftOut = tree.leftOut.map(({ path, reason }) => `${view.workspace.relative(path) ?? path} (${reason})`);
  const notes = [
    ...attempt.notes,
    tree.installs.length > 0 && `It ran with the packages from: ${tree.installs.join("; ")}`,
    leftOut.length > 0 && `It ran without ${some(leftOut)}.`,
    tree.confined && (await view.visibility()) && "It ran without the files that .drydockignore hides.",
    describeLeftRunning(attempt.leftRunning),
  ];
  const { readTestReport } = await import("../evidence/test-report.ts");
  const read = readTestReport(attempt, (file) => view.workspace.relative(path.resolve(view.root.path, file)) ?? file);
  const tests = read && (signalled ? { ...read.report, partial: true } : read.report);
  const tail = output.length > TAIL_CHARS ? `…${output.slice(-TAIL_CHARS).toWellFormed()}` : output;
  const verdict = (status: Verdict["status"], ...lines: unknown[]) => ({
    status,
    tests,
    text: lines.flat().filter(Boolean).join("\n"),
  });

  if (exitCode === 0) {
    if (doubts.length === 0) return verdict("passed", notes, tail);
    return verdict("unverified", "It exited with 0, but that is not a pass.", doubts, notes, tail);
  }
  const ended = timedOut ? `It was stopped after ${job.timeoutS} s.` : "It was ended by a signal.";
  const crashed = signalled ? !timedOut : exitCode === 127 && NO_PROGRAM.test(output);
  const denials = tree.explain(output).filter((line) => line !== writes.refusal);
  const unconfine =
    tree.confined &&
    denials.length > 0 &&
    'The check ran confined. The user can give it their own access, with an entry in .drydock/checks.json that lacks "confined".';
  const headline = signalled ? ended : `Exit code ${exitCode}.`;
  // The failing tests stand in for the log. Where they may not be the whole story, its end follows them.
  const shown = read?.failures ? [read.failures, tests?.partial && `\nThe output ends:\n${tail}`] : output;
  return verdict(crashed ? "error" : "failed", headline, doubts, notes, shown, denials, unconfine);
}

function some(names: string[]): string {
  const more = names.length - FILES_NAMED;
  return names.slice(0, FILES_NAMED).join(", ") + (more > 0 ? ` and ${more} more` : "");
}
