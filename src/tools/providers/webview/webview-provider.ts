import { setTimeout as delay } from "node:timers/promises";
import { DrydockError } from "../../../protocol/errors.ts";
import type { ToolDeclaration } from "../../../protocol/webview-tools.ts";
import type { Approvals } from "../../../storage/approvals.ts";
import type { Tool, ToolProvider } from "../../tool.ts";
import { dataUrl, readOpenFile } from "../draft-files.ts";
import { type OutsideTool, outsideTools } from "../outside-tools.ts";
import type { ToolView } from "./tool-view.ts";

/** How long after a view is added a run still waits for its page to load. */
const LOAD_GRACE_MS = 3000;

/** Offers the model the tools that webviews register: the panel's and those of other extensions. */
export class WebviewProvider implements ToolProvider {
  readonly source = "webview";
  private readonly views = new Map<ToolView, { source: string; loaded: Promise<void> }>();
  /** By source. A tool stays in the catalogue while its view is closed, so that requests keep their prefix. */
  private readonly known = new Map<string, ToolDeclaration[]>();

  constructor(private readonly approvals: Approvals) {}

  /** Returns a function that removes the view. */
  add(view: ToolView, source = this.source): () => void {
    const loaded = Promise.race([view.registered, delay(LOAD_GRACE_MS, undefined, { ref: false })]);
    this.views.set(view, { source, loaded });
    return () => {
      this.remember();
      this.views.delete(view);
    };
  }

  async tools({ notify }: { notify(text: string): void }): Promise<Tool[]> {
    await Promise.all([...this.views.values()].map(({ loaded }) => loaded));
    this.remember();
    const declared = [...this.known].flatMap(([source, tools]) =>
      tools.filter(({ internal }) => !internal).map((tool) => this.declare(source, tool)),
    );
    return outsideTools(declared, this.approvals, notify);
  }

  private remember(): void {
    const live = [...this.views].filter(([view]) => view.tools.length > 0);
    for (const [source, views] of Map.groupBy(live, ([, { source }]) => source)) {
      const byName = new Map(views.flatMap(([view]) => view.tools).map((tool) => [tool.name, tool]));
      this.known.set(source, [...byName.values()]);
    }
  }

  private declare(source: string, { name, description, parameters, readOnly }: ToolDeclaration): OutsideTool {
    const showing = () => {
      const [view] = [...this.views].find(([each, its]) => its.source === source && each.offers(name)) ?? [];
      if (view) return view;
      const which = source === this.source ? "the Drydock panel" : `a view of ${source}`;
      throw new DrydockError(
        "webview.unavailable",
        `This tool runs in ${which}, which is not showing. Nothing was done. Ask the user to open it, or go on without.`,
      );
    };
    return {
      source,
      name,
      description,
      parameters,
      effect: readOnly ? "read" : "host",
      // The view keeps the time, and says that the outcome is unknown.
      timeoutMs: Number.POSITIVE_INFINITY,
      ready: showing,
      run: (args, { draft, signal }) =>
        showing().call(name, args, { signal, read: async (path) => dataUrl(await readOpenFile(draft, path)) }),
    };
  }
}
