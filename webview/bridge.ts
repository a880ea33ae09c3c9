import { useEffect, useState } from "preact/hooks";
import { codeOf, DrydockError, messageOf } from "../src/protocol/errors.ts";
import type { HostMessage, Method, Params, Result } from "../src/protocol/messages.ts";
import { current, update } from "./store.ts";

export const vscode = acquireVsCodeApi();
const waiting = new Map<number, PromiseWithResolvers<unknown>>();
let lastId = 0;

/** Rejects with the host's error. */
export function call<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
  const reply = Promise.withResolvers<unknown>();
  waiting.set(++lastId, reply);
  vscode.postMessage({ id: lastId, chat: current().chat.id || undefined, method, params });
  return reply.promise as Promise<Result<M>>;
}

export function settle({ id, value, error }: Extract<HostMessage, { type: "result" }>): void {
  const reply = waiting.get(id);
  waiting.delete(id);
  if (error) reply?.reject(new DrydockError(error.code ?? "panel.failed", error.message));
  else reply?.resolve(value);
}

export function showTrouble(error: unknown): undefined {
  update({ trouble: { code: codeOf(error), message: messageOf(error) } });
}

/** For what the user does: a failure is shown above the input, and gives undefined. */
export function act<M extends Method>(method: M, params: Params<M>): Promise<Result<M> | undefined> {
  update({ trouble: undefined });
  return call(method, params).catch(showTrouble);
}

/**
 * For what a view shows: asks while `params` are given, and again when they or `versions` change. The last value stays
 * until the next arrives.
 */
export function useQuery<M extends Method>(method: M, params: Params<M> | undefined, versions: unknown[] = []) {
  const [outcome, setOutcome] = useState<{ value?: Result<M>; error?: string }>({});
  useEffect(() => {
    if (!params) return;
    let wanted = true;
    call(method, params).then(
      (value) => wanted && setOutcome({ value }),
      (error) => wanted && setOutcome({ error: messageOf(error) }),
    );
    return () => {
      wanted = false;
    };
  }, [JSON.stringify(params), ...versions]);
  return outcome;
}
