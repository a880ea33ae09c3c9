import { isRecord } from "../../protocol/schema.ts";
import { type JsonFault, readJson } from "./loose-json.ts";

export interface WrittenCall {
  name: string;
  args: unknown;
  /** The call as the model wrote it. */
  source: string;
  fault?: JsonFault;
  /** Nothing but the end of the reply marks the end of this call. */
  unclosed?: boolean;
}

type Found = Omit<WrittenCall, "source">;
export type Block = { calls: WrittenCall[]; end: number };

const OPENERS = [
  "<(?:\\w+:)?(?:tool_calls?|function_calls?|tool_use|tools)>",
  "<\\|(?:tool_call|python_tag|tool_calls_section_begin|tool_call_begin)\\|>",
  "<｜tool▁calls?▁begin｜>(?:function<｜tool▁sep｜>)?",
  "\\[TOOL_(?:CALLS|REQUEST)\\]",
  "(?:<\\|start\\|>assistant)?<\\|channel\\|>\\w+ to=",
].join("|");
const CLOSERS = [
  "</(?:\\w+:)?(?:tool_calls?|function_calls?|tool_use|tools|function|invoke)>",
  "<\\|(?:/tool_call|tool_call_end|tool_calls_section_end|eom_id|eot_id|im_end|call)\\|>",
  "<｜tool▁calls?▁end｜>",
  "\\[END_TOOL_REQUEST\\]",
].join("|");
const NAMED_TAG = `<(?:function|invoke)(?:=| name=)["']?([\\w.:-]+)["']?>`;

/** Where a call in one of the chat templates' formats may begin. */
export const CALL_START = `${OPENERS}|${NAMED_TAG}`;

const OPENING = new RegExp(`(?:\\s*(?:${OPENERS}))+\\s*`, "y");
const CLOSING = new RegExp(`(?:\\s*(?:${CLOSERS}))+`, "y");
const TAGGED_NAME = new RegExp(`\\s*${NAMED_TAG}`, "y");
const BARE_NAME =
  /([\w.:-]+)\s*(?:\[ARGS\]|<\|tool_call_argument_begin\|>|<｜tool▁sep｜>|(?:<\|constrain\|>)?(?:json)?<\|message\|>|(?=\{|```|<arg_key>|<\/tool_call>))/y;
const PARAMETER =
  /\s*(?:<parameter(?:=| name=)["']?([\w.-]+)["']?[^<>]*>|<arg_key>([\w.-]+)<\/arg_key>\s*<arg_value>)/y;
/** A closing tag ends a value only before more markup, so that a file may mention one. */
const PARAMETER_END = /<\/(?:parameter|arg_value)>(?=\s*(?:<parameter|<arg_key>|<\/(?:function|invoke|tool_call)>|$))/g;

const NAME_KEYS = ["name", "tool", "tool_name", "function"];
const ARGUMENT_KEYS = ["arguments", "parameters", "args", "params", "input", "tool_input"];

/** The calls of the markup that begins at `start`, if it is a call at all. */
export function readBlock(text: string, start: number): Block | undefined {
  const cursor = new Cursor(text, start);
  const opened = cursor.take(OPENING);
  const name = (cursor.take(TAGGED_NAME) ?? (opened && cursor.take(BARE_NAME)))?.[1];
  if (!opened && !name) return undefined;
  const found = name ? [namedCall(name, cursor)] : jsonCalls(cursor);
  if (!found) return undefined;
  const closed = cursor.take(CLOSING);
  const source = text.slice(start, cursor.at).trim();
  const calls = found.map((call) => ({ ...call, source, unclosed: !closed }));
  // Tagged parameters have no bracket to show that the last one has come.
  const [first] = calls;
  if (first && !closed && cursor.inTags) first.fault ??= { kind: "cut_off", reason: "the closing tag is missing" };
  return { calls, end: cursor.at };
}

/** The calls that a JSON value spells, if it is nothing else. */
export function callsInJson(value: unknown): Found[] | undefined {
  if (Array.isArray(value)) {
    const calls = value.map(callsInJson);
    return calls.length > 0 && calls.every((call) => call !== undefined) ? calls.flat() : undefined;
  }
  if (!isRecord(value)) return undefined;
  const keys = Object.keys(value).filter((key) => key !== "id" && key !== "type");
  const [sole = ""] = keys;
  if (keys.length === 1 && /^(function|function_call|tool_calls?)$/.test(sole)) return callsInJson(value[sole]);
  const name = value[NAME_KEYS.find((key) => keys.includes(key)) ?? "name"];
  const argumentKey = ARGUMENT_KEYS.find((key) => keys.includes(key));
  return typeof name === "string" && argumentKey && keys.length === 2
    ? [{ name, args: value[argumentKey] }]
    : undefined;
}

function jsonCalls(cursor: Cursor): Found[] | undefined {
  const start = cursor.at;
  if (!cursor.take(/(?=```|[[{])/y)) return undefined;
  const { args: value, fault } = cursor.json();
  if (fault) {
    const name = /["']name["']\s*:\s*["']([^"']*)/.exec(cursor.text.slice(start, cursor.at))?.[1];
    return [{ name: name ?? "", args: {}, fault }];
  }
  const calls = callsInJson(value);
  if (calls || !isRecord(value)) return calls;
  // The tags say that this is a call, so whatever stands beside the name is its arguments.
  const { name, ...args } = value;
  return [{ name: typeof name === "string" ? name : "", args }];
}

function namedCall(name: string, cursor: Cursor): Found {
  if (cursor.take(/\s*(?=```|\{)/y)) return { name, ...cursor.json() };
  cursor.inTags = true;
  const fields = new Map<string, string>();
  let fault: JsonFault | undefined;
  for (let tag = cursor.take(PARAMETER); tag; tag = cursor.take(PARAMETER)) {
    const key = tag[1] ?? tag[2] ?? "";
    const body = cursor.until(PARAMETER_END);
    if (body === undefined) return { name, args: {}, fault: { kind: "cut_off", reason: `${key} has no closing tag` } };
    // In the `<parameter=x>` format, the line breaks next to the tags belong to the markup.
    const value = tag[0].includes("<parameter=") ? body.replace(/^\r?\n/, "").replace(/\r?\n$/, "") : body;
    if ((fields.get(key) ?? value) !== value) fault = { kind: "ambiguous", reason: `${key} is given twice` };
    if (/\n<parameter[= ]/.test(body)) fault = { kind: "ambiguous", reason: `${key} seems to lack its closing tag` };
    fields.set(key, value);
  }
  return { name, args: Object.fromEntries(fields), fault };
}

class Cursor {
  inTags = false;

  constructor(
    readonly text: string,
    public at: number,
  ) {}

  take(pattern: RegExp): RegExpExecArray | undefined {
    pattern.lastIndex = this.at;
    const match = pattern.exec(this.text) ?? undefined;
    if (match) this.at = match.index + match[0].length;
    return match;
  }

  /** The text before the next match, which is passed too. Without one, moves to the end. */
  until(pattern: RegExp): string | undefined {
    const start = this.at;
    const match = this.take(pattern);
    if (!match) this.at = this.text.length;
    return match && this.text.slice(start, match.index);
  }

  json(): { args: unknown; fault?: JsonFault } {
    const fenced = this.take(/```\w*/y);
    const result = readJson(this.text, this.at);
    if (result.kind !== "value") {
      this.until(new RegExp(`(?=${CLOSERS})`, "g"));
      return { args: {}, fault: result };
    }
    this.at = result.end;
    this.take(fenced ? /\s*```/y : /\s*\}+/y);
    return { args: result.value };
  }
}
