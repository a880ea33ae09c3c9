import { Type } from "@sinclair/typebox";
import { oneOf } from "../../../../src/protocol/schema.ts";
import { repairReply } from "../../../../src/tools/repair/repair-reply.ts";

const [text, count, flag] = [Type.String(), Type.Integer({ minimum: 1 }), Type.Boolean()];
const tool = (name, required, optional = {}) => ({
  name,
  parameters: Type.Object({ ...required, ...Type.Partial(Type.Object(optional)).properties }),
});
const edit = Type.Object({ old_text: text, new_text: text, replace_all: Type.Optional(flag) });

export const tools = [
  tool("list_files", {}, { path: text, glob: text, depth: count }),
  tool("read_file", { path: text }, { start_line: count, line_count: count }),
  tool("search_files", { query: text }, { path: text, glob: text, regex: flag }),
  tool("write_file", { path: text, content: text }, { append: flag }),
  tool("edit_file", { path: text, edits: Type.Array(edit, { minItems: 1 }) }),
  tool("shell", { command: text }),
  tool("run_command", { command: text }, { timeout_s: count }),
  tool("check", {}, { name: text, args: Type.Array(text) }),
  tool("finish", { summary: text }),
  tool("plan", { status: oneOf("open", "done", "note:") }, { mode: oneOf("fast", "slow") }),
  {
    name: "tracker__file_issue",
    parameters: {
      type: "object",
      properties: {
        issue: { $ref: "#/$defs/issue" },
        parent: { type: ["integer", "null"] },
        extra: { type: "object" },
        counts: { type: "object", additionalProperties: { type: "number" } },
      },
      required: ["issue"],
      $defs: {
        issue: {
          type: "object",
          properties: {
            title: { type: "string" },
            dueDays: { anyOf: [{ type: "integer" }, { type: "null" }] },
            kind: { anyOf: [{ enum: ["bug"] }, { type: "string" }] },
            children: { type: "array", items: { $ref: "#/$defs/issue" } },
          },
          required: ["title"],
        },
      },
    },
  },
];

export const repair = (parts, options = {}) =>
  repairReply(parts, { tools, cutOff: false, isUsedId: () => false, ...options });

/** A call as a provider streams it; a string stands for the raw arguments. */
export const sent = (name, args, id = "c1") => ({
  type: "call",
  id,
  name,
  args: {},
  rawArguments: typeof args === "string" ? args : JSON.stringify(args),
});

export const repaired = (name, args, options) => repair([sent(name, args)], options)[0];
