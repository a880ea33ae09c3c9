import path from "node:path";
import { codeOf, DrydockError } from "../../../protocol/errors.ts";
import { DECLINED, type Jobs } from "../../../protocol/preview.ts";
import { Browser } from "../browser/browser.ts";
import { DevTools } from "../browser/devtools.ts";
import { findBrowser } from "../browser/find-browser.ts";
import { openToolTab } from "../browser/tool-tab.ts";
import { CALL_TIMEOUT_MS, type CallOptions, type ToolView } from "../webview/tool-view.ts";

/** Long enough for a model to fix a page and look again. */
const IDLE_MS = 30_000;

type Driven = Browser & { devtools: DevTools };

export interface RendererOptions {
  installDir: string;
  /** Without provider keys. */
  env(): Promise<NodeJS.ProcessEnv>;
}

export interface JobOptions<J extends keyof Jobs> extends CallOptions {
  /** Whether a screenshot of this result is wanted. Only a browser can take one. */
  screenshot?(result: Jobs[J]["result"]): boolean;
}

export interface Rendered<J extends keyof Jobs> {
  result: Jobs[J]["result"];
  screenshot?: Uint8Array;
}

/** Runs the jobs of webview/tools/ one at a time: in a panel that is showing, or else in the system's browser. */
export class Renderer {
  private turn: Promise<unknown> = Promise.resolve();
  private browser?: Driven;
  private idle?: NodeJS.Timeout;
  private readonly closing = new AbortController();

  constructor(
    private readonly options: RendererOptions,
    private readonly views: ReadonlySet<ToolView>,
  ) {}

  run<J extends keyof Jobs>(job: J, args: Jobs[J]["args"], options: JobOptions<J>): Promise<Rendered<J>> {
    const signal = AbortSignal.any([options.signal, this.closing.signal]);
    const work = this.turn.then(() => this.dispatch(job, args, { ...options, signal }));
    this.turn = work.catch(() => {});
    return work;
  }

  async dispose(): Promise<void> {
    this.closing.abort();
    await this.turn;
    await this.closeBrowser();
  }

  private async dispatch<J extends keyof Jobs>(job: J, args: unknown, options: JobOptions<J>): Promise<Rendered<J>> {
    options.signal.throwIfAborted();
    const view = [...this.views].find((each) => each.offers(job));
    try {
      if (view) return { result: (await view.call(job, args, options)) as Jobs[J]["result"] };
    } catch (error) {
      if (codeOf(error) !== DECLINED) throw error;
    }
    clearTimeout(this.idle);
    this.browser ??= await this.launch(view !== undefined);
    try {
      return await this.inBrowser(this.browser, job, args, options);
    } finally {
      this.idle = setTimeout(() => void this.closeBrowser(), IDLE_MS).unref();
    }
  }

  private async launch(declined: boolean): Promise<Driven> {
    const env = await this.options.env();
    const program = findBrowser(env);
    if (!program) {
      const panel = declined ? "the panel cannot run it apart from the chat" : "the Drydock panel is not showing";
      const next = `${declined ? "" : "open the panel in VS Code, "}install one, or set DRYDOCK_BROWSER to its path`;
      throw new DrydockError(
        "preview.unavailable",
        `Nothing can render this: ${panel}, and no Chrome, Edge or Chromium was found. Ask the user to ${next}.`,
      );
    }
    const launched = await Browser.launch(program, env);
    const browser = Object.assign(launched, { devtools: new DevTools(...launched.pipes) });
    void browser.ended.then((error) => browser.devtools.end(error));
    void browser.ended.then(() => (this.browser === browser ? this.closeBrowser() : undefined));
    return browser;
  }

  private async inBrowser<J extends keyof Jobs>(browser: Driven, job: J, args: unknown, options: JobOptions<J>) {
    const { signal } = options;
    const work = async (): Promise<Rendered<J>> => {
      const tab = await openToolTab(browser.devtools, path.join(this.options.installDir, "dist", "webview"));
      try {
        const result = (await tab.view.call(job, args, options)) as Jobs[J]["result"];
        return { result, screenshot: options.screenshot?.(result) ? await tab.screenshot() : undefined };
      } finally {
        await tab.close();
      }
    };
    const over = new AbortController();
    const broken = Promise.withResolvers<never>();
    const giveUp = (reason: unknown) => {
      if (over.signal.aborted) return;
      broken.reject(reason);
      void this.closeBrowser();
    };
    const late = `The browser did not answer in ${CALL_TIMEOUT_MS / 1000} s. Look for a script that never yields.`;
    const timer = setTimeout(() => giveUp(new DrydockError("preview.timeout", late)), CALL_TIMEOUT_MS);
    signal.addEventListener("abort", () => giveUp(signal.reason), { signal: over.signal });
    void browser.ended.then(giveUp);
    try {
      signal.throwIfAborted();
      return await Promise.race([broken.promise, work()]);
    } finally {
      clearTimeout(timer);
      over.abort();
    }
  }

  private async closeBrowser(): Promise<void> {
    const { browser } = this;
    this.browser = undefined;
    clearTimeout(this.idle);
    await browser?.close();
  }
}
