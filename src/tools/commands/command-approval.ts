import { DrydockError } from "../../protocol/errors.ts";
import type { Approval } from "../../protocol/requests.ts";
import { named, REVIEW } from "../../publish/publish.ts";
import { userShell } from "../../sandbox/processes/user-shell.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { ToolContext } from "../tool.ts";
import { COMMAND_RULE, judgeCommand } from "./command-rules.ts";

/** Plain words only, so that no shell finds more in it, and without `--output`, which writes a file. */
const GIT_QUERY =
  /^git (?:--no-pager )?(?:status|diff|log|show|blame|merge-base|rev-parse|ls-files)(?: +(?!--ou)[\w./:@^~=,+-]+)*$/;

export interface CommandApproval {
  /** Absent if the user's rules already allow the command. */
  request?: Approval;
  /** Does what the user chose besides running it: stores the rule, or saves their documents. */
  honour(choice: string | undefined): Promise<void>;
}

/** Works out whether a command needs the user, and what its card says and offers. `folder` is a canonical path. */
export async function commandApproval(
  context: ToolContext,
  approvals: Approvals,
  { command, folder, background }: { command: string; folder: string; background: boolean },
): Promise<CommandApproval> {
  const { workspace } = context.draft;
  const limit = profileLimit(context);
  if (limit && context.run.unattended && (context.run.profile.read || !onlyQueriesGit(command))) {
    const git = context.run.profile.read ? "" : " Plain git status, diff, log and show do run.";
    throw new DrydockError(
      "command.out_of_scope",
      `Not run. ${limit} Only the user can approve that, and --yes does not.${git} Use your other tools, or tell the user what to run.`,
    );
  }
  // A rule was given for ordinary work, and a real process is bound by no profile.
  const verdict = limit ? undefined : await judgeCommand(command, userShell().dialect, approvals);
  const offer = verdict?.kind === "ask" ? verdict.offer : [];
  const unsaved = context.editor ? await workspace.files.unsaved() : new Map<string, string>();
  // An answer stands, even if a rule has been added since the question was put.
  const answered = context.recall(REVIEW) ?? context.recall(`command:${command}`);
  const allowed = verdict?.kind === "allowed" && !answered && !(await holdsOurWork(context, unsaved));

  const notes = [limit, unsaved.size > 0 && `It will not see unsaved changes in ${named([...unsaved.keys()])}.`];
  const request: Approval = {
    kind: "approval",
    topic: "command",
    title: `Run this command${background ? " in the background" : ""}${folder && ` in ${folder}`}?`,
    subject: command,
    note: notes.filter(Boolean).join(" ") || undefined,
    choices: [
      { id: "once", label: "Run" },
      ...(unsaved.size > 0 ? [{ id: "save", label: "Save and run" }] : []),
      ...(offer.length > 0 ? [{ id: "always", label: `Always allow ${offer.join(", ")}` }] : []),
    ],
  };
  return {
    request: allowed ? undefined : request,
    async honour(choice) {
      if (choice === "always") for (const prefix of offer) await approvals.add(COMMAND_RULE, prefix);
      if (choice === "save") await context.editor?.save([...(await workspace.files.unsaved()).values()]);
    },
  };
}

function onlyQueriesGit(command: string): boolean {
  return command.split(/&&|;/).every((part) => GIT_QUERY.test(part.trim()));
}

function profileLimit({ run: { profile } }: ToolContext): string | undefined {
  const limits = (["read", "write"] as const).flatMap((verb) => {
    const globs = profile[verb];
    if (!globs) return [];
    return globs.length > 0 ? `may ${verb} only ${globs.join(", ")}` : `may not ${verb} files`;
  });
  if (limits.length === 0) return undefined;
  return `The ${profile.name} profile ${limits.join(" and ")}, but a command can reach any file.`;
}

/** Whether this chat's edits are, or are about to be, in an unsaved document, where a command would not find them. */
async function holdsOurWork({ draft, chatId }: ToolContext, unsaved: Map<string, string>): Promise<boolean> {
  if (unsaved.size === 0) return false;
  const committed = (await draft.workspace.commits.list(chatId)).flatMap(({ files }) => files);
  return [...draft.changes, ...committed].some(({ path }) => unsaved.has(path));
}
