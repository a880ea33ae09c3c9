import { isValid, validate } from "../../platform/validate.ts";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { Call, type HostMessage, type Method, Methods, type Params } from "../../protocol/messages.ts";

type Handle = (call: { chat?: string; method: Method; params: Params<Method> }) => unknown;

/**
 * The reply to a webview's message, or undefined if it is not even something that could be answered. A webview shows
 * text from models and files, so nothing that it sends is taken on trust.
 */
export async function answerCall(message: unknown, handle: Handle): Promise<HostMessage | undefined> {
  if (!isValid(Call, message)) return undefined;
  const { id, chat, params } = message;
  try {
    if (!Object.hasOwn(Methods, message.method)) throw refusal("There is no such method.");
    const method = message.method as Method;
    const [error] = validate(Methods[method], params);
    if (error) throw refusal(`Bad parameters for ${method}: ${error.path} ${error.message}.`);
    return { type: "result", id, value: await handle({ chat, method, params: params as Params<Method> }) };
  } catch (error) {
    return { type: "result", id, error: { code: codeOf(error), message: messageOf(error) } };
  }
}

export function refusal(reason: string): DrydockError {
  return new DrydockError("panel.bad_message", reason);
}
