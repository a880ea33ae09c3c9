import type { Submission } from "../../../publish/checks/check.ts";
import { proseOf } from "../../../publish/checks/prose.ts";
import type { Draft } from "../../../workspace/draft.ts";

/** Ends at a file's extension, so that a folder, a pattern and the words that follow are no part of it. */
const ARTIFACT =
  /(?<=`)@artifacts\/[^`\n*<]{1,300}\.\w+(?=`)|(?<!`)@artifacts\/[\p{L}\d_./-]{1,300}?\.\w+(?!\w|[./-][\p{L}\d])/gu;

/**
 * The artifacts that an answer names. It hands them over, and so answers for them, whenever they were written. One that
 * exists stays handed over, or a broken one could be mended by no longer naming it.
 */
export async function namedArtifacts(submission: Submission | undefined, draft: Draft) {
  const named = { present: [] as string[], absent: [] as string[] };
  if (!submission) return named;
  const final = new Set<string>(proseOf(submission).match(ARTIFACT));
  for (const path of new Set([...final, ...(submission.answers.join("\n").match(ARTIFACT) ?? [])])) {
    const place = await draft.locate(path).catch(() => undefined);
    if (place?.stat) named.present.push(place.path);
    else if (final.has(path)) named.absent.push(path);
  }
  return named;
}
