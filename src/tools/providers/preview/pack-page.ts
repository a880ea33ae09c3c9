import { parse, type DefaultTreeAdapterTypes as Tree } from "parse5";
import { decodeUserText } from "../../../library/user-files.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import { isPage, type PackedPage } from "../../../protocol/preview.ts";
import type { Draft } from "../../../workspace/draft.ts";
import { dataUrl, readOpenFile } from "../draft-files.ts";
import { Modules } from "./pack-modules.ts";
import { packStyles, packStylesheet, replaceEach } from "./pack-styles.ts";
import { PageFiles, urlOf } from "./page-files.ts";

const MEDIA = new Set(["img", "source", "video", "audio", "track", "input", "image"]);
const escapeAttribute = (text: string) => text.replaceAll("&", "&amp;").replaceAll('"', "&quot;");

/** Puts what a page refers to inside it, because its frame can load nothing. Lines stay where they are. */
export async function packPage(draft: Draft, file: string): Promise<{ page: PackedPage; files: PageFiles }> {
  const { path, bytes } = await readOpenFile(draft, file);
  if (!isPage(path)) {
    throw new DrydockError("preview.not_html", `${path} is not an HTML file. Give the page that loads it.`);
  }
  const files = new PageFiles(draft, path);
  const html = await new Packer(await decodeUserText(bytes), urlOf(path), files).pack();
  return { page: { path, html }, files };
}

class Packer {
  private readonly edits = new Map<number, { end: number; text: string }>();
  private readonly modules: Modules;

  constructor(
    private readonly source: string,
    private base: string,
    private readonly files: PageFiles,
  ) {
    this.modules = new Modules(files);
  }

  async pack(): Promise<string> {
    for (const element of elementsOf(parse(this.source, { sourceCodeLocationInfo: true }))) await this.visit(element);
    const importMap = JSON.stringify(await this.modules.importMap()).replaceAll("<", "\\u003c");
    let html = `<base href="${escapeAttribute(this.base)}"><script type="importmap">${importMap}</script>`;
    let at = 0;
    for (const [start, { end, text }] of [...this.edits].sort(([a], [b]) => a - b)) {
      const lost = this.source.slice(start, end).split("\n").length - text.split("\n").length;
      html += this.source.slice(at, start) + text + "\n".repeat(Math.max(0, lost));
      at = end;
    }
    return html + this.source.slice(at);
  }

  private async visit(element: Tree.Element): Promise<void> {
    const { files, base } = this;
    const { tagName, sourceCodeLocation: place } = element;
    const get = (name: string) => element.attrs.find((attribute) => attribute.name === name)?.value;
    const change = async (name: string, to: (value: string) => Promise<string | undefined>) => {
      const value = get(name);
      const changed = value === undefined ? undefined : await to(value);
      if (changed === undefined || changed === value) return;
      this.replace(place?.attrs?.[name] ?? place?.attrs?.[`xlink:${name}`], `${name}="${escapeAttribute(changed)}"`);
    };
    const embed = async (reference: string, type?: string) => {
      const found = await files.load(reference, base);
      return found && dataUrl(found, type);
    };
    const inner = element.childNodes[0]?.sourceCodeLocation;
    const text = inner ? this.source.slice(inner.startOffset, inner.endOffset) : "";
    const type = get("type")?.trim().toLowerCase();

    await change("style", (css) => packStyles(css, base, files));
    // What is embedded is no longer byte for byte what the hash was made of.
    this.replace(place?.attrs?.integrity, "");
    if (tagName === "base") this.base = URL.parse(get("href") ?? "", base)?.href ?? base;
    else if (tagName === "style") this.replace(inner, await packStyles(text, base, files));
    else if (tagName === "meta" && /^(content-security-policy|refresh)$/i.test(get("http-equiv") ?? "")) {
      this.replace(place, "");
    } else if (tagName === "link" && /\bstylesheet\b/i.test(get("rel") ?? "")) {
      await change("href", (reference) => packStylesheet(reference, base, files));
    } else if (tagName === "link") {
      // Icons and hints change nothing that a preview shows, and a hint to connect would escape the frame's policy.
      this.replace(place, "");
    } else if (tagName === "script" && type === "importmap") {
      this.modules.addImportMap(text, base);
      this.replace(place, "");
    } else if (tagName === "script") {
      await change("src", (reference) =>
        type === "module" ? this.modules.embed(reference, base) : this.modules.embedClassic(reference, base),
      );
      if (!type || /^module$|javascript/.test(type)) await this.modules.follow(text, base);
    } else if (MEDIA.has(tagName)) {
      for (const name of ["src", "poster", "href"]) await change(name, embed);
      await change("srcset", async (list) =>
        list.includes("data:") ? list : replaceEach(list, /(?<=(?:^|,)\s*)[^\s,]+/g, ([url]) => embed(url)),
      );
    }
  }

  private replace(place: { startOffset: number; endOffset: number } | null | undefined, text: string): void {
    if (place) this.edits.set(place.startOffset, { end: place.endOffset, text });
  }
}

function* elementsOf(root: Tree.ParentNode): Generator<Tree.Element> {
  const open = root.childNodes.toReversed();
  for (let node = open.pop(); node; node = open.pop()) {
    if (!("tagName" in node)) continue;
    yield node;
    for (const child of node.childNodes.toReversed()) open.push(child);
  }
}
