import type { Expansion } from "../library/commands.ts";
import type { Library } from "../library/library.ts";
import { isListed, widens } from "../library/profile-rules.ts";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import { DrydockError } from "../protocol/errors.ts";
import type { Attachment, EventBody, ImageRef, QueuedMessage } from "../protocol/events.ts";
import type { Profile } from "../protocol/profile.ts";
import { storeImage } from "../tools/media/images.ts";
import { resultLimit, spill } from "../tools/spill.ts";
import type { ChatStore } from "./chat-store.ts";
import type { RunOptions, RunPlan } from "./run-plan.ts";

/** The user's own words may take more of the window than a result may, before they too go to `@output/`. */
const MESSAGE_SHARE = 0.4;

/** What the user sends. */
export interface UserMessage extends RunOptions {
  text: string;
  attachments?: { label: string; text?: string; image?: Uint8Array | ImageRef }[];
  /** While a run is going: join it at the next round (the default), or wait for its end. */
  delivery?: QueuedMessage["delivery"];
  /** Set on a message that comes from the queue. */
  id?: string;
}

/** The name and the arguments of a message that starts with a slash command. */
export function parseSlash(text: string): { name: string; args: string } | undefined {
  const [, name, args = ""] = /^\s*\/([\w-]+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  return name ? { name: name.toLowerCase(), args: args.trim() } : undefined;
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
  { outputDir, services: { models } }: ChatStore,
  { model, profile }: RunPlan,
  message: UserMessage,
  expansion: Expansion | undefined,
): Promise<EventBody> {
  refuseExcludedSkill(profile, expansion?.skill);
  const { contextWindow } = model.client.model;
  const given = message.attachments ?? [];
  const room = Math.floor(contextWindow * MESSAGE_SHARE * BYTES_PER_TOKEN);
  const limit = Math.max(500, Math.min(resultLimit(contextWindow), Math.floor(room / given.length)));
  const attachments = await Promise.all(
    given.map(async ({ label, text, image }): Promise<Attachment> => {
      if (image) return { label, image: image instanceof Uint8Array ? await storeImage(image, outputDir) : image };
      return { label, text: await spill(models.redact(text ?? ""), limit, outputDir) };
    }),
  );
  const text = await spill(models.redact(expansion?.text ?? message.text), room, outputDir);
  const includes = [
    ...(expansion?.files ?? []).map((file) => ({ kind: "file" as const, label: file, value: file })),
    ...(expansion?.commands ?? []).map(({ command, script }) => ({
      kind: "command" as const,
      label: command,
      value: script,
    })),
  ];
  return {
    type: "user.message",
    text,
    ...(text !== message.text && { typed: message.text }),
    ...(message.id && { queued: message.id }),
    ...(includes.length > 0 && { includes }),
    ...(attachments.length > 0 && { attachments }),
  };
}

function refuseExcludedSkill({ name, skills }: Profile, skill: string | undefined): void {
  if (!skill || isListed(skills, skill)) return;
  throw new DrydockError(
    "skill.excluded",
    `The ${name} profile may not use the skill ${skill}. Choose another profile, or add it to this one's skills.`,
  );
}
