import { DrydockError } from "../protocol/errors.ts";
import { SEALED_TEXT } from "../protocol/sealed.ts";
import { settleOwedGates } from "../publish/gates.ts";
import { publishRound } from "../publish/publish.ts";
import { contextFor } from "../tools/context.ts";
import { blocksRound } from "../tools/pipeline.ts";
import { elide, resultLimit } from "../tools/spill.ts";
import type { Agent } from "./agent.ts";
import type { Ending } from "./ending.ts";
import type { Round } from "./run-state.ts";
import { remind, textOf } from "./stuck.ts";

const MAKE_THE_CALL = "No tool ran, because that was only text. Make the tool call now.";
const NOTHING_CHANGED =
  "No files changed in this run: none of your edits was applied. Make the change now, or tell the user plainly that it was not made.";
const INTENT = /\b(?:I(?:'ll| will| need to| am going to|'m going to)|let me)\b(?! know| explain| show)/i;
const LOOKING = new RegExp(`${INTENT.source} (?:first |now )?(?:look|check|read|search|inspect|open)\\b`, "i");

/** What a plain reply has left undone. `needed` completes "Reminded the model to". */
interface Unfinished {
  needed: string;
  text: string;
}

/** The main agent's run is over at `finish`, at a handoff, or at a plain reply that leaves nothing undone. */
export async function mainAgentEnding(agent: Agent, round: Round): Promise<Ending | undefined> {
  const results = [...round.results.values()];
  const ended = results.find(({ end, handoff }) => end || handoff);
  if (ended) return { status: "completed", summary: ended.end?.summary, handoff: ended.handoff };

  if (agent.run.gates.state.failures.at(-1)?.escalates && agent.run.canEscalate?.()) {
    throw new DrydockError("gate.failed", "The model could not make the gates pass. Its draft is kept.");
  }

  const fit = (text: string) => elide(text, resultLimit(agent.contextWindow));
  const published = await publishRound(contextFor(agent, { roundFailed: results.some(blocksRound) })).catch(asRemark);
  if (published?.text) agent.emit({ type: "note", topic: "commit", text: fit(published.text) });
  if (round.calls.length > 0) return undefined;

  const unfinished = published?.attention
    ? { needed: "deal with its commit", text: "Deal with that before you end." }
    : await leftUndone(agent, round);
  if (!unfinished) return { status: "completed" };
  remind(agent, round, {
    text: fit(unfinished.text),
    label: `Reminded the model to ${unfinished.needed}.`,
    giveUp: `The model was reminded to ${unfinished.needed}, and did not. The draft and earlier commits are kept. Retry, perhaps with another model, or review the draft yourself.`,
  });
  return undefined;
}

async function leftUndone(agent: Agent, round: Round): Promise<Unfinished | undefined> {
  const { toolbox, transcript } = agent;
  const { rounds = [], commits = [], written, attempt } = transcript.state.run ?? {};
  if (round.reply.cutOff) {
    return { needed: "go on", text: "Your reply hit the output limit. Go on from there, in smaller steps." };
  }
  if (agent.run.hasUncommittedWork()) {
    const commit = toolbox.nameOf("commit");
    const ask = toolbox.get("ask_user") ? " If you need the user, call ask_user." : "";
    return {
      needed: "commit",
      text: `Your changes are only in the draft; the user's files do not have them. If they are complete, call ${commit} now. If not, go on, or call ${commit} with discard to drop them.${ask}`,
    };
  }
  const hasCalled = rounds.some(({ calls }) => calls.length > 0);
  const meantToCall =
    round.reply.sealed?.includes(SEALED_TEXT) || announcesCall(textOf(round), toolbox.existing, hasCalled);
  const wasTold = (reminder: string) => attempt?.reminders.some(({ text }) => text === reminder);
  if (meantToCall && !wasTold(MAKE_THE_CALL)) return { needed: "call the tool", text: MAKE_THE_CALL };
  const triedToEdit = rounds.some(({ calls }) => calls.some(({ name }) => toolbox.get(name)?.tool.edits));
  const changedAny = written?.size || commits.length > 0 || rounds.some(wroteArtifact);
  if (triedToEdit && !changedAny && !wasTold(NOTHING_CHANGED)) {
    return { needed: "make its change, or say that it made none", text: NOTHING_CHANGED };
  }
  // A plain answer to a question is never held up by gates that an earlier run left owing.
  const refusal = hasCalled && (await settleOwedGates(contextFor(agent)).catch(asRemark));
  if (refusal) return { needed: "fix a failing gate", text: refusal.text };
  // Many models have nothing to add once they have committed.
  if (textOf(round).trim() || commits.length > 0) return undefined;
  return { needed: "reply", text: "Your reply was empty. Call a tool, or answer the user." };
}

/** Artifacts are written at once, and never pass through the draft. */
function wroteArtifact({ results }: Round): boolean {
  return [...results.values()].some(({ detail }) => detail?.kind === "diff" && detail.path.startsWith("@artifacts/"));
}

/** Whether a plain reply says that it is about to use a tool, as small models do instead of using it. */
function announcesCall(reply: string, tools: readonly string[], hasCalled: boolean): boolean {
  // A name such as "check" is also an ordinary word.
  const namesTool = tools.some((name) => name.includes("_") && reply.includes(name));
  // Repair has passed over it, so the JSON is broken.
  const brokenCall = tools.includes(
    /^\s*(?:```\w*\s*)?\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(?:arguments|parameters)"/.exec(reply)?.[1] ?? "",
  );
  return brokenCall || (namesTool && INTENT.test(reply)) || (!hasCalled && LOOKING.test(reply));
}

function asRemark(error: unknown): { text: string; attention: true } {
  if (!(error instanceof DrydockError)) throw error;
  return { text: `Error (${error.code}): ${error.message}`, attention: true };
}
