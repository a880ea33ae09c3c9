import { Value } from "@sinclair/typebox/value";
import { Call, type Method, Methods, type Params } from "../../protocol/messages.ts";

export type ParsedCall =
  | { kind: "call"; id: number; chat?: string; method: Method; params: Params<Method> }
  | { kind: "refused"; id: number; reason: string }
  /** Not even something that could be answered. */
  | { kind: "noise" };

/** A webview shows text from models and files, so nothing that it sends is taken on trust. */
export function parseCall(message: unknown): ParsedCall {
  if (!Value.Check(Call, message)) return { kind: "noise" };
  const { id, chat, params } = message;
  if (!Object.hasOwn(Methods, message.method)) return { kind: "refused", id, reason: "There is no such method." };
  const method = message.method as Method;
  const error = Value.Errors(Methods[method], params).First();
  if (error) return { kind: "refused", id, reason: `Bad parameters for ${method}: ${error.path} ${error.message}.` };
  return { kind: "call", id, chat, method, params: params as Params<Method> };
}
