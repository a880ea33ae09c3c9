import { decodeUserText } from "../../../library/user-files.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import type { Draft } from "../../../workspace/draft.ts";
import type { ToolContext, ToolOutput } from "../../tool.ts";
import { dataUrl, readOpenFile } from "../draft-files.ts";
import { mermaidBlocks } from "./mermaid-blocks.ts";
import { replaceEach } from "./pack-styles.ts";
import { PageFiles, urlOf } from "./page-files.ts";
import type { Renderer } from "./renderer.ts";

/** Mermaid's own limit, past which it draws a notice in place of the diagram. */
const MAX_DIAGRAM_CHARS = 50_000;
const MAX_DIAGRAMS = 8;
const IMAGE_REFERENCE = /(?<=<(?:image|feImage)\s[^<>]{0,2000}?href\s*=\s*["'])(?!data:)[^"'#][^"']*/g;

export async function renderSvg(args: { path: string }, context: ToolContext, renderer: Renderer): Promise<ToolOutput> {
  const { draft, signal } = context;
  const { path, text } = await readText(draft, args.path);
  const files = new PageFiles(draft, path);
  const missing: string[] = [];
  const svg = await replaceEach(text, IMAGE_REFERENCE, async ([reference]) => {
    const found = await files.load(reference, urlOf(path));
    if (!found) missing.push(reference);
    return found && dataUrl(found);
  });
  const { png, width, height, blank } = (await renderer.run("draw-svg", { svg }, { signal })).result;
  const lines = [
    `Rendered ${path}, ${width} by ${height}.`,
    ...(blank ? ["Nothing shows on white. Check its viewBox, coordinates and colours."] : []),
    ...missing.map((reference) => `Failed to load ${reference}: it is not a file of the draft.`),
  ];
  return {
    text: lines.join("\n"),
    code: missing.length > 0 ? "preview.load_failed" : undefined,
    images: [Buffer.from(png, "base64")],
    detail: { kind: "picture", path },
    paths: [path],
  };
}

export async function renderDiagram(
  args: { source?: string; path?: string },
  { draft, signal }: ToolContext,
  renderer: Renderer,
): Promise<ToolOutput> {
  // Beside the source, a path with no file behind it is only a name that the model has made up.
  const isMadeUp = args.source?.trim() && args.path && !(await draft.locate(args.path).catch(() => undefined))?.stat;
  const path = isMadeUp ? undefined : args.path;
  if (!args.source?.trim() === !path) {
    throw new DrydockError("diagram.no_source", "Give either source (Mermaid text) or path, and not both.");
  }
  const file = path ? await readText(draft, path) : undefined;
  const text = file?.text ?? args.source ?? "";
  const blocks = mermaidBlocks(text);
  const sources = blocks.length > 0 ? blocks : [text];
  if (sources.length > MAX_DIAGRAMS || sources.some((source) => source.length > MAX_DIAGRAM_CHARS)) {
    const limit = `${MAX_DIAGRAMS} diagrams of ${MAX_DIAGRAM_CHARS} characters`;
    throw new DrydockError("diagram.too_large", `One call takes up to ${limit}. Give a part as source.`);
  }
  const lines: string[] = [];
  const images: Uint8Array[] = [];
  let code: string | undefined;
  for (const [index, source] of sources.entries()) {
    const label = sources.length > 1 ? `Diagram ${index + 1}: ` : "";
    try {
      const { png, type } = (await renderer.run("draw-diagram", { source }, { signal })).result;
      lines.push(`${label}The diagram (${type}) is valid.`);
      images.push(Buffer.from(png, "base64"));
    } catch (error) {
      if (!(error instanceof DrydockError) || error.code !== "diagram.invalid") throw error;
      lines.push(label + error.message);
      code = error.code;
    }
  }
  return {
    text: lines.join("\n"),
    code,
    images,
    detail: { kind: "picture", path: file?.path },
    paths: file && [file.path],
  };
}

async function readText(draft: Draft, file: string): Promise<{ path: string; text: string }> {
  const { path, bytes } = await readOpenFile(draft, file);
  return { path, text: await decodeUserText(bytes) };
}
