import type { AgentHooks } from "../agent/agent.ts";
import type { AutoAnswer } from "../agent/requests.ts";
import type { Library } from "../library/library.ts";
import type { ModelCatalogue, Secrets } from "../models/catalogue.ts";
import type { ModelSource } from "../models/model-client.ts";
import type { Settings } from "../protocol/settings.ts";
import type { Checks } from "../publish/checks/checks.ts";
import type { EditorServices } from "../publish/context.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { InputSource } from "../tools/providers/mcp/launch.ts";
import type { Tool, ToolProvider } from "../tools/tool.ts";
import type { Network } from "../tools/web/network.ts";
import type { Buffers } from "../workspace/buffers.ts";
import type { Mount } from "../workspace/draft.ts";
import type { Folder, Workspace } from "../workspace/workspace.ts";

/** What a front end gives the engine. */
export interface EngineOptions {
  folders: Folder[];
  home: string;
  /** Holds dist/ and prompts/. */
  installDir: string;
  env: NodeJS.ProcessEnv;
  /** Asked afresh at each run. */
  settings(): Settings;
  ripgrep(): Promise<string>;
  secrets?: Secrets;
  sources?: ModelSource[];
  buffers?: Buffers;
  editor?: EditorServices;
  /** Asks the user for an MCP server's inputs. Without it they come from the environment. */
  mcpInput?: InputSource;
  /** Stands in for the web tools' resolver and sockets. */
  network?: Network;
  autoAnswer?: AutoAnswer;
  /** Has the user pick several models, as "provider/id". */
  pickModels?(title: string): Promise<string[]>;
}

/** What the chats of one workspace share. */
export interface Services {
  options: EngineOptions;
  workspace: Workspace;
  models: ModelCatalogue;
  checks: Checks;
  sandbox: Sandbox;
  /** The built-in tools that keep nothing per chat or run. */
  tools: Tool[];
  providers: Set<ToolProvider>;
  hooks: AgentHooks[];
  library(): Promise<Library>;
  /** What the features let every agent read. */
  mounts(): Mount[];
  hasBackgroundCommands(chatId: string): boolean;
}
