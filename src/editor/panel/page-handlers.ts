import type { Params } from "../../protocol/messages.ts";
import type { Caller, Handlers } from "./handler.ts";

/** What the player needs: a page of the chat's draft as it is now, and the files that it loads while it runs. */
export const pageHandlers = {
  async page({ path }: Params<"page">, { chat }: Pick<Caller, "chat">) {
    const { packPage } = await import("../../tools/providers/preview/pack-page.ts");
    return (await packPage(chat().draft, path)).page;
  },
  async pageFile({ path }: Params<"pageFile">, { chat }: Pick<Caller, "chat">) {
    const { PageFiles } = await import("../../tools/providers/preview/page-files.ts");
    // The size limit holds for each file alone, since a game may load one sound at every move.
    return new PageFiles(chat().draft, path).serve(path);
  },
} satisfies Partial<Handlers>;
