import type { Feature } from "../chat/feature.ts";
import { commandIncludes } from "../features/command-includes/feature.ts";
import { foundGates } from "../features/found-gates/feature.ts";
import { guided } from "../features/guided/feature.ts";
import { type HooksHost, hooks } from "../features/hooks/feature.ts";
import { projectMemory } from "../features/project-memory/feature.ts";
import { race } from "../features/race/feature.ts";
import { serverInstructions } from "../features/server-instructions/feature.ts";
import { specialists } from "../features/specialists/feature.ts";
import { subtasks } from "../features/subtasks/feature.ts";
import { tutor } from "../features/tutor/feature.ts";
import type { McpServers } from "../tools/providers/mcp/mcp-servers.ts";
import type { Preview } from "../tools/providers/preview/preview.ts";

/** Drydock's optional parts. To remove one, delete its folder, its import and its line here. */
export function allFeatures({ preview, mcp, ...host }: { preview: Preview; mcp: McpServers } & HooksHost): Feature[] {
  return [
    guided, // first, so that the wrappers of the others see the paths that it corrects
    foundGates,
    hooks(host), // before the includes, so that a message which a hook blocks runs no command
    commandIncludes,
    serverInstructions(mcp),
    tutor,
    specialists(preview),
    subtasks,
    race, // needs subtasks
    projectMemory, // needs subtasks and specialists
  ];
}
