import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { parseUserJson, readUserText } from "../../../library/user-files.ts";
import { validate } from "../../../platform/validate.ts";
import { messageOf } from "../../../protocol/errors.ts";
import { isRecord, oneOf } from "../../../protocol/schema.ts";
import { hashOf } from "../../../storage/blobs.ts";
import type { Folder } from "../../../workspace/workspace.ts";

const PROJECT_FILES = [".mcp.json", ".vscode/mcp.json"];
const USER_FILE = "mcp.json";

const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);

/** Fields that only other clients know are ignored, since the files are shared with them. */
const Definition = Type.Object({
  type: Type.Optional(oneOf("stdio", "http", "streamable-http", "streamableHttp", "sse")),
  command: Type.Optional(Type.String({ minLength: 1 })),
  args: Type.Optional(Type.Array(Scalar)),
  cwd: Type.Optional(Type.String()),
  /** Null removes a variable. */
  env: Type.Optional(Type.Record(Type.String(), Type.Union([Scalar, Type.Null()]))),
  envFile: Type.Optional(Type.String()),
  url: Type.Optional(Type.String({ minLength: 1 })),
  headers: Type.Optional(Type.Record(Type.String(), Type.String())),
  timeout_s: Type.Optional(Type.Number({ minimum: 1, maximum: 86_400 })),
});
export type Definition = Static<typeof Definition>;

const Input = Type.Object({
  id: Type.String(),
  description: Type.Optional(Type.String()),
  password: Type.Optional(Type.Boolean()),
  default: Type.Optional(Type.String()),
  options: Type.Optional(
    Type.Array(Type.Union([Type.String(), Type.Object({ label: Type.Optional(Type.String()), value: Type.String() })])),
  ),
});
export type Input = Static<typeof Input>;

export interface ServerConfig {
  name: string;
  file: string;
  /** The folder whose repository defines it. The user's own servers have none. */
  folder?: Folder;
  /** As written, with its variables. */
  definition: Definition;
  /** The inputs that it uses. */
  inputs: Input[];
  /** Changes whenever something else would be run or contacted. Approvals are bound to it. */
  fingerprint: string;
}

export interface McpConfig {
  servers: ServerConfig[];
  /** Each names a file and a line. */
  problems: string[];
}

/** The servers of the workspace's folders, then the user's. The nearest name wins; one bad entry hides no other. */
export async function readConfig(folders: readonly Folder[], home: string): Promise<McpConfig> {
  const files = await Promise.all([
    ...folders.flatMap((folder) => PROJECT_FILES.map((file) => readFile(path.join(folder.path, file), folder))),
    readFile(path.join(home, USER_FILE)),
  ]);
  const servers = new Map<string, ServerConfig>();
  for (const server of files.flatMap((file) => file.servers)) {
    const rival = servers.get(server.name);
    const ofAnotherFolder = rival && server.folder && server.folder !== rival.folder;
    const name = ofAnotherFolder ? `${server.folder?.name}-${server.name}` : server.name;
    if (!servers.has(name)) servers.set(name, { ...server, name });
  }
  return { servers: [...servers.values()], problems: files.flatMap((file) => file.problems) };
}

async function readFile(file: string, folder?: Folder): Promise<McpConfig> {
  const config: McpConfig = { servers: [], problems: [] };
  const text = await readUserText(file).catch((error: unknown) => void config.problems.push(messageOf(error)));
  if (text === undefined) return config;
  const json = parseUserJson(text);
  // The parser's message quotes the text at the fault, which here may well be a key.
  if (json.kind === "broken")
    return { ...config, problems: [`${file}:${json.line}: ${json.message.replace(/ at (?!the end).*/s, ".")}`] };
  const report = (at: string[], fault: string) => config.problems.push(`${file}:${json.lineOf(at)}: ${fault}`);

  const root = isRecord(json.value) ? json.value : { mcpServers: json.value };
  const keys = ["mcpServers", "servers"].filter((key) => key in root);
  if (keys.length === 0 && Object.keys(root).some((key) => key !== "inputs" && key !== "$schema")) {
    report([], 'Put the servers under "mcpServers" or "servers".');
  }
  const declared = (Array.isArray(root.inputs) ? root.inputs : []).filter(
    (one): one is Input => validate(Input, one).length === 0,
  );
  for (const key of keys) {
    const entries = root[key];
    if (!isRecord(entries)) report([key], `"${key}" must be an object with an entry for each server.`);
    for (const [name, entry] of Object.entries(isRecord(entries) ? entries : {})) {
      if (isRecord(entry) && entry.disabled === true) continue;
      const fault = faultOf(entry);
      if (fault) report([key, name], `The MCP server ${name} is left out: ${fault}.`);
      else config.servers.push(configOf({ name, file, folder }, entry as Definition, declared));
    }
  }
  return config;
}

function faultOf(entry: unknown): string | undefined {
  const [problem] = validate(Definition, entry);
  if (problem) return problem.path ? `${problem.path}: ${problem.message}` : problem.message;
  const { command, url } = entry as Definition;
  return (command === undefined) === (url === undefined) ? 'give it either "command" or "url"' : undefined;
}

function configOf(
  place: Pick<ServerConfig, "name" | "file" | "folder">,
  definition: Definition,
  declared: Input[],
): ServerConfig {
  const inputs = declared.filter(({ id }) => JSON.stringify(definition).includes(`\${input:${id}}`));
  const { type, command, args, cwd, env, envFile, url, headers } = definition;
  const essence = [place.file, place.name, type, command, args, cwd, env, envFile, url, headers, inputs];
  return { ...place, definition, inputs, fingerprint: hashOf(JSON.stringify(essence)) };
}
