import { isDeepStrictEqual } from "node:util";
import type { CallToolResult, ContentBlock } from "@modelcontextprotocol/client";
import { isRecord } from "../../../protocol/schema.ts";
import { recordingNote } from "../../media/formats.ts";
import type { ToolOutput } from "../../tool.ts";

/** The fields whose content is a tool's own, where null may be a value. */
const DATA_FIELDS = ["structuredContent", "default", "const", "enum", "examples", "data"];

/** Many servers write null for an absent field, which the protocol does not allow and the SDK refuses. */
export function withoutNulls<T>(value: T): T {
  if (Array.isArray(value)) return value.map(withoutNulls) as T;
  if (!isRecord(value)) return value;
  const fields = Object.entries(value).filter(([name, field]) => field !== null || name === "const");
  return Object.fromEntries(
    fields.map(([name, field]) => [name, DATA_FIELDS.includes(name) ? field : withoutNulls(field)]),
  ) as T;
}

/** An MCP result as the model gets it: each thing once, and a line for each that cannot be passed on. */
export function outputOf({ content, structuredContent, isError }: CallToolResult): ToolOutput {
  const parts = content.map(partOf);
  const images = parts.filter((part) => typeof part !== "string");
  const texts = parts.filter((part) => typeof part === "string").filter((text) => text.trim());
  if (structuredContent !== undefined && !restates(texts, structuredContent))
    texts.push(JSON.stringify(structuredContent));
  const summary =
    images.length > 0
      ? `The tool returned ${images.length === 1 ? "an image" : `${images.length} images`}.`
      : `The tool ${isError ? "failed" : "succeeded"} and returned nothing.`;
  return { text: texts.join("\n") || summary, images, ...(isError && { code: "mcp.tool_error" }) };
}

function partOf(block: ContentBlock): string | Uint8Array {
  switch (block.type) {
    case "text":
      return block.text;
    case "image":
    case "audio":
      return binaryPart(block.data, block.mimeType, `(${block.mimeType})`);
    case "resource_link":
      return `[Resource ${block.name}: ${block.uri}${block.description ? ` (${block.description})` : ""}]`;
    case "resource": {
      const { resource } = block;
      if ("text" in resource) return `[Resource ${resource.uri}]\n${resource.text}`;
      return binaryPart(resource.blob, resource.mimeType ?? "", resource.uri);
    }
  }
}

function binaryPart(base64: string, mimeType: string, what: string): string | Uint8Array {
  const [kind] = mimeType.split("/");
  if (kind === "audio" || kind === "video") return recordingNote(kind, what);
  const bytes = Buffer.from(base64, "base64");
  if (/^text\/|json|\bxml/.test(mimeType)) return `[Resource ${what}]\n${bytes.toString()}`;
  return kind === "image" ? bytes : `[The binary resource ${what}, of ${bytes.length} bytes, is left out.]`;
}

/** Servers repeat structured content as text for older clients. Some wrap a value or a list in one field first. */
function restates(texts: string[], structured: unknown): boolean {
  const fields = isRecord(structured) ? Object.values(structured) : [];
  const values = texts.map(parsed);
  const said = [...texts, ...values, texts, values];
  const meant = fields.length === 1 ? [structured, ...fields] : [structured];
  return texts.length > 0 && meant.some((value) => said.some((other) => isDeepStrictEqual(value, other)));
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
