import { type Block, CALL_START, callsInJson, readBlock, type WrittenCall } from "./call-formats.ts";
import { readJson, unfenced } from "./loose-json.ts";

/** Words with which a writer shows a call, or warns of one, instead of making it. */
const SHOWING =
  /\b(examples?(?=\s*[:,.]|\s*$| of | calls?\b)|for instance|e\.g|such as|like (this|so)|looks? like|(format|syntax) (is|for|of)|(this|following) (format|syntax)|(would|could|might) (send|write|emit|call|use|look|be)|you (can|may|should)|how (to|you|a|the model)|(never|do not|don't|won't|will not) (run|send|call|write|use|do)|(contains|says|wrote|writes|emits|reads)(?=:))\b/i;

/** A model in a loop can repeat a tag thousands of times, and each try reads the whole reply. */
const MAX_STARTS = 20;

/**
 * The calls that a reply makes in its text, and the text that is left. A call counts when it ends the reply or begins
 * it; one amid prose, in a code span, a quotation or a fence beside prose, or announced as an example, is only shown.
 */
export function findTextCalls(
  reply: string,
  isTool: (name: string) => boolean,
): { text: string; calls: WrittenCall[] } | undefined {
  const text = unfenced(reply);
  const bare = bareJsonCalls(text);
  // Without markup, only the name tells a call from an answer in JSON.
  if (bare) return bare.every((call) => isTool(call.name)) ? { text: "", calls: bare } : undefined;

  for (const { index } of [...text.matchAll(new RegExp(CALL_START, "g"))].slice(0, MAX_STARTS)) {
    const before = text.slice(0, index);
    const run = isSetApart(before) ? readBlocks(text, index) : undefined;
    if (!run) continue;
    const [lead, rest] = [before.trim(), text.slice(run.end)];
    if (rest && (lead || !/^[ \t]*\r?\n/.test(rest) || new RegExp(CALL_START).test(rest))) return undefined;
    const nearest = lead
      ? lead
          .slice(-300)
          .split(/[.!?]\s+(?=[A-Z])|\n/)
          .at(-1)
      : rest;
    return SHOWING.test(nearest ?? "") ? undefined : { text: lead || rest.trim(), calls: run.calls };
  }
  return undefined;
}

function bareJsonCalls(text: string): WrittenCall[] | undefined {
  const calls: WrittenCall[] = [];
  for (let rest = text; rest; ) {
    const result = /^[[{]/.test(rest) ? readJson(rest) : undefined;
    const found = result?.kind === "value" ? callsInJson(result.value) : undefined;
    if (result?.kind !== "value" || !found) return undefined;
    const source = rest.slice(0, result.end);
    calls.push(...found.map((call) => ({ ...call, source })));
    rest = rest.slice(result.end).replace(/^[\s;,]+/, "");
  }
  return calls.length > 0 ? calls : undefined;
}

function readBlocks(text: string, start: number): Block | undefined {
  const run: Block = { calls: [], end: start };
  for (let block = readBlock(text, start); block; block = readBlock(text, block.end)) {
    run.calls.push(...block.calls);
    run.end = block.end;
  }
  return run.calls.length > 0 ? run : undefined;
}

/** Whether what follows `before` starts a line or a sentence, outside code and quotations. */
function isSetApart(before: string): boolean {
  const line = before.slice(before.lastIndexOf("\n") + 1);
  if (!/^ {0,3}$|[.!:。：] ?$/.test(line) || /^\s*>/.test(line)) return false;
  if (line.split("`").length % 2 === 0) return false;
  let fence = "";
  for (const [, marks = ""] of before.matchAll(/^[ \t]*(`{3,}|~{3,})/gm)) {
    if (!fence) fence = marks;
    else if (marks.startsWith(fence)) fence = "";
  }
  return !fence;
}
