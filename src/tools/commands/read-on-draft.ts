import { firstUnreadable, mayReadIn } from "../../sandbox/processes/named-paths.ts";
import type { ProcessResult } from "../../sandbox/processes/process.ts";
import { userShell } from "../../sandbox/processes/user-shell.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { nameOf } from "../../workspace/paths/roots.ts";
import type { ToolContext } from "../tool.ts";
import { commandParts } from "./command-words.ts";
import { GIT_MODES, onlyReads } from "./reading-commands.ts";

/** What a command that plainly changes nothing looks at. */
export interface Reading {
  /** It lists branches, stashes or the like, of which a draft has none. */
  ignoresDraft: boolean;
  /** It names no secret, and nothing hidden or outside the workspace, so confinement takes nothing from it. */
  fitsConfinement: boolean;
}

/** Undefined for a command that may change something. */
export async function readingOf(command: string, folder: string, { draft }: ToolContext): Promise<Reading | undefined> {
  const parts = await commandParts(command, userShell().dialect);
  if (!parts?.every(onlyReads)) return undefined;
  // The draft is unreviewed, so it must supply neither the program, as from .venv/bin, nor a repository with settings of its own.
  const steering = new Set(["head", ...parts.map(([program = ""]) => program)]);
  const steers = (file: string) =>
    steering.has(
      nameOf(file)
        .toLowerCase()
        .replace(/\.(exe|com|cmd|bat|ps1)$/, ""),
    );
  if (draft.changes.some(({ path }) => steers(path))) return undefined;
  const args = parts.flatMap((words) => words.slice(1));
  return {
    ignoresDraft: parts.every(([program, subcommand = ""]) => program === "git" && GIT_MODES.has(subcommand)),
    fitsConfinement: (await firstUnreadable(args, mayReadIn(draft, folder), true)) === undefined,
  };
}

/** `denied` says that it failed, and that confinement may be why. */
export async function runOnDraft(
  command: { command: string; cwd: string; env: NodeJS.ProcessEnv; signal: AbortSignal },
  confined: boolean,
  sandbox: Sandbox,
  { draft, chatId, output }: ToolContext,
): Promise<ProcessResult & { denied: boolean }> {
  const tree = await sandbox.open({
    files: await draft.overlay(),
    scratch: `${chatId}/reading`,
    confined,
    visible: confined ? await draft.visibility() : undefined,
    signal: command.signal,
  });
  try {
    const result = await tree.start({ ...command, onOutput: output }).done;
    return { ...result, denied: confined && result.exitCode !== 0 && tree.explain(result.output).length > 0 };
  } finally {
    await tree.close();
  }
}
