import { init, parse } from "es-module-lexer";
import { decodeUserText } from "../../../library/user-files.ts";
import { dataUrl } from "../draft-files.ts";
import { type PageFiles, urlOf } from "./page-files.ts";

const isPath = (specifier: string) => /^\.{0,2}\//.test(specifier);

/**
 * The scripts of one page. A data: URL has no neighbours, so each import is rewritten to the address that it would
 * have had, and an import map leads from there to the embedded module. That also lets modules import each other.
 */
export class Modules {
  private readonly embedded = new Map<string, string | undefined>();
  private readonly aliases = new Map<string, string>();

  constructor(private readonly files: PageFiles) {}

  addImportMap(json: string, base: string): void {
    try {
      for (const [name, target] of Object.entries(JSON.parse(json).imports ?? {})) {
        this.aliases.set(name, new URL(String(target), base).href);
      }
    } catch {
      this.files.failures.add("The import map is not valid.");
    }
  }

  async importMap(): Promise<{ imports: Record<string, string> }> {
    const found = [...this.embedded].flatMap(([address, url]) => (url ? [[address, url]] : []));
    return { imports: Object.fromEntries([...this.aliases, ...found]) };
  }

  /** Undefined if it is not a file of the draft, or is being embedded further up. */
  async embed(reference: string, base: string): Promise<string | undefined> {
    const address = URL.parse(reference, base)?.href ?? reference;
    if (!this.embedded.has(address)) {
      this.embedded.set(address, undefined);
      this.embedded.set(address, await this.embedClassic(reference, base));
    }
    return this.embedded.get(address);
  }

  async embedClassic(reference: string, base: string): Promise<string | undefined> {
    const found = await this.files.load(reference, base);
    if (!found) return undefined;
    if (/\.(json|css)$/i.test(found.path)) return dataUrl(found);
    const code = await this.follow(await decodeUserText(found.bytes), urlOf(found.path));
    return dataUrl({ path: found.path, bytes: Buffer.from(code) }, "text/javascript");
  }

  /** Embeds what the code imports, and returns it rewritten. Code that does not parse is left for the browser to fault. */
  async follow(code: string, base: string): Promise<string> {
    await init();
    let imports: ReturnType<typeof parse>[0] = [];
    try {
      [imports] = parse(code);
    } catch {
      return code;
    }
    let result = "";
    let at = 0;
    for (const { specifier, start, end, ...found } of imports) {
      let text: string;
      if (found.type === "import-meta") text = `({url:${JSON.stringify(base)}})`;
      else if (found.type === "dynamic" && found.glob) continue;
      else if (specifier && isPath(specifier)) {
        await this.embed(specifier, base);
        const address = (URL.parse(specifier, base)?.href ?? specifier).replaceAll("'", "\\'");
        text = found.type === "dynamic" ? `'${address}'` : address;
      } else {
        if (specifier) await this.embedAlias(specifier, base);
        continue;
      }
      result += code.slice(at, start) + text;
      at = end;
    }
    return result + code.slice(at);
  }

  private async embedAlias(specifier: string, base: string): Promise<void> {
    const [name, target] =
      [...this.aliases]
        .filter(([key]) => key === specifier || (key.endsWith("/") && specifier.startsWith(key)))
        .sort(([a], [b]) => b.length - a.length)[0] ?? [];
    const url = name && target && (await this.embed(target + specifier.slice(name.length), base));
    if (url) this.embedded.set(specifier, url);
  }
}
