import { type Static, Type } from "@sinclair/typebox";
import { oneOf } from "../../../protocol/schema.ts";
import type { LoadPages } from "../../../publish/checks/check.ts";
import { defineTool, type Tool } from "../../tool.ts";
import type { Browsing, BrowsingOptions } from "./browsing.ts";

const Parameters = Type.Object({
  action: oneOf("open", "read", "click", "type", "screenshot"),
  url: Type.Optional(Type.String()),
  hosts: Type.Optional(Type.Array(Type.String())),
  ref: Type.Optional(Type.Integer()),
  text: Type.Optional(Type.String()),
  submit: Type.Optional(Type.Boolean()),
});

/** The `browser` tool, and the page loader of checks. Only their definitions are loaded up front. */
export class BrowserTools {
  private loading?: Promise<Browsing>;

  readonly tool: Tool = defineTool({
    name: "browser",
    label: { icon: "globe", doing: "Browsing", done: "Browsed", subject: ["action", "url", "text"] },
    loadable: "try the running app: read, click, type, see errors",
    description:
      "Use a page of a server that you started in the background. Each action returns the page's outline, and its console errors and failed requests. open: url, or a path on your server; hosts names other hosts that the page needs. read: look again, as after an edit. click, type: ref is a number from the outline; submit presses Enter.",
    parameters: Parameters,
    effect: "host",
    subagents: "never",
    timeoutMs: Number.POSITIVE_INFINITY,
    run: async (args: Static<typeof Parameters>, context) => (await this.browsing()).act(args, context),
  });

  readonly loadPages: LoadPages = async (...args) => (await this.browsing()).loadPages(...args);

  constructor(private readonly options: BrowsingOptions) {}

  /** Closes a chat's browser. */
  async endChat(chat: string): Promise<void> {
    await (await this.loading)?.close(chat);
  }

  async dispose(): Promise<void> {
    await (await this.loading)?.closeAll();
  }

  private browsing(): Promise<Browsing> {
    this.loading ??= import("./browsing.ts").then(({ Browsing }) => new Browsing(this.options));
    return this.loading;
  }
}
