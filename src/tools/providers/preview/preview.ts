import { Type } from "@sinclair/typebox";
import type { HostRule } from "../../../publish/checks/check.ts";
import { defineTool, type Tool } from "../../tool.ts";
import type { ToolView } from "../webview/tool-view.ts";
import type { Renderer, RendererOptions } from "./renderer.ts";

/** The renderer keeps the time, since a job may first have to wait for its turn. */
const common = { effect: "read", timeoutMs: Number.POSITIVE_INFINITY } as const;

/** The preview tools and the `preview` rule. Only their definitions are loaded up front. */
export class Preview {
  /** The panels that can run jobs. */
  readonly views = new Set<ToolView>();
  private loading?: Promise<Renderer>;

  readonly tools: Tool[] = [
    defineTool({
      name: "preview_html",
      label: { icon: "browser", doing: "Previewing", done: "Previewed", file: "path" },
      loadable: "run a page, see its errors",
      description:
        "Run an HTML page from the draft or @artifacts/, with its relative files and no network. Returns console output, errors and failed loads. probe: JavaScript run in the loaded page; it may click and await, and a false value fails.",
      parameters: Type.Object({ path: Type.String(), probe: Type.Optional(Type.String()) }),
      ...common,
      run: async (args, context) => (await import("./pages.ts")).previewHtml(args, context, await this.renderer()),
    }),
    defineTool({
      name: "render_svg",
      label: { icon: "file-media", doing: "Rendering", done: "Rendered", file: "path" },
      loadable: "see an SVG",
      description: "Render an SVG file from the draft or @artifacts/ to an image, which you and the user see.",
      parameters: Type.Object({ path: Type.String() }),
      ...common,
      run: async (args, context) => (await import("./pictures.ts")).renderSvg(args, context, await this.renderer()),
    }),
    defineTool({
      name: "render_diagram",
      label: { icon: "type-hierarchy", doing: "Drawing a diagram", done: "Drew a diagram", file: "path" },
      loadable: "check and show Mermaid",
      description:
        "Check a Mermaid diagram and show it to you and the user. Give its source, or the path of a .mmd file or of Markdown with mermaid blocks.",
      parameters: Type.Object({ source: Type.Optional(Type.String()), path: Type.Optional(Type.String()) }),
      ...common,
      run: async (args, context) => (await import("./pictures.ts")).renderDiagram(args, context, await this.renderer()),
    }),
  ];

  readonly rule: HostRule = async (options) =>
    (await import("./page-rule.ts")).checkPages(options, await this.renderer());

  constructor(private readonly options: RendererOptions) {}

  renderer(): Promise<Renderer> {
    this.loading ??= import("./renderer.ts").then(({ Renderer }) => new Renderer(this.options, this.views));
    return this.loading;
  }

  async dispose(): Promise<void> {
    await (await this.loading)?.dispose();
  }
}
