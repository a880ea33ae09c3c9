import { Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";
import { matchKnown } from "../repair/known-value.ts";
import { defineTool } from "../tool.ts";
import { catalogueLine, LOAD_TOOLS } from "../toolbox.ts";

export const loadToolsTool = defineTool({
  name: LOAD_TOOLS,
  label: { icon: "tools", doing: "Loading", done: "Loaded", subject: ["names"], quiet: true },
  description: "Load more tools by name:",
  parameters: Type.Object({ names: Type.Array(Type.String()) }),
  effect: "read",
  async run({ names }, { toolbox, emit }) {
    const tools = toolbox.entries.map(({ name }) => name);
    const sources = [...new Set(toolbox.loadable.map(({ source }) => source))];
    const found = names.map((name) => matchKnown(name, [...tools, ...sources]));
    const loaded = tools.filter((name) => found.includes(name));
    if (loaded.length > 0) emit({ type: "tools.loaded", names: loaded });
    const listed = toolbox.loadable.filter(({ source }) => found.includes(source) && !tools.includes(source));
    const unknown = names.filter((_, index) => found[index] === undefined);
    const text = [
      ...(loaded.length > 0 ? [`Loaded ${loaded.join(", ")}.`] : []),
      ...(listed.length > 0 ? ["Load any of these by name:", ...listed.map(catalogueLine)] : []),
    ].join("\n");
    if (names.length > 0 && unknown.length === 0) return { text };
    const fault = names.length > 0 ? `There is no tool called ${unknown.join(", ")}.` : "names is empty.";
    throw new DrydockError("tool.unknown", `${fault} This tool's description has the names.\n${text}`.trim());
  },
});
