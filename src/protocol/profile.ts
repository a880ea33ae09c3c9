import { type Static, Type } from "@sinclair/typebox";
import { ReviewMode, Thinking } from "./settings.ts";

const Names = Type.Array(Type.String());

/** What a subtask must satisfy before its draft is merged. */
export const Acceptance = Type.Object({
  schema: Type.Optional(Type.Object({}, { additionalProperties: true })),
  checks: Type.Optional(Names),
  review: Type.Optional(Type.Boolean()),
  max_repairs: Type.Optional(Type.Integer({ minimum: 0 })),
  max_turns: Type.Optional(Type.Integer({ minimum: 1 })),
});
export type Acceptance = Static<typeof Acceptance>;

/** A profile as resolved at the start of a run, and stored with it. An absent list sets no limit. */
export const Profile = Type.Object({
  name: Type.String(),
  description: Type.String(),
  origin: Type.Union([Type.Literal("project"), Type.Literal("user"), Type.Literal("built-in")]),
  prompt: Type.String(),
  /** The prompt stands in for the default one instead of being added to it. */
  replacesPrompt: Type.Boolean(),
  model: Type.Optional(Type.String()),
  thinking: Type.Optional(Thinking),
  tools: Type.Object({
    allow: Type.Optional(Names),
    deny: Names,
    descriptions: Type.Record(Type.String(), Type.String()),
    /** Optional parameters, by name, that the model is not told of. They still work. */
    omit: Type.Optional(Names),
  }),
  read: Type.Optional(Names),
  write: Type.Optional(Names),
  skills: Type.Optional(Names),
  review: Type.Optional(ReviewMode),
  delegates: Type.Optional(Names),
  acceptance: Type.Optional(Acceptance),
  /** The profile that the panel offers to continue with when a run completes. */
  next: Type.Optional(Type.String()),
  /** Drydock chose it for the run's model, in place of the default profile. */
  standsIn: Type.Optional(Type.Boolean()),
});
export type Profile = Static<typeof Profile>;

/** The default profile, and the one that takes its place for a model with a small window. */
export function isDefaultProfile(name: string | undefined): boolean {
  return name === "code" || name === "lean";
}

/** The choice that keeps a chat in this profile. A default one is left unnamed, so that it follows the model. */
export function profileChoice(profile: Pick<Profile, "name" | "standsIn"> | undefined): string | undefined {
  return profile?.standsIn || isDefaultProfile(profile?.name) ? undefined : profile?.name;
}
