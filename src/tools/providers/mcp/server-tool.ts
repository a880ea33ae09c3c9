import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { schemaFault } from "../../../platform/validate.ts";
import type { Approvals } from "../../../storage/approvals.ts";
import type { Tool } from "../../tool.ts";
import { approveCall } from "../call-approval.ts";
import { outputOf } from "./results.ts";
import type { McpServer } from "./server.ts";

const TOOL_RULE = "mcp-tool";

export const toolPrefix = (server: string) => `${server}_`;

/** One of a server's tools as one of Drydock's. A server's hint that it only reads is a claim, so it earns nothing. */
export function serverTool(server: McpServer, tool: McpTool, approvals: Approvals): Tool<Record<string, unknown>> {
  const description = server.redact(tool.description?.trim() || tool.title || tool.name);
  const { $schema: _, ...schema } = tool.inputSchema;
  // The server checks arguments too, so a schema that providers would refuse need not cost the tool.
  const usable = schemaFault(schema) === undefined;
  return {
    name: toolPrefix(server.config.name) + tool.name,
    source: server.config.name,
    description: usable ? description : `${description}\nIts arguments: ${JSON.stringify(schema)}`,
    parameters: usable ? schema : { type: "object", properties: {}, additionalProperties: true },
    loadable: description.split(/(?<=[.!?])\s|\n/)[0] ?? description,
    effect: "host",
    timeoutMs: Infinity,
    async run(args, context) {
      const { name, fingerprint } = server.config;
      const rule = { value: `${fingerprint}/${tool.name}`, label: `${name}: ${tool.name}` };
      const wider = { value: fingerprint, label: `${name}: every tool`, button: `Always allow all of ${name}` };
      const call = { owner: `the MCP server ${name}`, tool: tool.name, args, kind: TOOL_RULE, rule, wider };
      await approveCall(call, approvals, context);
      const output = outputOf(await server.call(tool.name, args, context));
      return { ...output, text: server.redact(output.text) };
    },
  };
}
