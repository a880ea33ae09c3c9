/** The slash commands that the chat itself carries out. The library has the rest. */
export const builtInCommands = [
  { name: "compact", description: "Summarise the chat so far to free up context" },
  { name: "revise", description: "Rework the last result, starting from the files as they are now" },
] as const;

export type CommandName = (typeof builtInCommands)[number]["name"];

export function parseCommand(text: string): { name: CommandName; args: string } | undefined {
  const [, word, args = ""] = /^\s*\/(\w+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  const name = builtInCommands.find((command) => command.name === word?.toLowerCase())?.name;
  return name && { name, args: args.trim() };
}
