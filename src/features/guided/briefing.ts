import type { Agent } from "../../agent/agent.ts";
import { BYTES_PER_TOKEN } from "../../models/tokens.ts";
import { Project } from "./project.ts";
import { fenced } from "./small-model.ts";
import { pathsIn } from "./task.ts";

const TOPIC = "briefing";
/** Of the window. */
const LIST_SHARE = 0.04;
const FILES_SHARE = 0.15;

/**
 * Gives a small model, in the tool loop, what it would otherwise make up: the project's files, once in a chat, and the
 * text of those that a message names.
 */
export async function brief({
  transcript,
  toolbox,
  draft,
  signal,
  contextWindow,
  emit,
  touched,
}: Agent): Promise<void> {
  const { events } = transcript.state.conversation;
  const message = events.findLast((event) => event.type === "user.message");
  const briefed = events.findLast((event) => event.type === "note" && event.topic === TOPIC);
  const answered = events.findLast(({ type }) => type === "reply");
  if (!message || !toolbox.get("read_file") || Math.max(briefed?.seq ?? 0, answered?.seq ?? 0) > message.seq) return;
  const project = new Project(draft, signal);
  const sections = briefed ? [] : [fileList(await project.paths(), contextWindow * LIST_SHARE * BYTES_PER_TOKEN)];
  let room = contextWindow * FILES_SHARE * BYTES_PER_TOKEN;
  const shown: string[] = [];
  for (const written of pathsIn(message.text)) {
    const [path, ...others] = await project.named(written);
    const size = path && others.length === 0 ? ((await draft.locate(path)).stat?.size ?? 0) : Number.POSITIVE_INFINITY;
    const file = path && size <= room && !shown.includes(path) && (await project.peek(path));
    if (!file) continue;
    room -= size;
    shown.push(path);
    sections.push(fenced(path, path, file.lines.join("\n")));
  }
  if (sections.length > 0) emit({ type: "note", topic: TOPIC, text: sections.join("\n\n") });
  await touched(shown);
}

/** Those nearest the top, if not all fit. */
function fileList(paths: string[], maxChars: number): string {
  let room = maxChars;
  const depth = (path: string) => path.split("/").length;
  const listed = paths
    .toSorted((a, b) => depth(a) - depth(b))
    .filter((path) => {
      room -= path.length + 1;
      return room >= 0;
    });
  const more = paths.length > listed.length ? `\n[and ${paths.length - listed.length} more]` : "";
  return paths.length > 0
    ? `The project's files:\n${listed.sort().join("\n")}${more}`
    : "The project has no files yet.";
}
