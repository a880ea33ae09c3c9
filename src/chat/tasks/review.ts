import { runContext } from "../../agent/agent.ts";
import { skipRequests } from "../../agent/requests.ts";
import { logError } from "../../platform/log.ts";
import { Suspended } from "../../protocol/ask.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { profileChoice } from "../../protocol/profile.ts";
import type { PublishContext } from "../../publish/context.ts";
import { publish } from "../../publish/publish.ts";
import type { ChatStore } from "../chat-store.ts";
import { chatRequests } from "../main-agent.ts";
import { enqueue } from "../queue.ts";
import { closeWaitingRun } from "../rewind.ts";
import type { ChatTask } from "../scheduler.ts";

/** The user's own review may commit any file of the draft, whichever profile wrote it. */
const USER = {
  name: "user",
  description: "",
  origin: "built-in" as const,
  prompt: "",
  replacesPrompt: false,
  tools: { deny: [], descriptions: {} },
};

/** Opens a review of the draft without the model. `message` is the commit's. */
export function reviewTask(chat: ChatStore, message?: string): ChatTask {
  return {
    ...resumeReviewTask(chat),
    begin() {
      const { conversation, title } = chat.state;
      closeWaitingRun(chat);
      chat.emit({
        type: "review.requested",
        message: message || conversation.review?.message || title || "Commit the draft",
      });
    },
  };
}

/** Goes on with a review that the user opened, once they have answered it. */
export function resumeReviewTask(chat: ChatStore): ChatTask {
  return { kind: "review", run: (signal) => review(chat, signal) };
}

async function review(chat: ChatStore, signal: AbortSignal): Promise<void> {
  // The note also marks the review as over.
  const tell = (text: string) => {
    skipRequests(chat.transcript);
    chat.emit({ type: "note", topic: "review", text: `The user reviewed your draft.\n${text}` });
  };
  const message = chat.state.conversation.review?.message ?? "";
  try {
    tell((await publish(await userContext(chat, signal), { message, route: "user" })).text);
  } catch (error) {
    if (error instanceof Suspended) return;
    if (signal.aborted) return tell("They stopped before anything was committed.");
    if (!(error instanceof DrydockError)) logError("Committing a reviewed draft", error);
    const code = codeOf(error) ?? "commit.failed";
    tell(messageOf(error));
    if (code === "review.revise") {
      const { model, thinking, profile } = chat.state.run?.setup ?? {};
      const options = { model, thinking, profile: profileChoice(profile) };
      await enqueue(chat, { text: "Make the changes that I asked for.", delivery: "queue", ...options });
    } else if (code === "gate.failed") {
      chat.emit({
        type: "notice",
        text: "Nothing was committed, because a gate does not pass. The draft is kept.",
        code,
      });
    } else if (!code.startsWith("review.")) chat.emit({ type: "notice", text: messageOf(error), code });
  } finally {
    chat.transcript.live({ type: "live.activity", text: undefined });
  }
}

/** For publishing what the user asks for, outside any run. */
export async function userContext(chat: ChatStore, signal: AbortSignal, draft = chat.draft): Promise<PublishContext> {
  const { services, transcript } = chat;
  const [library, loaded] = await Promise.all([services.library(), services.checks.load({ chat: chat.id })]);
  chat.limitDraft(library, USER);
  if (loaded.gates.length > 0) transcript.live({ type: "live.activity", text: "Running the gates" });
  const { checks, run } = runContext(chat, { transcript, draft, profile: USER, checks: loaded });
  return {
    ...chatRequests(chat),
    ...{ draft, signal, chatId: chat.id, callId: "", roundFailed: false, editor: services.options.editor },
    run: { ...run, review: "ask" },
    shield: (work) => work,
    emit: (event) => chat.emit(event),
    output: () => {},
    get checks() {
      return checks();
    },
  };
}
