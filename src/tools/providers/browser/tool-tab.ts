import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../../../protocol/errors.ts";
import { VIEWPORT } from "../../../protocol/preview.ts";
import { stageHead } from "../preview/stage-head.ts";
import { ToolView } from "../webview/tool-view.ts";
import type { DevTools } from "./devtools.ts";

const HOME = "https://drydock.invalid/";
const PAGE = `<!doctype html><html><head><meta charset="utf-8">${stageHead("'self'")}
<script type="module" src="headless.js"></script></head><body></body></html>`;

export interface ToolTab {
  view: ToolView;
  screenshot(): Promise<Uint8Array>;
  close(): Promise<void>;
}

/** Opens the panel's tools in a tab that shares nothing with earlier ones. `assets` is the webview's bundle. */
export async function openToolTab(devtools: DevTools, assets: string): Promise<ToolTab> {
  const context = await devtools.send<{ browserContextId: string }>("Target.createBrowserContext");
  const target = await devtools.send<object>("Target.createTarget", { url: "about:blank", ...context });
  const { sessionId } = await devtools.send<{ sessionId: string }>("Target.attachToTarget", {
    ...target,
    flatten: true,
  });
  const send = <T>(method: string, params?: object) => devtools.send<T>(method, params, sessionId);
  // These fail only when the tab has gone, which the call that is open hears of by itself.
  const tell = (method: string, params: object) => void send(method, params).catch(() => {});

  const view = new ToolView((message) =>
    tell("Runtime.evaluate", { expression: `globalThis.fromHost?.(${JSON.stringify(message)})` }),
  );
  let ownContext: number | undefined;
  const listeners = [
    devtools.on<{ payload: string; executionContextId: number }>(sessionId, "Runtime.bindingCalled", (event) => {
      // Frames get the binding too, but the tab's own page speaks first.
      ownContext ??= event.executionContextId;
      if (event.executionContextId === ownContext) view.receive(JSON.parse(event.payload));
    }),
    devtools.on(sessionId, "Inspector.targetCrashed", () => view.close()),
    devtools.on<{ requestId: string; request: { url: string } }>(sessionId, "Fetch.requestPaused", async (event) => {
      const { requestId, request } = event;
      const file = await asset(request.url, assets);
      if (!file) return tell("Fetch.failRequest", { requestId, errorReason: "BlockedByClient" });
      const responseHeaders = [{ name: "content-type", value: file.type }];
      tell("Fetch.fulfillRequest", {
        requestId,
        responseCode: 200,
        responseHeaders,
        body: file.body.toString("base64"),
      });
    }),
  ];
  if (!(await asset(`${HOME}headless.js`, assets))) {
    throw new DrydockError(
      "install.incomplete",
      "dist/webview/headless.js is missing. Build or install Drydock again.",
    );
  }
  await Promise.all([
    send("Fetch.enable"),
    send("Runtime.enable"),
    send("Runtime.addBinding", { name: "toHost" }),
    send("Emulation.setDeviceMetricsOverride", { ...VIEWPORT, deviceScaleFactor: 1, mobile: false }),
  ]);
  await send("Page.navigate", { url: HOME });
  await view.registered;
  return {
    view,
    screenshot: async () => Buffer.from((await send<{ data: string }>("Page.captureScreenshot")).data, "base64"),
    async close() {
      for (const stop of listeners) stop();
      await devtools.send("Target.disposeBrowserContext", context);
    },
  };
}

async function asset(url: string, assets: string): Promise<{ type: string; body: Buffer } | undefined> {
  if (url === HOME) return { type: "text/html", body: Buffer.from(PAGE) };
  const name = url.startsWith(HOME) ? url.slice(HOME.length) : "";
  if (!/^[\w.-]+\.js$/.test(name)) return undefined;
  const body = await fs.readFile(path.join(assets, name)).catch(() => undefined);
  return body && { type: "text/javascript", body };
}
