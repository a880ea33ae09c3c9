import fs from "node:fs/promises";
import path from "node:path";
import { type Static, Type } from "@sinclair/typebox";
import { applyEdits, modify } from "jsonc-parser";
import { parseUserJson, readUserText } from "../../../library/user-files.ts";
import { validate } from "../../../platform/validate.ts";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { isRecord, oneOf } from "../../../protocol/schema.ts";
import { hashOf } from "../../../storage/blobs.ts";
import { ifExists } from "../../../storage/files.ts";
import { encodeLike } from "../../../workspace/text/codec.ts";
import type { Folder } from "../../../workspace/workspace.ts";

const PROJECT_FILES = [".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];
const USER_FILE = "mcp.json";

const Scalar = Type.Union([Type.String(), Type.Number(), Type.Boolean()]);

/** Fields that only other clients know are ignored, since the files are shared with them. */
const Definition = Type.Object({
  type: Type.Optional(oneOf("stdio", "local", "remote", "http", "streamable-http", "streamableHttp", "sse")),
  command: Type.Optional(Type.String({ minLength: 1 })),
  args: Type.Optional(Type.Array(Scalar)),
  cwd: Type.Optional(Type.String()),
  /** Null removes a variable. */
  env: Type.Optional(Type.Record(Type.String(), Type.Union([Scalar, Type.Null()]))),
  envFile: Type.Optional(Type.String()),
  url: Type.Optional(Type.String({ minLength: 1 })),
  headers: Type.Optional(Type.Record(Type.String(), Type.String())),
  /** For a server that does not let clients register themselves. Other clients write a boolean here. */
  oauth: Type.Optional(
    Type.Union([
      Type.Object({
        clientId: Type.Optional(Type.String()),
        clientSecret: Type.Optional(Type.String()),
        callbackPort: Type.Optional(Type.Integer({ minimum: 1, maximum: 65_535 })),
        scopes: Type.Optional(Type.Union([Type.String(), Type.Array(Type.String())])),
      }),
      Type.Boolean(),
    ]),
  ),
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
  skipped: { name: string; file: string; reason: string }[];
}

/** The servers of the workspace's folders, then the user's. The nearest name wins; one bad entry hides no other. */
export async function readConfig(folders: readonly Folder[], home: string): Promise<McpConfig> {
  const files = await Promise.all([
    ...folders.flatMap((folder) => PROJECT_FILES.map((file) => readFile(path.join(folder.path, file), folder))),
    readFile(path.join(home, USER_FILE)),
  ]);
  const servers = new Map<string, ServerConfig>();
  const skipped = files.flatMap((file) => file.skipped);
  for (const server of files.flatMap((file) => file.servers)) {
    const rival = servers.get(server.name);
    const ofAnotherFolder = rival && server.folder && server.folder !== rival.folder;
    const name = ofAnotherFolder ? `${server.folder?.name}-${server.name}` : server.name;
    const winner = servers.get(name);
    if (winner) skipped.push({ name, file: server.file, reason: `It is hidden by ${winner.file}.` });
    else servers.set(name, { ...server, name });
  }
  return { servers: [...servers.values()], problems: files.flatMap((file) => file.problems), skipped };
}

async function readFile(file: string, folder?: Folder): Promise<McpConfig> {
  const config: McpConfig = { servers: [], problems: [], skipped: [] };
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
    for (const [name, written] of Object.entries(isRecord(entries) ? entries : {})) {
      const entry = isRecord(written) ? inUsualForm(written) : written;
      if (isRecord(entry) && (entry.disabled === true || entry.enabled === false)) {
        config.skipped.push({ name, file, reason: "It is disabled." });
        continue;
      }
      const fault = faultOf(entry);
      if (fault) report([key, name], `The MCP server ${name} is left out: ${fault}.`);
      else config.servers.push(configOf({ name, file, folder }, entry as Definition, declared));
    }
  }
  return config;
}

/** Null is an absent field. OpenCode writes the arguments into `command`, and calls the variables `environment`. */
function inUsualForm(entry: Record<string, unknown>): Record<string, unknown> {
  const [command, ...args] = Array.isArray(entry.command) ? entry.command : [entry.command];
  const fields = { env: entry.environment, ...entry, command, ...(args.length > 0 && { args }) };
  return Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));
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
  const { type, command, args, cwd, env, envFile, url, headers, oauth } = definition;
  const essence = [
    place.file,
    place.name,
    type,
    command,
    args,
    cwd,
    env,
    envFile,
    url,
    headers,
    inputs,
    ...(oauth ? [oauth] : []),
  ];
  return { ...place, definition, inputs, fingerprint: hashOf(JSON.stringify(essence)) };
}

/**
 * Adds a server to a file, whose comments and layout stay. `target` is an address, or a command line with spaces in
 * quotes. Throws `mcp.invalid` rather than replace an entry or a file that cannot be read.
 */
export async function addServer(file: string, name: string, target: string): Promise<void> {
  const text = (await readUserText(file))?.trim() || "{}";
  const json = parseUserJson(text);
  if (json.kind === "broken" || !isRecord(json.value)) {
    throw new DrydockError("mcp.invalid", `${file} is not a JSON object. Repair it, then add the server again.`);
  }
  const key = "servers" in json.value ? "servers" : "mcpServers";
  const known = json.value[key];
  if (isRecord(known) && Object.hasOwn(known, name)) {
    throw new DrydockError("mcp.invalid", `${file} already has a server called ${name}. Choose another name.`);
  }
  const words = target.match(/(?:"[^"]*"|'[^']*'|\S)+/g) ?? [];
  const [command, ...args] = words.map((word) => word.replace(/"([^"]*)"|'([^']*)'/g, "$1$2"));
  const entry = /^https?:\/\//i.test(command ?? "") ? { type: "http", url: command } : { command, args };
  const edits = modify(text, [key, name], entry, { formattingOptions: { insertSpaces: true, tabSize: 2 } });
  await fs.mkdir(path.dirname(file), { recursive: true });
  const saved = (await ifExists(fs.readFile(file))) ?? null;
  await fs.writeFile(file, await encodeLike(saved, `${applyEdits(text, edits)}\n`));
}
