import type { FromView, ToolDeclaration, ToView } from "../../../src/protocol/webview-tools.ts";

export interface CallContext {
  /** Aborts when the host no longer waits for the result. */
  signal: AbortSignal;
  /** A file of the draft, as a data: URL. */
  readFile(path: string): Promise<string>;
}

/** The default export of a file in webview/tools/. For the model, `run` returns text or `{text, images?}`. */
export interface WebviewTool<Args = never, Result = unknown> extends ToolDeclaration {
  run(args: Args, context: CallContext): Result | Promise<Result>;
}

/** Registers tools with the host and answers its calls. Give the host's messages to the function that this returns. */
export function serve(tools: WebviewTool[], post: (message: FromView) => void): (message: ToView) => void {
  const session = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const running = new Map<string, AbortController>();
  const reads = new Map<number, PromiseWithResolvers<string>>();
  let lastRead = 0;

  const register = () => post({ drydock: "register", session, tools: tools.map(({ run: _, ...rest }) => rest) });

  async function answer(id: string, name: string, args: unknown): Promise<void> {
    const abort = new AbortController();
    running.set(id, abort);
    const readFile = (path: string) => {
      const reply = Promise.withResolvers<string>();
      reads.set(++lastRead, reply);
      post({ drydock: "read", id, request: lastRead, path });
      return reply.promise;
    };
    try {
      const tool = tools.find((each) => each.name === name);
      if (!tool) throw new Error(`This view has no tool called ${name}.`);
      post({ drydock: "result", id, value: await tool.run(args as never, { signal: abort.signal, readFile }) });
    } catch (error) {
      const { code, message = error } = (error ?? {}) as { code?: unknown; message?: unknown };
      const fault = { code: typeof code === "string" ? code : "tool.failed", message: String(message) };
      post({ drydock: "result", id, error: fault });
    } finally {
      running.delete(id);
    }
  }

  register();
  return (message) => {
    if (message.drydock === "hello") register();
    else if (message.drydock === "cancel") running.get(message.id)?.abort();
    // The editor holds messages while a page loads, so one that was meant for an earlier load can arrive here.
    else if (message.session !== session) return;
    else if (message.drydock === "call") void answer(message.id, message.name, message.args);
    else {
      const reply = reads.get(message.request);
      reads.delete(message.request);
      if (message.url === undefined) reply?.reject(new Error(message.error));
      else reply?.resolve(message.url);
    }
  };
}

/** `serve`, in a webview of VS Code. */
export function serveTools(vscode: { postMessage(message: unknown): void }, tools: WebviewTool[]): void {
  const receive = serve(tools, (message) => vscode.postMessage(message));
  window.addEventListener("message", ({ origin, data }) => {
    // Frames inside the webview can post here too; the host's messages come from the webview's own origin.
    if (origin === window.origin && data?.drydock) receive(data);
  });
}
