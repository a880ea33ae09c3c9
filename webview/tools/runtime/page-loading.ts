import type { FromPage, PageFile, ToPage } from "./page-messages.ts";

/** Runs in the frame, before the page. It serves what scripts load from the draft, and reports what cannot be loaded. */
export function loadFromDraft(origin: string): void {
  const stage = parent;
  const tell = (message: FromPage) => stage.postMessage(message, "*");
  const waiting = new Map<number, (file: PageFile) => void>();
  let lastRequest = 0;

  function pathOf(reference: unknown): string | undefined {
    const url = reference ? URL.parse(String(reference), document.baseURI) : null;
    return url?.origin === origin ? decodeURIComponent(url.pathname.slice(1)) : undefined;
  }

  /** A data: URL, or undefined once the failure is reported. */
  async function load(path: string): Promise<string | undefined> {
    const { url, error } = await new Promise<PageFile>((resolve) => {
      waiting.set(++lastRequest, resolve);
      tell({ kind: "read", request: lastRequest, path });
    });
    if (!url) tell({ kind: "failedLoads", text: `${path}: ${error}` });
    return url;
  }

  addEventListener("message", (event: MessageEvent<ToPage | null>) => {
    // The stage runs no script of its own, so its parent is the sender.
    if (event.source !== stage.parent || !event.data?.drydock) return;
    event.stopImmediatePropagation();
    if (event.data.drydock === "ping") return tell({ kind: "alive" });
    waiting.get(event.data.request)?.(event.data);
    waiting.delete(event.data.request);
  });

  const realFetch = fetch;
  window.fetch = async (input, init) => {
    const path = pathOf(input instanceof Request ? input.url : input);
    if (path === undefined) return realFetch(input, init);
    const url = await load(path);
    return url ? realFetch(url) : new Response("", { status: 404 });
  };

  const { open, send } = XMLHttpRequest.prototype;
  const requested = new WeakMap<XMLHttpRequest, string | undefined>();
  XMLHttpRequest.prototype.open = function (this: XMLHttpRequest, method: string, url: string | URL, async = true) {
    requested.set(this, pathOf(url));
    open.call(this, method, url, Boolean(async));
  };
  XMLHttpRequest.prototype.send = function (this: XMLHttpRequest, body) {
    const path = requested.get(this);
    if (path === undefined) return send.call(this, body);
    void load(path).then((url) => {
      if (url) open.call(this, "GET", url, true);
      send.call(this);
    });
  };

  for (const { prototype } of [HTMLImageElement, HTMLMediaElement, HTMLScriptElement]) {
    const real = Object.getOwnPropertyDescriptor(prototype, "src");
    const given = new WeakMap<HTMLElement, string>();
    Object.defineProperty(prototype, "src", {
      get(this: HTMLElement) {
        return given.get(this) ?? real?.get?.call(this);
      },
      set(this: HTMLElement, value: string) {
        const path = pathOf(value);
        given.delete(this);
        if (path === undefined) return void real?.set?.call(this, value);
        const address = new URL(value, document.baseURI).href;
        given.set(this, address);
        void load(path).then((url) => given.get(this) === address && real?.set?.call(this, url ?? "data:,"));
      },
    });
  }
  window.Audio = new Proxy(Audio, {
    construct: (Real, [src]) => Object.assign(new Real(), src ? { src } : {}),
  });

  // Markup that a script wrote fails at first, and is given its file then.
  addEventListener(
    "error",
    (event) => {
      const element = event.target;
      if (!(element instanceof Element)) return;
      const attribute = element.hasAttribute("src") ? "src" : "href";
      const reference = element.getAttribute(attribute) ?? "";
      const path = pathOf(reference);
      const embedded = /^data:[^,]*;name=([^;]*)/.exec(reference)?.[1];
      if (embedded && !(element instanceof HTMLScriptElement || element instanceof HTMLLinkElement)) {
        tell({ kind: "failedLoads", text: `${decodeURIComponent(embedded)}: it could not be decoded.` });
      }
      if (path === undefined) return;
      event.stopImmediatePropagation();
      void load(path).then((url) => element.setAttribute(attribute, url ?? "data:,"));
    },
    true,
  );

  addEventListener("securitypolicyviolation", ({ blockedURI, effectiveDirective }) => {
    const path = pathOf(/^\w+:/.test(blockedURI) && blockedURI);
    if (path === undefined) {
      tell({ kind: "failedLoads", text: `${blockedURI}: a preview has no network. Use a file of the project.` });
    } else if (/^(script|worker|frame|object)-src/.test(effectiveDirective)) {
      const text = `${path}: a preview cannot load workers, frames, or modules by a computed name.`;
      void load(path).then((url) => url && tell({ kind: "failedLoads", text }));
    }
  });
}
