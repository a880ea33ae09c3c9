import { connect, type ElementHandle, type Page, type SerializedAXNode, TimeoutError } from "puppeteer-core";
import { PipeTransport } from "puppeteer-core/internal/node/PipeTransport.js";
import { logged } from "../../../platform/log.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { VIEWPORT } from "../../../protocol/preview.ts";
import { hostOf, portOf } from "../../web/addresses.ts";
import { Browser } from "./browser.ts";
import { findBrowser } from "./find-browser.ts";
import { outlineOf } from "./outline.ts";
import { PageProxy, type Route } from "./page-proxy.ts";

/** A dev server may compile for a while at its first request. */
const PAGE_TIMEOUT_S = 30;
/** A page has settled once it has made no request for this long. One that polls or streams never does, hence the bound. */
const SETTLE = { idleTime: 400, timeout: 5000 };
/** Harmless problems are counted apart, so that they neither crowd out an error nor pass for one. */
const MAX_PROBLEMS = 30;
const PROBLEM_CHARS = 600;

export interface PageProblem {
  text: string;
  /** It is no fault of the page's, such as that Drydock kept it from another host. */
  harmless?: boolean;
}

/** One tab of a throwaway browser, which reaches only what `route` lets it. */
export class AppPage {
  isClosed = false;
  private problems: PageProblem[] = [];
  private dropped = { errors: 0, harmless: 0 };
  private targets: SerializedAXNode[] = [];
  private page!: Page;

  private constructor(
    private readonly browser: Browser,
    private readonly proxy: PageProxy,
    private readonly timeoutS: number,
  ) {}

  static async launch(env: NodeJS.ProcessEnv, route: Route, signal: AbortSignal, timeoutS = PAGE_TIMEOUT_S) {
    const program = findBrowser(env);
    if (!program) {
      throw new DrydockError(
        "browser.missing",
        "No Chrome, Edge or Chromium was found. Ask the user to install one, or to set DRYDOCK_BROWSER to its path.",
      );
    }
    const proxy = new PageProxy(route);
    const proxyServer = await proxy.listen();
    const launched = await Browser.launch(program, env, { reachesProxy: true }).catch((error: unknown) => {
      proxy.close();
      throw error;
    });
    const app = new AppPage(launched, proxy, timeoutS);
    const start = async () => {
      const browser = await connect({ transport: new PipeTransport(...app.browser.pipes), defaultViewport: VIEWPORT });
      const context = await browser.createBrowserContext({
        ...{ proxyServer, proxyBypassList: ["<-loopback>"] },
        downloadBehavior: { policy: "deny" },
      });
      app.watch(await context.newPage());
    };
    await app.within(signal, start, PAGE_TIMEOUT_S).catch(async (error) => {
      await app.close();
      throw error;
    });
    return app;
  }

  get url(): string {
    return this.page.url();
  }

  /** Throws `browser.unreachable` if there is no document at all. */
  open(url: URL, signal: AbortSignal): Promise<void> {
    return this.within(signal, async () => {
      // The same address with a fragment would not load again.
      await this.page.goto("about:blank");
      this.takeProblems();
      await this.page.goto(url.href, { timeout: 0 }).catch((error: unknown) => {
        const [first] = this.takeProblems();
        throw new DrydockError("browser.unreachable", `${url.href} did not load. ${first?.text ?? messageOf(error)}`);
      });
      await this.settle();
    });
  }

  click(target: number, signal: AbortSignal): Promise<void> {
    return this.actOn(target, signal, (element) => element.click());
  }

  /** Replaces what a field holds, or chooses the option with this text. */
  type(target: number, text: string, submit: boolean, signal: AbortSignal): Promise<void> {
    return this.actOn(target, signal, async (element) => {
      const option =
        this.targets[target - 1]?.role === "combobox" && (await element.$(`option::-p-text(${JSON.stringify(text)})`));
      const value = option ? String(await (await option.getProperty("value")).jsonValue()) : text;
      await element.asLocator().fill(value);
      if (submit) await element.press("Enter");
    });
  }

  /** Numbers the page's controls afresh. */
  outline(signal: AbortSignal): Promise<string> {
    return this.within(signal, async () => {
      await this.settle();
      const root = await this.page.accessibility.snapshot({ interestingOnly: false, includeIframes: true });
      const { text, targets } = outlineOf(root);
      this.targets = targets;
      return [root?.name && `Title: ${root.name}`, text || "(The page shows nothing.)"].filter(Boolean).join("\n");
    });
  }

  screenshot(signal: AbortSignal): Promise<Uint8Array> {
    return this.within(signal, () => this.page.screenshot({ optimizeForSpeed: true }));
  }

  /** The console errors, exceptions and failed requests since the last call. */
  takeProblems(): PageProblem[] {
    const { errors, harmless } = this.dropped;
    this.dropped = { errors: 0, harmless: 0 };
    return [
      ...this.problems.splice(0),
      ...(errors > 0 ? [{ text: `And ${errors} more errors.` }] : []),
      ...(harmless > 0 ? [{ text: `And ${harmless} more that are not the page's fault.`, harmless: true }] : []),
    ];
  }

  async close(): Promise<void> {
    this.isClosed = true;
    this.proxy.close();
    await this.browser.close();
  }

  private watch(page: Page): void {
    this.page = page;
    // A browser asks for this by itself.
    const isIcon = (url: string) => url.endsWith("/favicon.ico");
    page.on("pageerror", (error) =>
      this.note({ text: `Uncaught ${(error instanceof Error && error.stack) || error}` }),
    );
    page.on("console", (message) => {
      // The request's own event says more.
      if (message.type() !== "error" || message.text().startsWith("Failed to load resource")) return;
      this.note({ text: `Console error: ${message.text()}` });
    });
    page.on("response", (response) => {
      if (response.status() < 400 || isIcon(response.url())) return;
      this.note({ text: `HTTP ${response.status()}: ${response.request().method()} ${response.url()}` });
    });
    page.on("requestfailed", (request) => {
      const [url, error] = [new URL(request.url()), request.failure()?.errorText];
      if (error === "net::ERR_ABORTED" || isIcon(url.href)) return;
      const reason = error?.includes("SOCKS") && this.proxy.failures.get(`${hostOf(url)}:${portOf(url)}`);
      this.note({ text: `Failed: ${url.href}: ${reason || error}`, harmless: !!reason && !isThisMachine(hostOf(url)) });
    });
    page.on("dialog", (dialog) => {
      this.note({ text: `A dialog was accepted: ${dialog.message()}`, harmless: true });
      dialog.accept().catch(logged("Accepting a page's dialog"));
    });
    page.on("popup", (popup) => {
      this.note({ text: `A new tab was closed: ${popup?.url()}`, harmless: true });
      popup?.close().catch(logged("Closing a page's new tab"));
    });
  }

  private note({ text, harmless = false }: PageProblem): void {
    const short = text.slice(0, PROBLEM_CHARS).toWellFormed();
    if (this.problems.some((known) => known.text === short)) return;
    const alike = this.problems.filter((known) => known.harmless === harmless);
    if (alike.length < MAX_PROBLEMS) this.problems.push({ text: short, harmless });
    else this.dropped[harmless ? "harmless" : "errors"]++;
  }

  private actOn(target: number, signal: AbortSignal, act: (element: ElementHandle) => Promise<void>): Promise<void> {
    return this.within(signal, async () => {
      try {
        const element = await this.targets[target - 1]?.elementHandle();
        if (!element) throw new Error("The latest outline has no such number.");
        await act(element);
      } catch (error) {
        throw new DrydockError(
          "browser.target",
          `[${target}] cannot be used. ${messageOf(error)} Read the page again.`,
        );
      }
    });
  }

  private async settle(): Promise<void> {
    await this.page.waitForNetworkIdle(SETTLE).catch((error: unknown) => {
      if (!(error instanceof TimeoutError)) throw error;
    });
  }

  /** A page that hangs answers nothing, so only ending the browser gets rid of it. */
  private async within<T>(signal: AbortSignal, work: () => Promise<T>, seconds = this.timeoutS): Promise<T> {
    signal.throwIfAborted();
    const over = new AbortController();
    const broken = Promise.withResolvers<{ reason: unknown }>();
    const late = `The page did not answer in ${seconds} s, and the browser was closed. Look for a script that never yields, or a request that the server never answers.`;
    const timer = setTimeout(
      () => broken.resolve({ reason: new DrydockError("browser.timeout", late) }),
      seconds * 1000,
    );
    signal.addEventListener("abort", () => broken.resolve({ reason: signal.reason }), { signal: over.signal });
    void this.browser.ended.then((reason) => broken.resolve({ reason }));
    try {
      const outcome = await Promise.race([broken.promise, work().then((value) => ({ value }))]);
      if ("value" in outcome) return outcome.value;
      await this.close();
      throw outcome.reason;
    } finally {
      clearTimeout(timer);
      over.abort();
    }
  }
}

export function isThisMachine(host: string): boolean {
  return /^((.*\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?)$/.test(host);
}
