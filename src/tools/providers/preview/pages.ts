import type { PageReport } from "../../../protocol/preview.ts";
import type { Draft } from "../../../workspace/draft.ts";
import type { ToolContext, ToolOutput } from "../../tool.ts";
import { packPage } from "./pack-page.ts";
import type { Renderer } from "./renderer.ts";

const PAGE_TIMEOUT_MS = 10_000;
const WAITED_FOR = {
  load: "The page did not finish loading",
  yield: "The page stopped answering after it loaded",
  probe: "The probe did not finish",
};

export interface Fault {
  code: string;
  message: string;
}

export async function runPage(
  renderer: Renderer,
  file: string,
  { draft, signal, probe, screenshot }: { draft: Draft; signal: AbortSignal; probe?: string; screenshot?: boolean },
) {
  const { page, files } = await packPage(draft, file);
  const rendered = await renderer.run(
    "run-page",
    { ...page, probe, timeoutMs: PAGE_TIMEOUT_MS },
    { signal, read: files.serve, screenshot: ({ timedOut }) => screenshot === true && !timedOut },
  );
  return { ...rendered, path: page.path, faults: faultsOf(rendered.result, [...files.failures]) };
}

export async function previewHtml(
  args: { path: string; probe?: string },
  { draft, signal }: ToolContext,
  renderer: Renderer,
): Promise<ToolOutput> {
  const probe = args.probe?.trim() || undefined;
  const { path, result, faults, screenshot } = await runPage(renderer, args.path, {
    draft,
    signal,
    probe,
    screenshot: true,
  });
  const lines = [
    faults.length > 0 ? `${path} failed. Fix this and preview it again:` : `${path} loaded without errors.`,
    ...faults.map(({ message }) => `- ${message}`),
    ...(result.probe?.passed ? [`Probe: ${result.probe.shown}`] : []),
    ...(result.console.length > 0 ? ["Console:", ...result.console] : []),
  ];
  return {
    text: lines.join("\n"),
    code: faults[0]?.code,
    images: screenshot && [screenshot],
    // A page that never yields is not one to open.
    detail: result.timedOut ? undefined : { kind: "page", path },
    paths: [path],
  };
}

function faultsOf({ timedOut, errors, failedLoads, probe }: PageReport, unpacked: string[]): Fault[] {
  const all = (code: string, messages: string[]) => messages.map((message) => ({ code, message }));
  const limit = `${PAGE_TIMEOUT_MS / 1000} s`;
  // The frame tries again what could not be packed, and fails for the same reason.
  const reason = (failure: string) => failure.slice(failure.indexOf(": "));
  const fresh = failedLoads.filter((failure) => !unpacked.some((known) => reason(known) === reason(failure)));
  return [
    ...all(
      "preview.timeout",
      timedOut ? [`Timed out. ${WAITED_FOR[timedOut]} in ${limit}. Look for a loop or a wait that never ends.`] : [],
    ),
    ...all("preview.error", errors),
    ...all(
      "preview.load_failed",
      [...unpacked, ...fresh].map((failure) => `Failed to load ${failure}`),
    ),
    ...all("preview.probe_failed", probe && !probe.passed ? [`The probe failed: ${probe.shown}`] : []),
  ];
}
