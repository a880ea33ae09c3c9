import type { CheckResult } from "../../protocol/checks.ts";
import type { Mirror } from "../../sandbox/mirror/mirrors.ts";
import { segmentsOf } from "../../sandbox/mirror/tree.ts";
import { startProcess } from "../../sandbox/processes/process.ts";
import { quoteWord } from "../../sandbox/processes/user-shell.ts";
import { ARGS_SLOT } from "./check.ts";
import { inputsOf } from "./command-inputs.ts";
import type { DraftView } from "./draft-view.ts";
import { unguardedPython } from "./python-probe.ts";

/** Of a pass, the model needs only the summary at the end. */
const PASS_OUTPUT_CHARS = 2000;
const LEFT_OUT_NAMED = 5;
/** How shells report a program that is not installed. A missing script is worded otherwise, and a draft can add one. */
const NO_PROGRAM = /: (?:command )?not found\b|^Could not start|Unknown command/m;

export interface Verdict {
  status: CheckResult["status"];
  tree: string;
  text: string;
}

interface Job {
  command: string;
  args: string[];
  timeoutS: number;
  env: NodeJS.ProcessEnv;
  signal: AbortSignal;
  output?(text: string): void;
}

/** Runs an approved command in a mirror. Exit code 0 is a pass only if nothing suggests that it ran on other files. */
export async function runCommand(job: Job, view: DraftView, mirror: Mirror): Promise<Verdict> {
  const { paths, tree } = mirror;
  const { scripts, programs } = await inputsOf(job.command, view);
  // In a program, a path as short as /app is more likely a route than the workspace.
  const distinctive = segmentsOf(view.root.path).length > 1;
  const bound = [...scripts, ...(distinctive ? programs : [])].find(([, text]) => paths.text(text) !== text)?.[0];
  if (bound) {
    const text = `It was not run: ${bound} names the workspace by its absolute path, so it would use the user's files instead of the draft. Make that path relative.`;
    return { status: "unverified", tree, text };
  }

  const words = job.args.map((arg) => quoteWord(paths.text(arg))).join(" ");
  const command = paths.text(job.command).split(ARGS_SLOT).join(words);
  const cwd = paths.path(view.root.path);
  // CI keeps test runners from watching, and from writing a missing snapshot and calling that a pass.
  const env = { CI: "true", ...mirror.env(job.env), PWD: cwd };
  const timeout = AbortSignal.timeout(Math.ceil(job.timeoutS * 1000));
  const signal = AbortSignal.any([job.signal, timeout]);
  const { exitCode, output } = await startProcess({ command, cwd, env, signal, onOutput: job.output }).done;
  job.signal.throwIfAborted();

  const shown = paths.readable(output).trimEnd();
  const report = (status: Verdict["status"], lines: string[]) => ({
    status,
    tree,
    text: lines.filter(Boolean).join("\n"),
  });
  const doubts = await mirror.doubts();
  const notes = [...doubts, describeLeftOut(mirror, view)];
  if (exitCode !== 0) {
    const ended = timeout.aborted ? `It was stopped after ${job.timeoutS} s.` : "It was ended by a signal.";
    const crashed = exitCode === null ? !timeout.aborted : exitCode === 127 && NO_PROGRAM.test(output);
    return report(crashed ? "error" : "failed", [
      exitCode === null ? ended : `Exit code ${exitCode}.`,
      ...notes,
      shown,
    ]);
  }
  const unguarded = await unguardedPython([job.command, ...scripts.values()], view, mirror, {
    cwd,
    env,
    signal: job.signal,
  });
  job.signal.throwIfAborted();
  const tail = shown.length > PASS_OUTPUT_CHARS ? `…${shown.slice(-PASS_OUTPUT_CHARS).toWellFormed()}` : shown;
  if (doubts.length === 0 && !unguarded) return report("passed", [...notes, tail]);
  return report("unverified", ["It exited with 0, but that is not a pass.", unguarded ?? "", ...notes, tail]);
}

function describeLeftOut({ leftOut }: Mirror, { workspace }: DraftView): string {
  const named = leftOut
    .slice(0, LEFT_OUT_NAMED)
    .map(({ path, reason }) => `${workspace.relative(path) ?? path} (${reason})`);
  return named.length > 0
    ? `It ran without ${named.join(", ")}${leftOut.length > named.length ? " and more" : ""}.`
    : "";
}
