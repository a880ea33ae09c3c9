import { Type } from "@sinclair/typebox";
import type { Secrets } from "../../models/keys.ts";
import { approve } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Settings, WebSearch } from "../../protocol/settings.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { defineTool, type Tool, type ToolContext, type ToolProvider } from "../tool.ts";
import { BUILT_IN } from "../toolbox.ts";
import type { Network } from "./network.ts";

const HOST_RULE = "host";

export interface WebHost {
  settings(): Settings;
  env: NodeJS.ProcessEnv;
  secrets?: Secrets;
  network?: Network;
}

/** The name under which a search service's key is stored. No endpoint's id has a slash, so none is ever sent it. */
export const searchKeyName = ({ service }: WebSearch) => `search/${service}`;

/** `web_fetch`, and `web_search` once the user has chosen a service. Their code loads with the first call. */
export class WebTools implements ToolProvider {
  readonly source = BUILT_IN;
  /** "chat host" */
  private readonly allowedInChat = new Set<string>();

  constructor(
    private readonly host: WebHost,
    private readonly approvals: Approvals,
  ) {}

  async tools(): Promise<Tool[]> {
    const { webSearch } = this.host.settings();
    return [this.fetchTool(), ...(webSearch ? [this.searchTool(webSearch)] : [])];
  }

  private fetchTool(): Tool {
    return defineTool({
      name: "web_fetch",
      description: "Fetch a web page as Markdown. Also reads text, JSON, PDFs and images.",
      loadable: "read a web page",
      parameters: Type.Object({ url: Type.String() }),
      effect: "read",
      // Each request, and the conversion, has its own limit.
      timeoutMs: Infinity,
      run: async ({ url }, context) =>
        (await import("./fetch-page.ts")).fetchPage(url, {
          network: await this.network(),
          allowedHosts: this.listedHosts,
          signal: context.signal,
          approveHost: (target) => this.approveHost(target, context),
        }),
    });
  }

  private searchTool(settings: WebSearch): Tool {
    return defineTool({
      name: "web_search",
      description: "Search the web. Returns titles, addresses and snippets.",
      loadable: "search the web",
      parameters: Type.Object({ query: Type.String() }),
      effect: "read",
      timeoutMs: Infinity,
      run: async ({ query }, { signal }) => {
        if (!query.trim())
          throw new DrydockError("arguments.invalid", "query is empty. Give a few words to search for.");
        const { secrets, env } = this.host;
        const key = ((await secrets?.get(searchKeyName(settings))) || env.DRYDOCK_SEARCH_KEY)?.trim();
        const { search } = await import("./search.ts");
        return { text: await search(query, settings, { key, signal, network: await this.network() }) };
      },
    });
  }

  get listedHosts(): readonly string[] {
    return this.host.settings().webAllowedHosts ?? [];
  }

  async isApproved(host: string, chatId = ""): Promise<boolean> {
    return this.allowedInChat.has(`${chatId} ${host}`) || this.approvals.has(HOST_RULE, host);
  }

  async network(): Promise<Network> {
    return this.host.network ?? (await import("./network.ts")).systemNetwork;
  }

  async approveHost({ host, href }: URL, { ask, recall, chatId }: ToolContext): Promise<void> {
    const [key, inChat] = [`host:${host}`, `${chatId} ${host}`];
    // An answer stands, even if a rule has been added since the question was put.
    if (!recall(key) && (await this.isApproved(host, chatId))) return;
    const choice = await approve(ask, key, {
      kind: "approval",
      topic: "host",
      title: `Fetch a page from ${host}?`,
      subject: href,
      note: "The host sees this whole address.",
      choices: [
        { id: "once", label: "Fetch" },
        { id: "chat", label: "Allow this host in this chat" },
        { id: "always", label: "Always allow this host" },
      ],
    });
    if (choice === "chat") this.allowedInChat.add(inChat);
    if (choice === "always") await this.approvals.add(HOST_RULE, host);
  }
}
