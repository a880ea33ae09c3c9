import { randomUUID } from "node:crypto";
import { Shape, typeOf } from "../../platform/schema-shape.ts";
import { validate } from "../../platform/validate.ts";
import type { Problem } from "../../protocol/checks.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ReplyPart, ToolCall } from "../../protocol/events.ts";
import { isRecord } from "../../protocol/schema.ts";
import { ArgumentRepair } from "./arguments.ts";
import { type JsonFault, type JsonResult, parseJson } from "./loose-json.ts";
import { findTextCalls } from "./text-calls.ts";
import { resolveToolName, unknownToolMessage } from "./tool-names.ts";

export interface RawCall {
  type: "call";
  id: string;
  name: string;
  args: unknown;
  /** The arguments as streamed. Where present they are read in place of `args`, which a parser may have completed. */
  rawArguments?: string;
  idRepaired?: boolean;
  signature?: string;
  namespace?: string;
}

export type RawPart = Extract<ReplyPart, { type: "text" | "thinking" }> | RawCall;

export interface Callable {
  name: string;
  parameters: object;
}

export interface RepairOptions {
  /** Every tool that the agent may call, loaded or not. */
  tools: readonly Callable[];
  /** The reply ended at the output limit. */
  cutOff: boolean;
  isUsedId(id: string): boolean;
}

/** A call found in the text has a `source`. */
type Candidate = RawCall & { source?: string; fault?: JsonFault };
type Outcome = Pick<ToolCall, "args" | "fault"> & { repairs: string[] };

/** More would bury the first, which is often the cause of the rest. */
const MAX_PROBLEMS = 8;
const AT_LIMIT: JsonFault = { kind: "cut_off", reason: "the reply reached the output limit" };

/** Each call comes back with an id unique in the chat, and either arguments that satisfy its schema or a fault. */
export function repairReply(parts: RawPart[], options: RepairOptions): ReplyPart[] {
  const ids = new Set<string>();
  return candidates(parts, options).map((part) => {
    if (part.type !== "call") return part;
    const call = repairCall(part, options);
    // Nine letters and digits is the one form that every chat template accepts.
    while (!call.id || ids.has(call.id) || options.isUsedId(call.id))
      call.id = randomUUID().replace("-", "").slice(0, 9);
    ids.add(call.id);
    const renamed = part.idRepaired || (call.id !== part.id && part.source === undefined);
    return renamed ? { ...call, repairs: [...(call.repairs ?? []), "gave the call an id of its own"] } : call;
  });
}

function candidates(parts: RawPart[], { tools, cutOff }: RepairOptions): (Exclude<RawPart, RawCall> | Candidate)[] {
  const last = parts.findLastIndex((part) => part.type === "call");
  // Some servers close the JSON of a call that they cut short, so the last one is suspect even if it parses.
  if (last >= 0) return parts.map((part, index) => (cutOff && index === last ? { ...part, fault: AT_LIMIT } : part));
  const texts = parts.filter((part) => part.type === "text");
  const names = tools.map((tool) => tool.name);
  const isTool = (name: string) => resolveToolName(name, names) !== undefined;
  const found = tools.length > 0 && findTextCalls(texts.map((part) => part.text).join(""), isTool);
  if (!found) return parts;
  return [
    ...parts.filter((part) => part.type !== "text"),
    ...(found.text ? [{ type: "text" as const, text: found.text }] : []),
    ...found.calls.map(({ name, args, source, fault, unclosed }, index): Candidate => {
      const isCut = cutOff && unclosed && index === found.calls.length - 1;
      return { type: "call", id: "", name, args, source, fault: isCut ? AT_LIMIT : fault };
    }),
  ];
}

function repairCall(call: Candidate, options: RepairOptions): ToolCall {
  const names = options.tools.map((tool) => tool.name);
  const resolve = (name: string) => resolveToolName(name, names);
  const resolved = resolve(call.name);
  const tool = options.tools.find(({ name }) => name === resolved);
  const parsed = call.fault ?? parse(call);
  const { args, fault, repairs } = tool
    ? checkArguments(parsed, tool, new ArgumentRepair((name) => resolve(name) === tool.name))
    : unknownTool(call.name, parsed, names);
  // Providers refuse a history in which a name has other characters.
  const name = tool?.name ?? (call.name.replace(/[^\w-]/g, "_").slice(0, 64) || "unknown");
  if (tool && name !== call.name) repairs.unshift(`read ${call.name} as ${name}`);
  if (call.source !== undefined) repairs.unshift("read a call written as text");
  const differs = repairs.length > 0 || fault !== undefined;
  const sent = () => call.source ?? call.rawArguments ?? JSON.stringify(call.args) ?? "";
  return {
    type: "call",
    id: call.id,
    name,
    args,
    ...(differs && { raw: { name: call.name, args: sent() } }),
    ...(repairs.length > 0 && { repairs: [...new Set(repairs)] }),
    ...(fault && { fault }),
    ...(call.signature !== undefined && { signature: call.signature }),
    ...(call.namespace !== undefined && { namespace: call.namespace }),
  };
}

function parse({ args, rawArguments }: RawCall): JsonResult {
  if (!rawArguments?.trim()) return { kind: "value", value: args, end: 0, slips: [] };
  // GPT models are trained to send a patch bare.
  if (rawArguments.trimStart().startsWith("*** Begin Patch")) {
    return { kind: "value", value: { input: rawArguments }, end: rawArguments.length, slips: ["read a bare patch"] };
  }
  return parseJson(rawArguments);
}

function unknownTool(name: string, parsed: JsonResult, names: string[]): Outcome {
  if (parsed.kind !== "value" && !name) return refusal([problemOf(parsed)]);
  const args = parsed.kind === "value" && isRecord(parsed.value) ? parsed.value : {};
  return { args, repairs: [], fault: { code: "tool.unknown", message: unknownToolMessage(name, names) } };
}

function checkArguments(parsed: JsonResult, tool: Callable, repair: ArgumentRepair): Outcome {
  if (parsed.kind !== "value") return refusal([problemOf(parsed)]);
  try {
    const args = repair.run(parsed.value, new Shape(tool.parameters));
    const own = repair.problems;
    if (!isRecord(args)) {
      const message = `the arguments must be a JSON object, not ${typeOf(args)}`;
      return refusal([...own, { path: "", code: "arguments.invalid", message }, ...validate(tool.parameters, {})]);
    }
    const found = validate(tool.parameters, args).filter(({ path }) => !own.some((other) => other.path === path));
    const problems = [...own, ...found];
    if (problems.length > 0) return refusal(problems, isRecord(parsed.value) ? parsed.value : {});
    return { args, repairs: [...parsed.slips, ...repair.repairs] };
  } catch (error) {
    // A server's broken schema must cost one call, not the run.
    const message = `This tool cannot be called, because its schema is unusable (${messageOf(error)}). Use another tool.`;
    return { args: {}, repairs: [], fault: { code: "arguments.invalid", message } };
  }
}

function problemOf({ kind, reason }: JsonFault): Problem {
  return { path: "", code: `arguments.${kind}`, message: reason };
}

function refusal(problems: Problem[], args: ToolCall["args"] = {}): Outcome {
  const kind = (["cut_off", "ambiguous"] as const).find((k) => problems.some(({ code }) => code === `arguments.${k}`));
  const lines = problems.slice(0, MAX_PROBLEMS).map(({ path, message }) => `- ${path ? `${path}: ` : ""}${message}`);
  if (problems.length > MAX_PROBLEMS) lines.push(`- and ${problems.length - MAX_PROBLEMS} more`);
  const [cause, next] =
    kind === "cut_off"
      ? ["were cut off", "Send the whole call again. If it is long, do the work in several smaller calls."]
      : [`are ${kind ?? "invalid"}`, "Correct them and call this tool again."];
  const message = [`The call did not run, because its arguments ${cause}:`, ...lines, next].join("\n");
  return { args, repairs: [], fault: { code: `arguments.${kind ?? "invalid"}`, message } };
}
