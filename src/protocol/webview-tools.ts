import { type Static, type TProperties, Type } from "@sinclair/typebox";

/** Messages between a webview that provides tools and the host. The `drydock` field sets them apart from others. */
function message<const T extends string, P extends TProperties>(drydock: T, fields: P) {
  return Type.Object({ drydock: Type.Literal(drydock), ...fields });
}

export const ToolDeclaration = Type.Object({
  name: Type.String({ minLength: 1 }),
  description: Type.String(),
  parameters: Type.Optional(Type.Unknown()),
  /** It changes nothing, so a call needs no approval. */
  readOnly: Type.Optional(Type.Boolean()),
  /** A job for a tool of the host. The model is not offered it. */
  internal: Type.Optional(Type.Boolean()),
});
export type ToolDeclaration = Static<typeof ToolDeclaration>;

const Fault = Type.Object({ code: Type.String(), message: Type.String() });

export const FromView = Type.Union([
  /** `session` names one load of the page, so a new one means a reload. */
  message("register", { session: Type.String(), tools: Type.Array(ToolDeclaration) }),
  message("result", { id: Type.String(), value: Type.Optional(Type.Unknown()), error: Type.Optional(Fault) }),
  message("read", { id: Type.String(), request: Type.Integer(), path: Type.String() }),
]);
export type FromView = Static<typeof FromView>;

export type ToView =
  | { drydock: "hello" }
  | { drydock: "call"; session: string; id: string; name: string; args: unknown }
  | { drydock: "cancel"; id: string }
  /** `url` is a data: URL. */
  | { drydock: "file"; session: string; request: number; url?: string; error?: string };
