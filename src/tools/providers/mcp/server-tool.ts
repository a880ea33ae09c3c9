import type { Tool as McpTool, Progress } from "@modelcontextprotocol/sdk/types.js";
import { approve } from "../../approval.ts";
import type { Approvals } from "../../commands/approvals.ts";
import { schemaFault } from "../../repair/validate.ts";
import type { Tool, ToolContext } from "../../tool.ts";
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
      await approveCall(server, tool.name, args, approvals, context);
      const onProgress = (progress: Progress) => context.output(server.redact(progressLine(progress)));
      const output = outputOf(await server.call(tool.name, args, { signal: context.signal, onProgress }));
      return { ...output, text: server.redact(output.text) };
    },
  };
}

async function approveCall(
  { config }: McpServer,
  tool: string,
  args: object,
  approvals: Approvals,
  { ask, recall }: ToolContext,
): Promise<void> {
  const { name, fingerprint } = config;
  const rule = `${fingerprint}/${tool}`;
  // An answer stands, even if a rule has been added since the question was put.
  if (!recall(rule) && ((await approvals.has(TOOL_RULE, rule)) || (await approvals.has(TOOL_RULE, fingerprint))))
    return;
  const choice = await approve(ask, rule, {
    kind: "approval",
    topic: "tool",
    title: `Call this tool of the MCP server ${name}?`,
    subject: `${tool} ${JSON.stringify(args, null, 2)}`,
    note: "It acts outside the draft, so Undo cannot take back what it does.",
    choices: [
      { id: "once", label: "Allow" },
      { id: "always", label: "Always allow this tool" },
      { id: "server", label: `Always allow all of ${name}` },
    ],
  });
  if (choice === "always") await approvals.add(TOOL_RULE, rule, `${name}: ${tool}`);
  if (choice === "server") await approvals.add(TOOL_RULE, fingerprint, `${name}: every tool`);
}

function progressLine({ progress, total, message }: Progress): string {
  return `${total ? `${progress}/${total}` : progress}${message ? ` ${message}` : ""}\n`;
}
