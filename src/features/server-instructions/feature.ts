import { RULE_TOPIC } from "../../agent/run-state.ts";
import type { Feature } from "../../chat/feature.ts";
import type { McpServers } from "../../tools/providers/mcp/mcp-servers.ts";
import { toolPrefix } from "../../tools/providers/mcp/server-tool.ts";
import { elide, resultLimit } from "../../tools/spill.ts";

/** Gives the model an MCP server's instructions together with the first of its tools, and again after a compaction. */
export function serverInstructions(mcp: McpServers): Feature {
  return {
    hooks: {
      async beforeRequest({ toolbox, transcript, contextWindow, emit }) {
        const { rules, loadedTools } = transcript.state.conversation;
        for (const server of mcp.servers) {
          const { instructions } = server.offer;
          const rule = `mcp:${server.name}`;
          if (!instructions || rules.has(rule)) continue;
          const declared = toolbox.declared([...loadedTools]).flatMap(({ name }) => toolbox.get(name) ?? []);
          const isOwn = ({ source, tool }: (typeof declared)[number]) =>
            source === server.name && tool.name.startsWith(toolPrefix(server.name));
          if (!declared.some(isOwn)) continue;
          const text = elide(server.redact(instructions), resultLimit(contextWindow));
          emit({
            type: "note",
            topic: RULE_TOPIC + rule,
            text: `The MCP server ${server.name} says of its tools:\n${text}`,
          });
        }
      },
    },
  };
}
