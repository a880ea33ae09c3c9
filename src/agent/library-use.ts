import type { Library } from "../library/library.ts";
import { RULE_TOPIC } from "./ledger.ts";
import type { Transcript } from "./transcript.ts";

/** Records that the run has drawn on a rule or skill, once. */
export function noteUse(transcript: Transcript, kind: "rule" | "skill", name: string): void {
  if (transcript.state.run?.used.some((used) => used.kind === kind && used.name === name)) return;
  transcript.emit({ type: "library.used", kind, name });
}

/** Gives the model the rules that these words or paths bring in, and records the skills and rules that it reads. */
export async function activateRules(
  transcript: Transcript,
  library: Library,
  { text, paths = [] }: { text?: string; paths?: string[] },
): Promise<void> {
  for (const path of paths) {
    const [mount, name] = path.split("/");
    if (mount === "@skills" && name) noteUse(transcript, "skill", name);
    if (mount === "@rules") noteUse(transcript, "rule", path);
  }
  for (const rule of await library.activate({ text, paths, known: transcript.ledger.rules })) {
    // A concurrent call may have brought it in meanwhile.
    if (transcript.ledger.rules.has(rule.name)) continue;
    transcript.emit({ type: "note", topic: RULE_TOPIC + rule.name, text: rule.text });
    noteUse(transcript, "rule", rule.name);
  }
}
