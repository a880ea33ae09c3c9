import { randomUUID } from "node:crypto";
import { isValid } from "../../../platform/validate.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { DECLINED } from "../../../protocol/preview.ts";
import { FromView, type ToolDeclaration, type ToView } from "../../../protocol/webview-tools.ts";

export const CALL_TIMEOUT_MS = 60_000;

export interface CallOptions {
  signal: AbortSignal;
  /** Gives the view a file, as a data: URL, while the call lasts. */
  read?(path: string): Promise<string>;
}

type OpenCall = PromiseWithResolvers<unknown> & Pick<CallOptions, "read">;

/** The host's end of one page that provides tools. A call is sent once, to one load of that page. */
export class ToolView {
  tools: ToolDeclaration[] = [];
  private session?: string;
  private visible = true;
  private readonly calls = new Map<string, OpenCall>();
  private readonly first = Promise.withResolvers<void>();
  /** Resolves when the page has first registered, or has closed. */
  readonly registered = this.first.promise;

  constructor(private readonly post: (message: ToView) => void) {
    // The page may have loaded before anyone listened.
    post({ drydock: "hello" });
  }

  offers(name: string): boolean {
    return this.visible && this.session !== undefined && this.tools.some((tool) => tool.name === name);
  }

  /** Fails with `webview.interrupted` or `webview.timeout` when nobody knows how far the call got. */
  async call(name: string, args: unknown, { signal, read }: CallOptions): Promise<unknown> {
    signal.throwIfAborted();
    const { session } = this;
    if (!session || !this.offers(name)) throw new DrydockError(DECLINED, "Its view is not showing.");
    const id = randomUUID();
    const call = { ...Promise.withResolvers<unknown>(), read };
    const late = `The view did not answer in ${CALL_TIMEOUT_MS / 1000} s`;
    const expire = () => this.abandon(id, unknownOutcome("webview.timeout", late));
    const timer = setTimeout(expire, CALL_TIMEOUT_MS);
    const stop = () => this.abandon(id, signal.reason);
    signal.addEventListener("abort", stop);
    this.calls.set(id, call);
    try {
      this.post({ drydock: "call", session, id, name, args });
      return await call.promise;
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", stop);
      this.calls.delete(id);
    }
  }

  /** Takes any message of the page, and ignores those that are not about tools. */
  receive(message: unknown): void {
    if (!isValid(FromView, message)) return;
    if (message.drydock === "register") {
      if (message.session !== this.session) this.interrupt("reloaded");
      this.session = message.session;
      this.tools = message.tools;
      this.first.resolve();
      return;
    }
    const call = this.calls.get(message.id);
    if (!call) return;
    if (message.drydock === "read") void this.sendFile(call, message);
    else if (message.error) call.reject(new DrydockError(message.error.code, message.error.message));
    else call.resolve(message.value);
  }

  setVisible(visible: boolean): void {
    if (visible === this.visible) return;
    this.visible = visible;
    if (visible) this.post({ drydock: "hello" });
    else this.leave("hidden");
  }

  close(): void {
    this.visible = false;
    this.leave("closed");
    this.first.resolve();
  }

  /** A hidden page may be thrown away, so it has to register again. */
  private leave(how: string): void {
    this.interrupt(how);
    this.session = undefined;
  }

  private interrupt(how: string): void {
    const error = unknownOutcome("webview.interrupted", `The view was ${how} during this call`);
    for (const id of this.calls.keys()) this.abandon(id, error);
  }

  private abandon(id: string, reason: unknown): void {
    this.calls.get(id)?.reject(reason);
    if (this.calls.delete(id)) this.post({ drydock: "cancel", id });
  }

  private async sendFile({ read }: OpenCall, { request, path }: { request: number; path: string }): Promise<void> {
    const { session = "" } = this;
    try {
      if (!read) throw new Error("This call has no files.");
      this.post({ drydock: "file", session, request, url: await read(path) });
    } catch (error) {
      this.post({ drydock: "file", session, request, error: messageOf(error) });
    }
  }
}

function unknownOutcome(code: string, cause: string): DrydockError {
  const next = "It was not sent again. Call this tool again only if repeating it is harmless.";
  return new DrydockError(code, `${cause}: outcome unknown. ${next}`);
}
