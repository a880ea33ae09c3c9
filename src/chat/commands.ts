/** The slash commands that the chat itself carries out. The library has the rest. */
export const builtInCommands = [
  { name: "compact", description: "Summarise the chat so far to free up context" },
  { name: "revise", description: "Rework the last result, starting from the files as they are now" },
  { name: "race", description: "Give one task to several models, compare their work and keep one" },
  { name: "adopt", description: "Take a subtask's draft that was kept aside, by its id, and review it" },
  { name: "remember", description: "Propose lasting facts from this chat for the project's memory" },
] as const;

export type CommandName = (typeof builtInCommands)[number]["name"];

export function parseCommand(text: string): { name: CommandName; args: string } | undefined {
  const [, word, args = ""] = /^\s*\/(\w+)(?:\s+([\s\S]*))?$/.exec(text) ?? [];
  const name = builtInCommands.find((command) => command.name === word?.toLowerCase())?.name;
  return name && { name, args: args.trim() };
}
