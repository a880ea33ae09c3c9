import { activateRules } from "../agent/library-use.ts";
import { journaledRequests } from "../agent/requests.ts";
import type { Library } from "../library/library.ts";
import { reviewModeOf } from "../library/profile-rules.ts";
import type { Profile } from "../protocol/profile.ts";
import type { ReviewMode } from "../protocol/settings.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { CallHost } from "../tools/context.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { ChatRecord } from "./chat-record.ts";
import type { Services } from "./services.ts";

/** Ties the main agent's calls to a chat's journal and draft, under a profile's limits. */
export function callHost(
  services: Services,
  record: ChatRecord,
  run: {
    library: Library;
    profile: Profile;
    review?: ReviewMode;
    toolbox: Toolbox;
    checks: CheckSet;
    contextWindow: number;
    signal: AbortSignal;
  },
): CallHost {
  const { transcript, draft } = record;
  const { library, profile, toolbox, contextWindow, signal } = run;
  const { editor, autoAnswer, settings } = services.options;
  let { checks } = run;
  record.limitDraft(library, profile);

  return {
    chatId: record.folder.id,
    draft,
    toolbox,
    editor,
    signal,
    contextWindow,
    outputDir: record.outputDir,
    checks: () => checks,
    requests: (call) =>
      journaledRequests(transcript, { call, autoAnswer, scope: () => call ?? `host@${transcript.ledger.epoch}` }),
    emit: (event) => transcript.emit(event),
    live: (update) => transcript.live(update),
    flush: () => transcript.journal.flush(),
    touched(paths) {
      return activateRules(transcript, library, { paths, host: this });
    },
    run: {
      profile,
      unattended: autoAnswer !== undefined,
      review: run.review ?? reviewModeOf(profile, settings().review ?? "ask"),
      // A background job's files may arrive in a run that has no way to commit them.
      hasUncommittedWork: () =>
        profile.write?.length !== 0 && draft.changes.some(({ path }) => transcript.ledger.run?.written.has(path)),
      checkResults: () => transcript.state.checks,
      lastCommitChecks: () => transcript.ledger.run?.lastCommitChecks,
      gatesOverridden: () => transcript.state.run?.gatesOverridden === true,
      persist: () => transcript.journal.persist(),
      async reloadChecks() {
        checks = await services.checks.load();
      },
      treeOf: (of) => services.checks.treeOf(of),
    },
  };
}
