import type { HostReply } from "../../agent/agent.ts";
import { diffItems } from "../../workspace/text/diff.ts";
import { isBlank } from "../../workspace/text/lines.ts";
import type { TextFile } from "./outline.ts";

export type Call = NonNullable<HostReply["calls"]>[number];

export const readCall = (path: string): Call => ({ name: "read_file", args: { path } });

/** The smallest edits that give a file these lines. The rest keeps its bytes: its endings, encoding and last newline. */
export function editCall({ path, lines }: TextFile, wanted: string[]): Call {
  const textOf = (some: string[]) => some.map((line) => `${line}\n`).join("");
  if (lines.every(isBlank)) return { name: "write_file", args: { path, content: textOf(wanted) } };
  const current = [...lines];
  // From the end, so that the line numbers of the earlier changes still hold.
  const edits = diffItems(lines, wanted)
    .reverse()
    .map(({ oldStart, oldEnd, newStart, newEnd }) => {
      const whole = textOf(current);
      let [from, to] = [oldStart, oldEnd];
      const quoted = () => textOf(current.slice(from, to));
      for (let step = 1; !quoted().trim() || whole.indexOf(quoted()) !== whole.lastIndexOf(quoted()); step *= 2) {
        if (from === 0 && to === current.length) break;
        [from, to] = [Math.max(0, from - step), Math.min(current.length, to + step)];
      }
      const [old_text, added] = [quoted(), wanted.slice(newStart, newEnd)];
      const new_text = textOf([...current.slice(from, oldStart), ...added, ...current.slice(oldEnd, to)]);
      current.splice(oldStart, oldEnd - oldStart, ...added);
      return { old_text, new_text };
    });
  return { name: "edit_file", args: { path, edits } };
}
