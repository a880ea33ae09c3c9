import { isRecord, parseJson } from "../../protocol/schema.ts";
import { validate } from "../../tools/repair/validate.ts";
import type { Tool } from "../../tools/tool.ts";

/**
 * Small models often end by writing their last tool's arguments as JSON, with no call around them. Returns those
 * arguments if the reply ends in just that, and the words before them.
 */
export function bareArguments(reply: string, { parameters }: Tool): { lead: string; args: unknown } | undefined {
  const text = reply.trim().replace(/\s*```$/, "");
  const start = text.search(/^\{/m);
  if (start < 0) return undefined;
  const args = parseJson(text.slice(start));
  if (!isRecord(args) || validate({ ...parameters, additionalProperties: false }, args).length > 0) return undefined;
  return {
    lead: text
      .slice(0, start)
      .replace(/```\w*\s*$/, "")
      .trim(),
    args,
  };
}
