import type { FromPage } from "./page-messages.ts";

/** Runs in the frame, before the page. It stands in for what an ordinary page has and a sandboxed one lacks. */
export function standIn(origin: string, live: boolean): void {
  const tell = parent.postMessage.bind(parent) as (message: FromPage, target: string) => void;
  const define = (target: object, name: string, value: unknown) =>
    Object.defineProperty(target, name, { value, configurable: true, writable: true });

  for (const name of ["localStorage", "sessionStorage"]) {
    const items: Record<string, string> = Object.create({
      getItem: (key: string) => (Object.hasOwn(items, key) ? String(items[key]) : null),
      setItem: (key: string, value: unknown) => void Object.assign(items, { [key]: String(value) }),
      removeItem: (key: string) => void delete items[key],
      clear: () => void Object.keys(items).map((key) => delete items[key]),
      key: (index: number) => Object.keys(items)[index] ?? null,
      get length() {
        return Object.keys(items).length;
      },
    });
    define(window, name, items);
  }
  const cookies = new Map<string, string>();
  Object.defineProperty(document, "cookie", {
    get: () => [...cookies.values()].join("; "),
    set: (text: string) => cookies.set(text.split("=")[0] ?? "", text.split(";")[0] ?? ""),
  });
  for (const method of ["pushState", "replaceState"] as const) {
    const original = history[method].bind(history);
    history[method] = (state, _, url) => original(state, "", /^#/.test(String(url)) ? `about:srcdoc${url}` : undefined);
  }

  function dialog<T>(name: string, text: unknown, answer: T): T {
    tell({ kind: "console", text: `${name}: ${text}` }, "*");
    if (live) {
      const note = Object.assign(document.createElement("div"), { role: "alert", textContent: String(text) });
      note.style.cssText =
        "position:fixed;z-index:2147483647;top:12px;left:50%;translate:-50%;padding:8px 16px;background:#222;color:#fff;font:14px sans-serif";
      document.documentElement.append(note);
      setTimeout(() => note.remove(), 4000);
    }
    return answer;
  }
  window.alert = (text) => dialog("alert", text, undefined);
  window.confirm = (text) => dialog("confirm", text, true);
  window.prompt = (text, fallback = "") => dialog("prompt", text, fallback);

  // No content security policy covers WebRTC.
  for (const name of ["RTCPeerConnection", "webkitRTCPeerConnection"]) define(window, name, undefined);
  if (!live) {
    // The user is typing somewhere else.
    for (const target of [window, HTMLElement.prototype, SVGElement.prototype]) define(target, "focus", () => {});
    for (const { prototype } of [HTMLInputElement, HTMLTextAreaElement]) {
      define(prototype, "select", function (this: HTMLInputElement) {
        if (this.selectionStart !== null) this.setSelectionRange(0, this.value.length);
      });
    }
  }

  // Leaving would be refused, and would leave an error page in the frame.
  addEventListener("submit", (event) => {
    if ((event.target as HTMLFormElement).method !== "dialog") event.preventDefault();
  });
  addEventListener("click", (event) => {
    const link = event.composedPath().find((node) => node instanceof HTMLAnchorElement);
    const href = link?.getAttribute("href");
    if (!link || typeof href !== "string" || event.defaultPrevented || link.protocol === "javascript:") return;
    event.preventDefault();
    if (href.startsWith("#")) location.hash = href;
    else if (link.origin === origin) tell({ kind: "navigate", path: decodeURIComponent(link.pathname.slice(1)) }, "*");
  });
}
