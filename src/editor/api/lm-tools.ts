import * as vscode from "vscode";
import { isRecord } from "../../protocol/schema.ts";
import type { Approvals } from "../../storage/approvals.ts";
import { type OutsideTool, outsideTools } from "../../tools/providers/outside-tools.ts";
import type { ToolProvider } from "../../tools/tool.ts";

const SOURCE = "vscode";
/** The editor may put a question of its own to the user while the call runs. */
const TIMEOUT_MS = 600_000;

/** The tools that the editor and its extensions offer to language models. They know nothing of the draft. */
export function lmTools(approvals: Approvals): ToolProvider {
  // They were not written for Drydock, so one that cannot be used is not worth a notice in every chat.
  return { source: SOURCE, tools: async () => outsideTools(vscode.lm.tools.map(declare), approvals, () => {}) };
}

function declare({ name, description, inputSchema }: vscode.LanguageModelToolInformation): OutsideTool {
  return {
    source: SOURCE,
    name,
    description: `${description}\nIt works on the real workspace, and does not see your draft.`,
    parameters: inputSchema,
    effect: "host",
    timeoutMs: TIMEOUT_MS,
    async run(input, { signal }) {
      const cancel = new vscode.CancellationTokenSource();
      signal.addEventListener("abort", () => cancel.cancel());
      try {
        const options = { input: input as object, toolInvocationToken: undefined };
        const { content } = await vscode.lm.invokeTool(name, options, cancel.token);
        return {
          text: content.map(textOf).filter(Boolean).join("\n"),
          images: content.filter(isImage).map(({ data }) => data),
        };
      } finally {
        cancel.dispose();
      }
    },
  };
}

/** A `LanguageModelDataPart`, known by its shape because older editors lack the class. */
type DataPart = { mimeType: string; data: Uint8Array };

function isData(part: unknown): part is DataPart {
  return isRecord(part) && typeof part.mimeType === "string" && part.data instanceof Uint8Array;
}

function isImage(part: unknown): part is DataPart {
  return isData(part) && part.mimeType.startsWith("image/");
}

function textOf(part: unknown): string {
  if (part instanceof vscode.LanguageModelTextPart) return part.value;
  if (part instanceof vscode.LanguageModelPromptTsxPart) return promptText(part.value);
  if (!isData(part) || part.mimeType.startsWith("image/")) return "";
  const readable = /^text\/|json$/.test(part.mimeType);
  return readable ? new TextDecoder().decode(part.data) : `[Data of type ${part.mimeType} is left out.]`;
}

/** The text of a rendered prompt-tsx tree. */
function promptText(tree: unknown): string {
  const { node, children, text, lineBreakBefore } = (tree ?? {}) as Record<string, unknown>;
  if (typeof text === "string") return lineBreakBefore ? `\n${text}` : text;
  return Array.isArray(children) ? children.map(promptText).join("") : node ? promptText(node) : "";
}
