import { setTimeout as delay } from "node:timers/promises";
import { logged } from "../../../platform/log.ts";
import type { ServerPort } from "../../../protocol/background.ts";
import type { Problem } from "../../../protocol/checks.ts";
import { codeOf, DrydockError, messageOf } from "../../../protocol/errors.ts";
import { secretFilter } from "../../../sandbox/processes/secret-values.ts";
import type { Sandbox } from "../../../sandbox/sandbox.ts";
import type { BackgroundCommands } from "../../commands/background-commands.ts";
import type { ToolContext, ToolOutput } from "../../tool.ts";
import { hostOf, isListedHost, portOf } from "../../web/addresses.ts";
import { asData } from "../../web/as-data.ts";
import { webUrl } from "../../web/fetch-page.ts";
import { refusePrivateName } from "../../web/request.ts";
import type { WebTools } from "../../web/web-tools.ts";
import { AppPage, isThisMachine } from "./app-page.ts";
import { routeWithin } from "./routes.ts";

/** Long enough for a model to fix a page and look again. */
const IDLE_MS = 5 * 60_000;
const SERVER_WAIT_S = 30;
/** What a server's file watcher gets to notice an edit. */
const WATCHER_MS = 200;

export interface BrowsingOptions {
  sandbox: Sandbox;
  background: BackgroundCommands;
  web: WebTools;
  /** Without provider keys. */
  env(): Promise<NodeJS.ProcessEnv>;
}

interface Action {
  action: "open" | "read" | "click" | "type" | "screenshot";
  url?: string;
  hosts?: string[];
  ref?: number;
  text?: string;
  submit?: boolean;
}

interface Session {
  page: AppPage;
  /** The hosts that the user allowed for the page that is open. Undefined if the profile allows no other host. */
  hosts?: Set<string>;
  idle?: NodeJS.Timeout;
}

/** Each chat's page in a real browser. */
export class Browsing {
  private readonly sessions = new Map<string, Session>();

  constructor(private readonly options: BrowsingOptions) {}

  async act(args: Action, context: ToolContext): Promise<ToolOutput> {
    const { chatId, draft, signal } = context;
    const { sandbox, env } = this.options;
    this.sessions.get(chatId)?.idle?.refresh();
    await sandbox.update(chatId, () => draft.overlay());
    await delay(WATCHER_MS, undefined, { signal });
    const session = args.action === "open" ? await this.open(args, context) : this.sessions.get(chatId);
    if (!session || session.page.isClosed) {
      throw new DrydockError("browser.closed", 'No page is open. Use the action "open" first.');
    }
    const { page } = session;
    if (args.action === "click") await page.click(needed(args, "ref"), signal);
    if (args.action === "type") await page.type(needed(args, "ref"), needed(args, "text"), !!args.submit, signal);

    const outline = await page.outline(signal);
    const picture = await page.screenshot(signal);
    const problems = page.takeProblems().map(({ text }) => text);
    const shown = [problems.join("\n") || "No errors.", args.action !== "screenshot" && outline].filter(Boolean);
    const text = (await secretFilter(sandbox, draft.workspace, await env()))(shown.join("\n\n"));
    const isOwn = isThisMachine(hostOf(new URL(page.url)));
    const { path } = await context.storeImage(picture);
    return {
      text: isOwn ? `${page.url}\n${text}` : asData(page.url, text),
      images: args.action === "screenshot" ? [picture] : undefined,
      detail: isOwn ? { kind: "screenshot", path, url: page.url } : undefined,
    };
  }

  /** For a check: what keeps each of these pages of a server from loading cleanly. */
  async loadPages(pages: string[], servers: () => Promise<ServerPort[]>, signal: AbortSignal) {
    const [first] = await servers();
    if (!first) {
      const message = "The server stopped listening before this page could be loaded.";
      return { problems: pages.map((path) => ({ path, code: "page.error", message })), notes: [] };
    }
    const page = await this.launch(servers, (host) => this.options.web.isApproved(host), signal);
    const [problems, notes]: [Problem[], string[]] = [[], []];
    try {
      for (const path of pages) {
        if (page.isClosed) notes.push(`${path} was not tried, because an earlier page hung.`);
        const found = page.isClosed
          ? []
          : await problemsAt(page, new URL(path, `http://localhost:${first.port}`), signal);
        for (const { text, harmless } of found) {
          if (harmless) notes.push(`${path}: ${text}`);
          else problems.push({ path, code: "page.error", message: text });
        }
      }
      return { problems, notes };
    } finally {
      await page.close();
    }
  }

  async close(chat: string): Promise<void> {
    const session = this.sessions.get(chat);
    this.sessions.delete(chat);
    clearTimeout(session?.idle);
    await session?.page.close();
  }

  async closeAll(): Promise<void> {
    await Promise.all([...this.sessions.keys()].map((chat) => this.close(chat)));
  }

  private async open({ url: given = "/", hosts = [] }: Action, context: ToolContext): Promise<Session> {
    const { chatId, signal } = context;
    const { background, web } = this.options;
    const isPath = /^\/(?!\/)/.test(given);
    const url = addressOf(isPath ? `localhost${given}` : given);
    const isOwn = isThisMachine(hostOf(url));
    const others = [...(isOwn ? [] : [url]), ...hosts.map(addressOf)];
    const mayFetch = context.toolbox.get(context.nameOf("web_fetch")) !== undefined;
    for (const other of others) {
      if (!mayFetch) throw new DrydockError("browser.host", `This profile may not reach ${other.host}.`);
      if (isListedHost(other, web.listedHosts)) continue;
      refusePrivateName(other);
      await web.approveHost(other, context);
    }
    if (isOwn) {
      const wanted = { port: isPath ? undefined : portOf(url), seconds: SERVER_WAIT_S, signal };
      url.port = String((await background.waitForServer(chatId, wanted)).port);
    }
    const session = await this.sessionOf(chatId, signal);
    session.hosts = mayFetch ? new Set(others.map(({ host }) => host)) : undefined;
    await session.page.open(url, signal);
    return session;
  }

  private async sessionOf(chat: string, signal: AbortSignal): Promise<Session> {
    const known = this.sessions.get(chat);
    if (known && !known.page.isClosed) return known;
    await this.close(chat);
    const { background, web } = this.options;
    const isApproved = async (host: string) =>
      session.hosts !== undefined && (session.hosts.has(host) || web.isApproved(host, chat));
    const listed = () => (session.hosts ? web.listedHosts : []);
    const session: Session = {
      page: await this.launch(() => background.servers(chat), isApproved, signal, listed),
      idle: setTimeout(() => this.close(chat).catch(logged("Closing an idle browser")), IDLE_MS).unref(),
    };
    this.sessions.set(chat, session);
    return session;
  }

  private async launch(
    servers: () => Promise<ServerPort[]>,
    isApproved: (host: string) => Promise<boolean>,
    signal: AbortSignal,
    listed = () => this.options.web.listedHosts,
  ): Promise<AppPage> {
    const { web, env } = this.options;
    return AppPage.launch(
      await env(),
      routeWithin({ servers, isApproved, listed, network: await web.network() }),
      signal,
    );
  }
}

async function problemsAt(page: AppPage, url: URL, signal: AbortSignal) {
  try {
    await page.open(url, signal);
    // Only a page that still answers has loaded.
    await page.screenshot(signal);
    return page.takeProblems();
  } catch (error) {
    if (!codeOf(error)?.startsWith("browser.")) throw error;
    return [{ text: messageOf(error), harmless: false }];
  }
}

/** Without a scheme, this machine speaks HTTP and any other host HTTPS. */
function addressOf(given: string): URL {
  if (/^[a-z][a-z\d+-]*:(?!\d+(\/|$))/i.test(given)) return webUrl(given);
  const plain = webUrl(`http://${given}`);
  return isThisMachine(hostOf(plain)) ? plain : webUrl(`https://${given}`);
}

function needed<K extends "ref" | "text">(args: Action, name: K): NonNullable<Action[K]> {
  const value = args[name];
  if (value === undefined) throw new DrydockError("arguments.invalid", `The action "${args.action}" needs ${name}.`);
  return value;
}
