import path from "node:path";
import type { Approval } from "../../../protocol/requests.ts";
import type { McpServer } from "./server.ts";

/** The card for a repository's server. It shows the definition as written, so no variable's value is journaled. */
export function startApproval(server: McpServer): Approval {
  const { name, file, folder, definition, inputs } = server.config;
  const { command, args = [], cwd, env = {}, envFile, url, headers = {}, oauth } = definition;
  const lines = [
    url ?? [command, ...args].map(quoted).join(" "),
    ...Object.entries({ cwd, envFile }).flatMap(([field, value]) => (value ? `${field}: ${quoted(value)}` : [])),
    ...Object.entries(env).map(([variable, value]) => `${quoted(variable)}=${quoted(value)}`),
    ...Object.entries(headers).map(([header, value]) => `${header}: ${value}`),
    ...(oauth ? [`oauth: ${JSON.stringify(oauth)}`] : []),
    ...inputs.flatMap((input) =>
      input.default && !input.password ? `input ${input.id}: ${quoted(input.default)}` : [],
    ),
  ];
  const origin = `It comes from ${path.relative(folder?.path ?? "", file).replaceAll("\\", "/")} in this workspace`;
  const effect = url ? "is sent the variables named here" : "runs as a program with your rights";
  const subject = server.redact(lines.join("\n"));
  const hidden = subject === lines.join("\n") ? "" : " What looks like a secret is hidden here; the file shows it.";
  return {
    kind: "approval",
    topic: "server",
    title: `${url ? "Connect to" : "Start"} the MCP server ${name}?`,
    subject,
    note: `${origin}, and ${effect}.${hidden}`,
    choices: [
      { id: "once", label: url ? "Connect" : "Start" },
      { id: "always", label: "Always allow, until it changes" },
    ],
  };
}

function quoted(word: unknown): string {
  return /^[^\s"']+$/.test(String(word)) ? String(word) : JSON.stringify(word);
}
