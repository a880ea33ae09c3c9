import { DrydockError } from "../../../src/protocol/errors.ts";
import { DECLINED, PAGE_POLICY } from "../../../src/protocol/preview.ts";

const POLICY = Object.entries(PAGE_POLICY)
  .map((entry) => entry.join(" "))
  .join("; ");
export const FILL = "position:fixed;left:0;top:0;border:0;width:100%;height:100%;color-scheme:light;background:white";

export interface Frame<Outgoing = unknown> {
  post(message: Outgoing): void;
  /** Gives it the keyboard once it has loaded, unless the user has moved on. A focus given earlier would be lost. */
  focus(): void;
  /** Stops listening to it, and leaves it showing. */
  ignore(): void;
  remove(): void;
}

type Holder = HTMLIFrameElement & { contentWindow: Window };

/** One of the frames that the page's head made before its own policy was set. Each holds one sandbox at a time. */
export function holderOf(id: "stage" | "player"): Holder {
  const element = document.querySelector<HTMLIFrameElement>(`iframe#${id}`);
  if (!element?.contentWindow) throw new DrydockError(DECLINED, `This page has no ${id}.`);
  return element as Holder;
}

/** Runs HTML with an origin of its own: no network, no storage, no way to this page. */
export function openSandbox<Incoming, Outgoing = never>(
  holder: Holder,
  html: string,
  receive: (message: Incoming) => void,
): Frame<Outgoing> {
  const inside = holder.contentWindow;
  holder.hidden = false;
  const frame = inside.document.createElement("iframe");
  frame.sandbox.value = "allow-scripts allow-forms allow-pointer-lock";
  frame.title = "Page";
  frame.style.cssText = FILL;
  frame.srcdoc = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">${html}`;
  const listener = ({ source, data }: MessageEvent) => source === frame.contentWindow && receive(data);
  const ignore = () => inside.removeEventListener("message", listener);
  inside.addEventListener("message", listener);
  inside.document.body.replaceChildren(frame);
  return {
    post: (message) => frame.contentWindow?.postMessage(message, "*"),
    focus() {
      const before = document.activeElement;
      const take = () => document.activeElement === before && frame.contentWindow?.focus();
      frame.addEventListener("load", take, { once: true });
    },
    ignore,
    remove() {
      ignore();
      frame.remove();
      holder.hidden = inside.document.body.childElementCount === 0;
    },
  };
}

/** A script that calls a function with JSON arguments. The function is sent as text, so it can use no outer name. */
export function scriptOf<Args extends unknown[]>(code: (...args: Args) => unknown, ...args: Args): string {
  return scriptTag(`(${code})(...${JSON.stringify(args)})`);
}

/** All on one line, and safe whatever the code holds. */
export function scriptTag(code: string): string {
  return `<script src="data:text/javascript;charset=utf-8,${encodeURIComponent(code.toWellFormed())}"></script>`;
}
