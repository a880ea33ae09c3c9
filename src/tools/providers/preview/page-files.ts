import path from "node:path";
import { codeOf, DrydockError, messageOf } from "../../../protocol/errors.ts";
import { PAGE_ORIGIN } from "../../../protocol/preview.ts";
import type { Draft } from "../../../workspace/draft.ts";
import { type DraftFile, dataUrl, readOpenFile } from "../draft-files.ts";

/** A page travels to its frame as one message. */
const MAX_PAGE_BYTES = 30 * 2 ** 20;

export const urlOf = (file: string) => `${PAGE_ORIGIN}/${file.split("/").map(encodeURIComponent).join("/")}`;

/** The files of the draft, as one page asks for them. */
export class PageFiles {
  /** Every path that was asked for, whether it is there or not. */
  readonly wanted = new Set<string>();
  readonly failures = new Set<string>();
  private bytes = 0;

  constructor(
    private readonly draft: Draft,
    private readonly page: string,
  ) {}

  /** The file behind a reference. One that is not in the draft is left to the frame, which reports it. */
  async load(reference: string, base: string): Promise<DraftFile | undefined> {
    const url = /^\s*(#|$)/.test(reference) ? null : URL.parse(reference, base);
    if (url?.origin !== PAGE_ORIGIN) return undefined;
    try {
      const file = decodeURIComponent(url.pathname.slice(1));
      return await this.read(file).catch((error: unknown) => {
        // "/app.js" starts at the root of the site, which is often the page's folder rather than the workspace.
        if (!reference.startsWith("/") || codeOf(error) !== "file.not_found") throw error;
        return this.read(path.posix.join(path.posix.dirname(this.page), file));
      });
    } catch (error) {
      if (codeOf(error) === "preview.too_large") throw error;
      this.failures.add(`${reference}: ${messageOf(error)}`);
      return undefined;
    }
  }

  /** For what the page loads while it runs. */
  readonly serve = async (file: string): Promise<string> => dataUrl(await this.read(file));

  private async read(file: string): Promise<DraftFile> {
    this.wanted.add(file);
    const found = await readOpenFile(this.draft, file);
    this.bytes += found.bytes.length;
    if (this.bytes <= MAX_PAGE_BYTES) return found;
    const limit = `${MAX_PAGE_BYTES / 2 ** 20} MB`;
    throw new DrydockError("preview.too_large", `${this.page} loads over ${limit} of files. Preview a smaller page.`);
  }
}
