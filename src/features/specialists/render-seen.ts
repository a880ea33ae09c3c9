import type { Problem } from "../../protocol/checks.ts";
import { isPage } from "../../protocol/preview.ts";
import type { HostRule, Submission } from "../../publish/checks/check.ts";
import { mermaidBlocks } from "../../tools/providers/preview/mermaid-blocks.ts";
import { namedArtifacts } from "../../tools/providers/preview/named-artifacts.ts";
import type { Draft } from "../../workspace/draft.ts";

type Call = Submission["calls"][number];

/** Each drawing was rendered after its last change, without a fault, and a later request showed the agent the result. */
export const renderSeen: HostRule = async ({ draft, submission }) => {
  if (!submission) return [];
  const { calls, summary, seesImages } = submission;
  const pathOf = async ({ args: { path } }: Call) =>
    typeof path === "string" ? (await draft.locate(path).catch(() => undefined))?.path : undefined;
  const paths = await Promise.all(calls.map(pathOf));
  const lastChange = new Map((await namedArtifacts(submission, draft)).present.map((path) => [path, -1]));
  for (const [index, { result }] of calls.entries())
    if (result.detail?.kind === "diff") lastChange.set(result.detail.path, index);

  const problems: Problem[] = [];
  const judge = (path: string, tool: string, render: Call | undefined) => {
    const message = faultOf(render, tool);
    if (message) problems.push({ path, code: "render.unseen", message });
  };
  for (const [path, changed] of lastChange) {
    const tool = await rendererOf(path, draft);
    if (tool === "render_svg" && !seesImages) {
      throw new Error(
        `This model takes only text, so it has not seen ${path}. Choose one that takes images, set the vision role, or ask for a Mermaid diagram.`,
      );
    }
    const isRender = ({ name }: Call, index: number) => name === tool && index > changed && paths[index] === path;
    if (tool) judge(path, tool, calls.findLast(isRender));
  }
  const squeeze = (text: unknown) => String(text).replace(/\s+/g, " ").trim();
  for (const source of mermaidBlocks(summary)) {
    const texts = await Promise.all(calls.map((call, index) => sourceOf(call, paths[index], draft)));
    const isRender = (_: Call, index: number) => squeeze(texts[index]).includes(squeeze(source));
    judge("the diagram in your answer", "render_diagram", calls.findLast(isRender));
  }
  if (problems.length > 0 || calls.some(({ name, result }) => name.startsWith("render_") && !result.code))
    return problems;
  const pages = [...lastChange.keys()].filter(isPage).map((path) => textOf(path, draft).catch(() => ""));
  const isInline = [summary, ...(await Promise.all(pages))].some((text) => /<\/svg>/i.test(text));
  const message = "Its SVG was not rendered. Write it to an .svg file, call render_svg, and look at the result.";
  return isInline ? [{ path: "your drawing", code: "render.unseen", message }] : [];
};

function faultOf(render: Call | undefined, tool: string): string | undefined {
  if (!render) return `Its final version was not rendered. Call ${tool} on it, and look at the result.`;
  if (render.result.code) return `Its last render failed. Fix it, and call ${tool} again.`;
  return render.seen ? undefined : "You ended before you had seen its render. Look at it now, and fix what is wrong.";
}

/** Undefined for a file that is no drawing, or is gone. */
async function rendererOf(path: string, draft: Draft): Promise<string | undefined> {
  if (!/\.(svg|mmd|mermaid|md)$/i.test(path) || !(await draft.locate(path)).stat) return undefined;
  if (/\.svg$/i.test(path)) return "render_svg";
  return !/\.md$/i.test(path) || mermaidBlocks(await textOf(path, draft)).length > 0 ? "render_diagram" : undefined;
}

async function sourceOf({ name, args }: Call, path: string | undefined, draft: Draft): Promise<unknown> {
  if (name !== "render_diagram") return "";
  return path ? textOf(path, draft).catch(() => args.source) : args.source;
}

async function textOf(path: string, draft: Draft): Promise<string> {
  return new TextDecoder().decode((await draft.readBytes(path)).bytes);
}
