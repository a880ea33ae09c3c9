import type { Problem } from "../../../protocol/checks.ts";
import { codeOf, DrydockError } from "../../../protocol/errors.ts";
import { isPage } from "../../../protocol/preview.ts";
import { changedPaths } from "../../../publish/checks/changed-paths.ts";
import type { HostRule } from "../../../publish/checks/check.ts";
import type { Draft } from "../../../workspace/draft.ts";
import { namedArtifacts } from "./named-artifacts.ts";
import { packPage } from "./pack-page.ts";
import { runPage } from "./pages.ts";
import type { Renderer } from "./renderer.ts";

/** How many of a project's pages are searched for references to the changed files. */
const MAX_PAGES_SEARCHED = 500;

type Options = Parameters<HostRule>[0];

/**
 * Runs the pages that the draft changes, those that load a file that it changes, and those in `@artifacts/`. Agents
 * share that folder, so a submission answers only for what it names or wrote, including what it has committed since.
 */
export async function checkPages(options: Options, renderer: Renderer) {
  const problems: Problem[] = [];
  for (const path of await affectedPages(options)) {
    const { faults } = await runPage(renderer, path, options);
    problems.push(...faults.map((fault) => ({ path, ...fault })));
  }
  return problems;
}

async function affectedPages({ draft, signal, submission }: Options): Promise<Set<string>> {
  const changed = changedPaths(draft, submission);
  const artifacts = await pagesBelow(draft, "@artifacts");
  // A command's writes are not on record, so after one any artifact may be the agent's.
  const pages = new Set(!submission || submission.calls.some(({ name }) => name === "shell") ? artifacts : []);
  const { present: named } = await namedArtifacts(submission, draft);
  for (const path of [...changed, ...named].filter(isPage)) if ((await draft.locate(path)).stat) pages.add(path);
  if (changed.every(isPage)) return pages;

  const { entries } = await draft.list({ glob: "**/*.{html,htm}", limit: MAX_PAGES_SEARCHED, signal });
  const others = [...artifacts, ...entries.flatMap(({ path, directory }) => (directory ? [] : path))];
  for (const path of others.filter((other) => !pages.has(other))) {
    signal.throwIfAborted();
    // A page that the draft leaves alone and that cannot be packed is not the draft's fault.
    const packed = await packPage(draft, path).catch((error: unknown) =>
      error instanceof DrydockError ? undefined : Promise.reject(error),
    );
    if (changed.some((file) => packed?.files.wanted.has(file))) pages.add(path);
  }
  return pages;
}

async function pagesBelow(draft: Draft, folder: string): Promise<string[]> {
  const children = await draft.children(folder).catch((error: unknown) => {
    if (codeOf(error) === "file.not_found") return [];
    throw error;
  });
  const pages: string[] = [];
  for (const [name, kind] of children) {
    if (kind === "directory") pages.push(...(await pagesBelow(draft, `${folder}/${name}`)));
    else if (isPage(name)) pages.push(`${folder}/${name}`);
  }
  return pages;
}
