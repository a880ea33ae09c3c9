import { activateRules, noteUse } from "../agent/library-use.ts";
import type { Expansion } from "../library/commands.ts";
import type { Library } from "../library/library.ts";
import { isListed, widens } from "../library/profile-rules.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Attachment, EventBody } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import { storeImage } from "../tools/media/images.ts";
import { CHARS_PER_TOKEN, resultLimit, spill } from "../tools/spill.ts";
import type { ChatRecord } from "./chat-record.ts";
import type { RunOptions, RunPlan } from "./run-plan.ts";

/** The user's own words may take more of the window than a result may, before they too go to `@output/`. */
const MESSAGE_SHARE = 0.4;

/** What the user sends. */
export interface UserMessage extends RunOptions {
  text: string;
  attachments?: { label: string; text?: string; image?: Uint8Array }[];
  /** While a run is going: join it at the next round (the default), or wait for its end. */
  delivery?: "steer" | "queue";
}

export function refuseEmpty({ text, attachments = [] }: UserMessage): void {
  if (!text.trim() && attachments.length === 0) throw new DrydockError("message.empty", "The message is empty.");
}

/** A slash command may come from a repository, so the profile that it names can only narrow the chosen one. */
export function profileFor(library: Library, { profile }: UserMessage, expansion?: Expansion): string | undefined {
  const wanted = expansion?.profile;
  if (!wanted || !widens(library.profile(profile ?? "code"), library.profile(wanted))) return wanted ?? profile;
  throw new DrydockError(
    "command.widens",
    `This command runs under the ${wanted} profile, which may do more than ${profile ?? "code"}. Choose ${wanted} yourself, then send it again.`,
  );
}

/** Stores a message's images and oversized parts. Throws, with nothing journaled, if an image or a skill is unusable. */
export async function messageEvent(
  { outputDir }: ChatRecord,
  { model, profile }: RunPlan,
  message: UserMessage,
  expansion: Expansion | undefined,
): Promise<EventBody> {
  refuseExcludedSkill(profile, expansion?.skill);
  const { contextWindow } = model.client.model;
  const given = message.attachments ?? [];
  const room = Math.floor(contextWindow * MESSAGE_SHARE * CHARS_PER_TOKEN);
  const limit = Math.max(500, Math.min(resultLimit(contextWindow), Math.floor(room / given.length)));
  const attachments = await Promise.all(
    given.map(async ({ label, text, image }): Promise<Attachment> => {
      if (image) return { label, image: await storeImage(image, outputDir) };
      return { label, text: await spill(text ?? "", limit, outputDir) };
    }),
  );
  const text = await spill(expansion?.text ?? message.text, room, outputDir);
  return {
    type: "user.message",
    text,
    ...(text !== message.text && { typed: message.text }),
    ...(attachments.length > 0 && { attachments }),
  };
}

/** Adds a message to the run that is going. */
export async function joinRun(record: ChatRecord, plan: RunPlan, message: UserMessage): Promise<void> {
  const { transcript } = record;
  const expansion = await plan.library.expand(message.text);
  transcript.emit(await messageEvent(record, plan, message, expansion));
  if (expansion?.skill) noteUse(transcript, "skill", expansion.skill);
  await activateRules(transcript, plan.library, { text: message.text });
}

function refuseExcludedSkill({ name, skills }: Profile, skill: string | undefined): void {
  if (!skill || isListed(skills, skill)) return;
  throw new DrydockError(
    "skill.excluded",
    `The ${name} profile may not use the skill ${skill}. Choose another profile, or add it to this one's skills.`,
  );
}
