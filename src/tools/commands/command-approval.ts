import { DrydockError } from "../../protocol/errors.ts";
import type { Approval } from "../../protocol/requests.ts";
import { named, REVIEW } from "../../publish/publish.ts";
import { mayReadIn } from "../../sandbox/processes/named-paths.ts";
import { type Dialect, userShell } from "../../sandbox/processes/user-shell.ts";
import { type Approvals, CHAT_COMMANDS } from "../../storage/approvals.ts";
import type { ToolContext } from "../tool.ts";
import { COMMAND_RULE, judgeCommand } from "./command-rules.ts";
import { commandParts } from "./command-words.ts";
import { onlyReads } from "./reading-commands.ts";

interface CommandToApprove {
  command: string;
  /** Canonical. */
  folder: string;
  background: boolean;
  /** It runs on the draft, which holds the unsaved documents too, but is not confined to it. */
  onDraft?: boolean;
  dialect?: Dialect;
}

export interface CommandApproval {
  /** Absent if the user's rules already allow the command. */
  request?: Approval;
  /** Does what the user chose besides running it: stores the rule, or saves their documents. */
  honour(choice: string | undefined): Promise<void>;
}

/** Works out whether a command needs the user, and what its card says and offers. */
export async function commandApproval(
  context: ToolContext,
  approvals: Approvals,
  { command, folder, background, onDraft = false, dialect = userShell().dialect }: CommandToApprove,
): Promise<CommandApproval> {
  const { workspace } = context.draft;
  const limit = profileLimit(context);
  if (limit && context.run.unattended && (context.run.profile.read || !(await onlyQueriesGit(command)))) {
    const git = context.run.profile.read ? "" : " Plain git status, diff, log and show do run.";
    throw new DrydockError(
      "command.out_of_scope",
      `Not run. ${limit} Only the user can approve that, and --yes does not.${git} Use your other tools, or tell the user what to run.`,
    );
  }
  // A rule was given for ordinary work, and a real process is bound by no profile.
  const verdict = limit
    ? undefined
    : (await approvals.has(CHAT_COMMANDS, context.chatId))
      ? { kind: "allowed" as const }
      : await judgeCommand(command, dialect, approvals, mayReadIn(context.draft, folder));
  const offer = verdict?.kind === "ask" ? verdict.offer : [];
  const unsaved = context.editor && !onDraft ? await workspace.files.unsaved() : new Map<string, string>();
  // An answer stands, even if a rule has been added since the question was put.
  const answered = context.recall(REVIEW) ?? context.recall(`command:${command}`);
  const allowed = verdict?.kind === "allowed" && !answered && !(await holdsOurWork(context, unsaved));

  const notes = [limit, unsaved.size > 0 && `It will not see unsaved changes in ${named([...unsaved.keys()])}.`];
  const request: Approval = {
    kind: "approval",
    topic: "command",
    title: `Run this command${onDraft ? " on the draft" : ""}${background ? " in the background" : ""}${folder && ` in ${folder}`}?`,
    subject: command,
    note: notes.filter(Boolean).join(" ") || undefined,
    choices: [
      { id: "once", label: "Run" },
      ...(unsaved.size > 0 ? [{ id: "save", label: "Save and run" }] : []),
      ...(offer.length > 0 ? [{ id: "always", label: `Always allow ${offer.join(", ")}` }] : []),
      ...(verdict?.kind === "ask" ? [{ id: "chat", label: "Allow commands for this chat" }] : []),
    ],
  };
  return {
    request: allowed ? undefined : request,
    async honour(choice) {
      if (choice === "always") for (const prefix of offer) await approvals.add(COMMAND_RULE, prefix);
      if (choice === "chat") {
        const label = `Every command in the chat ${context.chatId}, from: ${command.slice(0, 60).toWellFormed()}`;
        await approvals.add(CHAT_COMMANDS, context.chatId, label);
      }
      if (choice === "save") await context.editor?.save([...(await workspace.files.unsaved()).values()]);
    },
  };
}

async function onlyQueriesGit(command: string): Promise<boolean> {
  const parts = await commandParts(command, "posix");
  return parts?.every((words) => words[0] === "git" && onlyReads(words)) ?? false;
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
