import { DrydockError } from "../protocol/errors.ts";
import { replyTexts } from "../protocol/reply-text.ts";
import { SEALED_TEXT } from "../protocol/sealed.ts";
import { commitEachRound, passSkippedGates } from "../tools/built-in/finish.ts";
import { type CallHost, contextFor } from "../tools/context.ts";
import { blocksRound } from "../tools/pipeline.ts";
import { elide, resultLimit } from "../tools/spill.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { announcesCall, DriftWatch } from "./drift.ts";
import type { OpenRound } from "./ledger.ts";

/** When the main agent's run is over: at `finish` or a handoff, or at a plain reply that leaves nothing undone. */
export function concludeMain(host: CallHost): AgentSetup["conclude"] {
  const drift = new DriftWatch();
  let prompted = false;
  let hasCalled = false;
  return async (round) => {
    hasCalled ||= round.calls.length > 0;
    const results = [...round.results.values()];
    const ended = results.find(({ end, handoff }) => end || handoff);
    if (ended) return { status: "completed", summary: ended.end?.summary };

    const context = contextFor(host, { roundFailed: results.some(blocksRound) });
    const tell = (topic: string, text: string, label?: string) =>
      host.emit({ type: "note", topic, text: elide(text, resultLimit(host.contextWindow)), label });
    const remind = (needed: string, text: string) => {
      drift.see(textOf(round), needed);
      tell("drift", text, `Reminded the model to ${needed}.`);
      return undefined;
    };

    const published = await commitEachRound(context).catch(asRemark);
    if (published?.text) tell("commit", published.text);
    if (round.calls.length > 0) return undefined;
    if (published?.attention) return remind("deal with its commit", "Deal with that before you end.");
    if (round.reply.cutOff) {
      return remind("go on", "Your reply hit the output limit. Go on from there, in smaller steps.");
    }
    if (host.run.hasUncommittedWork()) {
      const commit = context.nameOf("commit");
      const ask = host.toolbox.get("ask_user") ? " If you need the user, call ask_user." : "";
      return remind(
        "commit",
        `Your changes are only in the draft; the user's files do not have them. If they are complete, call ${commit} now. If not, go on, or call ${commit} with discard to drop them.${ask}`,
      );
    }
    const wroteCall = round.reply.sealed?.includes(SEALED_TEXT);
    if (!prompted && (wroteCall || announcesCall(textOf(round), host.toolbox.existing, hasCalled))) {
      prompted = true;
      return remind("call the tool", "No tool ran, because that was only text. Make the tool call now.");
    }
    const gates = await passSkippedGates(context).catch(asRemark);
    if (gates) return remind("fix a failing gate", gates.text);
    // Many models have nothing to add once they have committed.
    if (textOf(round).trim() || host.run.lastCommitChecks()) return { status: "completed" };
    return remind("reply", "Your reply was empty. Call a tool, or answer the user.");
  };
}

export function textOf({ reply }: OpenRound): string {
  return replyTexts(reply.parts).join("");
}

function asRemark(error: unknown): { text: string; attention: true } {
  if (!(error instanceof DrydockError)) throw error;
  return { text: `Error (${error.code}): ${error.message}`, attention: true };
}
