// What a server offers to the user rather than to the model: prompts as slash commands, and resources as mentions.

import type { ContentBlock, Prompt } from "@modelcontextprotocol/client";
import { valuesByName, wordsOf } from "../../../library/command-template.ts";
import type { Library } from "../../../library/library.ts";
import type { Ask } from "../../../protocol/ask.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import type { McpServers } from "./mcp-servers.ts";
import { outputOf } from "./results.ts";
import type { McpServer } from "./server.ts";

/** `/server:prompt`, or as Claude Code and VS Code write it. */
const INVOCATION = /^\s*\/(?:mcp__(\S+?)__|mcp\.([^\s.]+)\.|([^\s:/\\]+):)(\S+)\s*(.*)$/s;

const asWord = (name: string) => name.replace(/\s+/g, "-");

/** The library, with the prompts of running servers among its commands. Its own commands keep their names. */
export function withPrompts(library: Library, mcp: McpServers, ask: Ask): Library {
  const commands = running(mcp).flatMap((server) =>
    server.offer.prompts.map((prompt) => ({
      name: `${asWord(server.name)}:${asWord(prompt.name)}`,
      description: server.redact([usageOf(prompt), prompt.description ?? prompt.title].filter(Boolean).join(" ")),
    })),
  );
  return {
    ...library,
    commands: [...library.commands, ...commands],
    expand: async (input) => (await library.expand(input)) ?? expandPrompt(input, mcp, ask),
  };
}

export function onPromptsChanged(mcp: McpServers, listener: () => void): void {
  let known = "";
  mcp.onChange(() => {
    const names = running(mcp).flatMap((server) => server.offer.prompts.map(({ name }) => `${server.name}:${name}`));
    if (known !== names.join()) listener();
    known = names.join();
  });
}

/** Those of running servers. One that cannot list them is left out, with a line in its log. */
export async function listResources(mcp: McpServers): Promise<{ server: string; uri: string; name: string }[]> {
  const lists = running(mcp).map(async (server) => {
    const resources = await server.use((connection) => connection.resources()).catch((error) => server.logError(error));
    return (resources ?? []).map(({ uri, name, title }) => ({ server: server.name, uri, name: title ?? name }));
  });
  return (await Promise.all(lists)).flat();
}

export async function readResource(mcp: McpServers, name: string, uri: string): Promise<string> {
  const server = running(mcp).find((other) => other.name === name);
  if (!server) throw new DrydockError("mcp.unavailable", `The MCP server ${name} is no longer running.`);
  const { contents } = await server.use((connection) => connection.readResource(uri));
  return textOf(
    server,
    contents.map((resource) => ({ type: "resource", resource })),
  );
}

async function expandPrompt(input: string, mcp: McpServers, ask: Ask): Promise<{ text: string } | undefined> {
  const [, claude, code, own, wanted, rest = ""] = INVOCATION.exec(input) ?? [];
  if (!wanted) return undefined;
  await mcp.refresh();
  const server = mcp.servers.find(({ name }) => asWord(name) === (claude ?? code ?? own));
  if (!server) return undefined;
  if (!(await mcp.mayStart(server, ask))) {
    throw new DrydockError(
      "command.broken",
      `The MCP server ${server.name} has not been allowed to start. Send any other message first, and allow it then.`,
    );
  }
  await server.ready();
  const { prompts } = server.offer;
  const prompt = prompts.find(({ name }) => asWord(name) === wanted);
  if (!prompt) {
    const known = prompts.map(({ name }) => asWord(name)).join(", ") || "none";
    throw new DrydockError("command.usage", `The MCP server ${server.name} has no prompt ${wanted}. It has: ${known}.`);
  }
  const args = valuesByName(prompt.arguments?.map(({ name }) => name) ?? [], wordsOf(rest));
  const missing = prompt.arguments?.find(({ name, required }) => required && !args.has(name));
  if (missing) {
    throw new DrydockError(
      "command.usage",
      `Give ${missing.name}: /${asWord(server.name)}:${wanted} ${usageOf(prompt)}`,
    );
  }
  const { messages } = await server.use((connection) => connection.getPrompt(prompt.name, Object.fromEntries(args)));
  const text = textOf(
    server,
    messages.map(({ content }) => content),
  );
  return { text: prompt.arguments?.length ? text : `${text}\n\n${rest}`.trim() };
}

function usageOf({ arguments: args = [] }: Prompt): string {
  return args.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");
}

function textOf(server: McpServer, content: ContentBlock[]): string {
  const { text, images = [] } = outputOf({ content });
  const leftOut = images.length > 0 ? "\n[Its images are left out.]" : "";
  return content.length > 0 ? server.redact(text) + leftOut : "[It is empty.]";
}

const running = ({ servers }: McpServers) => servers.filter(({ state }) => state === "running");
