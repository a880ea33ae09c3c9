// Runs Drydock's CLI or its peer, pi, through a scripted task against an endpoint on loopback.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { npm } from "../../../scripts/toolchain.mjs";
import { installDir, temporaryFolder } from "../../support/temporary-folder.ts";
import { kept } from "./fixtures.ts";

const PEER = "@earendil-works/pi-coding-agent";
const PEER_VERSION = "1.10.0";
/** So large that neither agent compacts. */
const WINDOW = 100_000_000;
const TASK = "Look through the files.";

/** Removed only at the end. On ext4, making a file takes twenty times as long just after many were deleted. */
const used = [];
process.on("exit", () => used.map((folder) => folder.remove()));

/** The path of pi's program, which is installed at the first use. */
export function installPi() {
  const dir = kept(`pi-${PEER_VERSION}`, (prefix) =>
    npm(["install", "--prefix", prefix, "--ignore-scripts", "--no-audit", "--no-fund", `${PEER}@${PEER_VERSION}`]),
  );
  return path.join(dir, "node_modules", PEER, "dist", "bundle", "cli.js");
}

/** For each agent: its calls, and a function that sets it up in a fresh home and gives its arguments and variables. */
const AGENTS = {
  drydock: {
    read: (path) => ["read_file", { path }],
    edit: (path, old_text, new_text) => ["edit_file", { path, edits: [{ old_text, new_text }] }],
    last: [
      ["commit", { message: "Make the change" }],
      ["finish", { summary: "Done." }],
    ],
    prepare: (_home, url) => ({
      args: [
        ...[path.join(installDir, "dist", "cli.js"), "run", "--yes"],
        ...["--base-url", url, "--model", "scripted", "--context-window", String(WINDOW), TASK],
      ],
    }),
  },
  pi: {
    read: (path) => ["read", { path }],
    edit: (path, oldText, newText) => ["edit", { path, edits: [{ oldText, newText }] }],
    last: [],
    prepare(home, baseUrl) {
      const models = [{ id: "scripted", contextWindow: WINDOW }];
      const providers = { bench: { baseUrl, api: "openai-completions", apiKey: "none", models } };
      home.write(".pi/agent/models.json", JSON.stringify({ providers }));
      return { args: [installPi(), "--offline", "--model", "bench/scripted", "-p", TASK], env: { PI_TELEMETRY: "0" } };
    },
  },
};

/** Answers at once and parses nothing, so that the time between a reply and the next request is the agent's. */
async function endpoint(replies) {
  const requests = [];
  const server = http.createServer(async (incoming, response) => {
    const chunks = await incoming.toArray();
    const arrived = performance.now();
    const round = requests.length;
    const bytes = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
    const calls = (replies[round] ?? []).map(([name, args], index) => ({
      index,
      id: `call_${round}_${index}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }));
    const events = [
      { choices: [{ index: 0, delta: { role: "assistant", content: "Going on." } }] },
      ...calls.map((call) => ({ choices: [{ index: 0, delta: { tool_calls: [call] } }] })),
      { choices: [{ index: 0, delta: {}, finish_reason: calls.length > 0 ? "tool_calls" : "stop" }] },
      { choices: [], usage: { prompt_tokens: Math.ceil(bytes / 4), completion_tokens: 10 } },
    ];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join("")}data: [DONE]\n\n`);
    const keep = round === 0 || round === replies.length - 1;
    requests.push({ arrived, answered: performance.now(), bytes, chunks: keep ? chunks : undefined });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { server, requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

/**
 * One run in a fresh home and workspace. `script` is given the agent's `read` and `edit`, and returns a call for each
 * round. `check` sees the workspace and the last request. With `cold`, Node's compile cache starts empty.
 */
export async function runAgent(name, { files = { "a.txt": "one\n" }, script = () => [], check, cold = false } = {}) {
  const agent = AGENTS[name];
  const replies = [...script(agent).map((call) => [call]), agent.last];
  const [disk, home] = [temporaryFolder(files), temporaryFolder()];
  const { server, requests, url } = await endpoint(replies);
  try {
    const { args, env } = agent.prepare(home, url);
    const cache = cold ? home.at("cache") : kept("compile-cache", () => {});
    const variables = { PATH: process.env.PATH, HOME: home.dir, USERPROFILE: home.dir, ...env };
    const started = performance.now();
    const child = spawn(process.execPath, ["--require", path.join(import.meta.dirname, "usage-probe.cjs"), ...args], {
      cwd: disk.dir,
      env: { ...variables, NODE_COMPILE_CACHE: cache, USAGE_FILE: home.at("usage.json") },
      stdio: ["ignore", "ignore", "pipe"],
    });
    const [errors, [code]] = await Promise.all([text(child.stderr), once(child, "close")]);
    assert.equal(code, 0, `${name} failed: ${errors}`);
    assert.equal(requests.length, replies.length, `${name} did not make one request for each reply`);
    const body = ({ chunks }) => JSON.parse(Buffer.concat(chunks).toString());
    check?.(disk, body(requests.at(-1)));
    const usage = JSON.parse(home.read("usage.json"));
    return {
      startMs: requests[0].arrived - started,
      firstRequest: body(requests[0]),
      rounds: requests.slice(1).map(({ arrived, bytes }, index) => ({ ms: arrived - requests[index].answered, bytes })),
      cpuMs: (usage.userCPUTime + usage.systemCPUTime) / 1000,
      peakMb: usage.maxRSS / 1024,
    };
  } finally {
    server.closeAllConnections();
    server.close();
    used.push(disk, home);
  }
}
