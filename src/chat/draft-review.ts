import { Suspended } from "../protocol/ask.ts";
import { codeOf, messageOf } from "../protocol/errors.ts";
import { publish, REVIEW } from "../publish/publish.ts";
import { contextFor } from "../tools/context.ts";
import { Toolbox } from "../tools/toolbox.ts";
import { callHost } from "./call-host.ts";
import type { ChatRecord } from "./chat-record.ts";
import { offerInDraft, withdrawOffer } from "./memory-offer.ts";
import type { Services } from "./services.ts";

/**
 * Puts the draft up for review without the model, or carries out the answer if there is one. The user asked for it, so
 * gates do not stand in the way; the card shows what has and has not been checked.
 */
export async function reviewDraft(
  services: Services,
  record: ChatRecord,
  signal: AbortSignal,
  given?: string,
): Promise<void> {
  const { transcript } = record;
  const opened = transcript.state.items.findLast(
    ({ key }) => key === `request:host@${transcript.ledger.epoch}/${REVIEW}`,
  );
  const reviewed = opened?.kind === "request" && opened.request.kind === "review" ? opened.request.message : undefined;
  const message = given ?? reviewed ?? (transcript.state.title || "Commit the draft");
  const tell = (text: string) =>
    transcript.emit({ type: "note", topic: "review", text: `The user reviewed your draft.\n${text}` });
  const isOffer = offerInDraft(record) !== undefined;
  try {
    const [library, checks] = await Promise.all([services.library(), services.checks.load()]);
    const profile = library.profiles.find(({ origin }) => origin === "built-in") ?? library.profile("code");
    const unlimited = { ...profile, read: undefined, write: undefined };
    const toolbox = new Toolbox([], unlimited);
    const contextWindow = transcript.state.context.window;
    const host = callHost(services, record, {
      library,
      profile: unlimited,
      review: "ask",
      toolbox,
      checks,
      contextWindow,
      signal,
    });
    tell((await publish(contextFor(host), { message })).text);
  } catch (error) {
    if (error instanceof Suspended) return;
    const code = codeOf(error) ?? "commit.failed";
    if (isOffer && code === "commit.conflict")
      return withdrawOffer(record, "The file was edited meanwhile. Send /remember again.", code);
    tell(messageOf(error));
    if (!code.startsWith("review.")) transcript.emit({ type: "notice", text: messageOf(error), code });
  }
}
