import { schemaFault } from "../../platform/validate.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Approvals } from "../../storage/approvals.ts";
import type { Tool, ToolContext, ToolOutput } from "../tool.ts";
import { approveCall } from "./call-approval.ts";

const RULE = "extension-tool";
const DEFAULT_TIMEOUT_MS = 60_000;

/** A tool as another extension or a webview declares it. Nothing about it is taken on trust but its effect. */
export interface OutsideTool {
  source: string;
  name: string;
  description: string;
  parameters: unknown;
  effect: "read" | "draft" | "host";
  timeoutMs?: number;
  /** Throws if a call could not run now, which spares the user a question. */
  ready?(): void;
  run(args: unknown, context: ToolContext): unknown;
}

/** Makes them loadable tools that ask before they reach outside the draft. `notify` hears of those left out. */
export function outsideTools(declared: OutsideTool[], approvals: Approvals, notify: (text: string) => void): Tool[] {
  return declared.flatMap((tool): Tool[] => {
    const { source, name, description, effect, timeoutMs = DEFAULT_TIMEOUT_MS } = tool;
    const given = tool.parameters ?? {};
    const parameters = { type: "object", properties: {}, ...given };
    const fault = schemaFault(given) ?? (parameters.type === "object" ? undefined : 'its type must be "object".');
    if (fault) {
      notify(`The tool ${name} of ${source} is left out, because its schema cannot be used: ${fault}`);
      return [];
    }
    const run = async (args: unknown, context: ToolContext) => {
      tool.ready?.();
      const rule = { value: JSON.stringify([source, name]), label: `${source}: ${name}` };
      if (effect === "host")
        await approveCall({ owner: source, tool: name, args, kind: RULE, rule }, approvals, context);
      return outputOf(await tool.run(args, context));
    };
    const loadable = description.trim().split(/(?<=[.!?])\s|\n/)[0];
    return [{ source, name, description, parameters, effect, timeoutMs, loadable, run }];
  });
}

/** Only text and images are taken, so that no result can end the run or pose as a check. */
function outputOf(value: unknown): ToolOutput {
  const { text, images = [] } = (typeof value === "object" ? (value ?? {}) : {}) as {
    text?: unknown;
    images?: unknown;
  };
  if (typeof text !== "string") return { text: (typeof value === "string" ? value : JSON.stringify(value)) || "Done." };
  const bytes = [images].flat().map(bytesOf);
  return { text: text || (bytes.length > 0 ? "The result is an image." : "Done."), images: bytes };
}

function bytesOf(image: unknown): Uint8Array {
  if (image instanceof Uint8Array) return image;
  if (typeof image === "string") return Buffer.from(image.slice(image.indexOf(",") + 1), "base64");
  throw new DrydockError("tool.bad_result", "This tool ran, but gave an image that is neither bytes nor a data: URL.");
}
