import os from "node:os";
import path from "node:path";
import { parseEnv } from "node:util";
import { readUserText } from "../../../library/user-files.ts";
import { type Secrets, withoutKeys } from "../../../models/keys.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import type { Folder } from "../../../workspace/workspace.ts";
import type { Input, ServerConfig } from "./config.ts";
import type { SecretValues } from "./secrets.ts";

const VARIABLE = /\$\{([^{}]+)\}/g;
const INPUT_PREFIX = "DRYDOCK_INPUT_";

/** Gets an input from the user, outside the journal. Undefined if they decline. */
export type InputSource = (input: Input, server: ServerConfig) => Promise<string | undefined>;

export interface LaunchHost {
  folders: readonly Folder[];
  env: NodeJS.ProcessEnv;
  mcpInput?: InputSource;
  /** Where sign-ins are kept. */
  secrets?: Secrets;
}

export interface ProcessLaunch {
  kind: "stdio";
  command: string;
  args: string[];
  cwd: string;
  env: NodeJS.ProcessEnv;
}

export interface HttpLaunch {
  kind: "http" | "sse";
  url: URL;
  headers: Record<string, string>;
  oauth?: { clientId?: string; clientSecret?: string; callbackPort?: number; scopes?: string };
}

/** How to reach a server, with every variable filled in. It holds secrets, so it is never stored or shown. */
export type Launch = ProcessLaunch | HttpLaunch;

/** Tells `secrets` of each value that must stay out of results and logs. */
export async function resolveLaunch(config: ServerConfig, host: LaunchHost, secrets: SecretValues): Promise<Launch> {
  const { type, command = "", args = [], cwd = ".", env = {}, envFile, url, headers = {}, oauth } = config.definition;
  const root = (config.folder ?? host.folders[0])?.path ?? os.homedir();
  const values = await knownValues(config, host, root, secrets);
  const fill = (text: unknown) =>
    String(text).replace(VARIABLE, (_, name: string) => values.get(name) ?? fromEnvironment(name, host.env, secrets));

  if (url !== undefined) {
    const filled = {
      url: fill(url),
      headers: Object.fromEntries(Object.entries(headers).map(([name, value]) => [name, fill(value)])),
    };
    secrets.addFields(filled);
    const parsed = URL.canParse(filled.url) ? new URL(filled.url) : undefined;
    if (!parsed || !/^https?:$/.test(parsed.protocol)) throw invalid('Its "url" must begin with http:// or https://.');
    const { clientId, clientSecret, callbackPort, scopes } = typeof oauth === "object" ? oauth : {};
    const client = {
      clientId: clientId && fill(clientId),
      clientSecret: clientSecret && fill(clientSecret),
      callbackPort,
      scopes: scopes && [scopes].flat().join(" "),
    };
    secrets.add(client.clientSecret ?? "");
    return { kind: type === "sse" ? "sse" : "http", url: parsed, headers: filled.headers, oauth: client };
  }

  const pathOf = (text: string) =>
    path.resolve(
      root,
      fill(text).replace(/^~(?=[/\\]|$)/, () => os.homedir()),
    );
  const inherited = Object.entries(withoutKeys(host.env)).filter(
    ([name]) => !name.startsWith(INPUT_PREFIX) && name !== "ELECTRON_RUN_AS_NODE",
  );
  const launch: ProcessLaunch = {
    kind: "stdio",
    command: /^~[/\\]/.test(command) ? pathOf(command) : fill(command),
    args: args.map(fill),
    cwd: pathOf(cwd),
    env: Object.fromEntries([
      ...inherited,
      ...Object.entries(envFile ? await readEnvFile(pathOf(envFile)) : {}),
      ...Object.entries(env).map(([name, value]) => [name, value === null ? undefined : fill(value)]),
    ]),
  };
  secrets.addFields(launch);
  return launch;
}

async function knownValues(
  config: ServerConfig,
  host: LaunchHost,
  root: string,
  secrets: SecretValues,
): Promise<Map<string, string>> {
  const values = new Map<string, string>([
    ["workspaceFolder", root],
    ["workspaceFolderBasename", path.basename(root)],
    ...host.folders.map((folder): [string, string] => [`workspaceFolder:${folder.name}`, folder.path]),
    ["userHome", os.homedir()],
    ["pathSeparator", path.sep],
    ["/", path.sep],
  ]);
  for (const input of config.inputs) {
    const value = await inputValue(input, config, host);
    if (input.password || (!input.options && value !== input.default)) secrets.add(value, input.password);
    values.set(`input:${input.id}`, value);
  }
  return values;
}

async function inputValue(input: Input, config: ServerConfig, { env, mcpInput }: LaunchHost): Promise<string> {
  const variable = INPUT_PREFIX + input.id.toUpperCase().replace(/\W/g, "_");
  const value = env[variable] ?? (mcpInput ? await mcpInput(input, config) : input.default);
  if (value !== undefined) return value;
  if (mcpInput) throw new DrydockError("mcp.declined", `The input ${input.id} was not given.`);
  throw invalid(`It needs the input ${input.id}. Set ${variable}.`);
}

/** `${NAME}` and `${NAME:-default}` as in `.mcp.json`, and `${env:NAME}` as in VS Code, where unset means empty. */
function fromEnvironment(variable: string, env: NodeJS.ProcessEnv, secrets: SecretValues): string {
  const [, prefix, name, fallback] = /^(env:)?(\w+)(?::-(.*))?$/s.exec(variable) ?? [];
  if (variable.startsWith("input:")) throw invalid(`It uses \${${variable}}, which "inputs" does not declare.`);
  if (!name) throw invalid(`It uses \${${variable}}, which Drydock does not know.`);
  const value = env[name] || (fallback ?? env[name] ?? (prefix && ""));
  if (value === undefined)
    throw invalid(`It uses \${${name}}, which is not set. Set it, or write \${${name}:-default}.`);
  secrets.addNamed(name, value);
  return value;
}

async function readEnvFile(file: string): Promise<object> {
  const text = await readUserText(file);
  if (text === undefined) throw invalid(`Its "envFile" ${file} does not exist.`);
  return parseEnv(text);
}

function invalid(message: string): DrydockError {
  return new DrydockError("mcp.invalid", message);
}
