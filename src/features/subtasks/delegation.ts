import { type Static, Type } from "@sinclair/typebox";
import type { Library } from "../../library/library.ts";
import { isListed } from "../../library/profile-rules.ts";
import { Acceptance, type Profile } from "../../protocol/profile.ts";

export const Delegation = Type.Object({
  task: Type.String(),
  profile: Type.Optional(Type.String()),
  write: Type.Optional(Type.Array(Type.String())),
  background: Type.Optional(Type.Boolean()),
  // A misspelt term must not quietly weaken the contract.
  acceptance: Type.Optional(Type.Object(Acceptance.properties, { additionalProperties: false })),
});
export type Delegation = Static<typeof Delegation>;

/** The profiles that `parent` may start, its default first. */
export function delegatesOf(parent: Profile, library: Library): Profile[] {
  const allowed = library.profiles.filter(({ name }) => isListed(parent.delegates, name));
  return allowed.toSorted((a, b) => Number(b.name === "code") - Number(a.name === "code"));
}
