import type { Library } from "../library/library.ts";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import type { CallHost } from "../tools/context.ts";
import { RULE_TOPIC } from "./run-state.ts";
import type { Transcript } from "./transcript.ts";

/** How much of the window the nested instruction files of one call may take. */
const NESTED_SHARE = 0.08;

/** Records that the run has drawn on a rule or skill, once. */
export function noteUse(transcript: Transcript, kind: "rule" | "skill", name: string): void {
  if (transcript.state.run?.used.has(`${kind}:${name}`)) return;
  transcript.emit({ type: "library.used", kind, name });
}

/** Gives the model the rules that these words or paths bring in, and records the skills and rules that it reads. */
export async function activateRules(
  transcript: Transcript,
  library: Library,
  cause: { text: string } | { paths: string[]; host: Pick<CallHost, "draft" | "contextWindow"> },
): Promise<void> {
  const paths = "paths" in cause ? cause.paths : [];
  for (const path of paths) {
    const [mount, name] = path.split("/");
    if (mount === "@skills" && name) noteUse(transcript, "skill", name);
    if (mount === "@rules") noteUse(transcript, "rule", path);
  }
  const activation = "paths" in cause ? { paths, ...limitsOf(cause.host) } : cause;
  for (const rule of await library.activate({ ...activation, known: transcript.state.conversation.rules })) {
    // A concurrent call may have brought it in meanwhile.
    if (transcript.state.conversation.rules.has(rule.name)) continue;
    transcript.emit({ type: "note", topic: RULE_TOPIC + rule.name, text: rule.text });
    noteUse(transcript, "rule", rule.name);
  }
}

function limitsOf({ draft, contextWindow }: Pick<CallHost, "draft" | "contextWindow">) {
  return {
    maxChars: contextWindow * NESTED_SHARE * BYTES_PER_TOKEN,
    mayRead: (path: string) =>
      draft.locate(path).then(
        ({ secret }) => !secret,
        () => false,
      ),
  };
}
