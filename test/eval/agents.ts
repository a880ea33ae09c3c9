import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { text } from "node:stream/consumers";
import { installPi } from "../bench/support/agents.ts";
import { installDir } from "../support/temporary-folder.ts";

/** A line that is not JSON is the last one of a process that was killed. */
const eventsIn = (output) => output.split("\n").flatMap((line) => (/^\{.*\}$/.test(line) ? JSON.parse(line) : []));
const textOf = (parts = []) => parts.map((part) => (part.type === "text" ? part.text : "")).join("");

/** For each agent: its command line in a fresh home, and how to read its last words and usage from what it printed. */
export const AGENTS = {
  drydock: {
    prepare(_home, flags, prompt) {
      const given = ["base-url", "model", "context-window", "profile"].flatMap((name) =>
        flags[name] ? [`--${name}`, flags[name]] : [],
      );
      return [path.join(installDir, "dist/cli.js"), "run", "--yes", "--json", ...given, "--", prompt];
    },
    read(events) {
      const end = events.findLast(({ type }) => type === "run.ended");
      const reply = events.findLast(({ type }) => type === "reply");
      return {
        words: `${textOf(reply?.parts)}\n${end?.summary ?? ""}`,
        ending: end?.failure?.code ?? end?.status,
        usages: events.filter(({ usage, byHost }) => usage && !byHost).map(({ usage }) => usage),
      };
    },
  },
  pi: {
    prepare(home, flags, prompt) {
      if (!flags["base-url"]) throw new Error("pi needs a server: give --base-url.");
      const models = [{ id: flags.model, contextWindow: Number(flags["context-window"] ?? 16_384) }];
      const compat = { supportsDeveloperRole: false, supportsReasoningEffort: false };
      const apiKey = process.env.DRYDOCK_API_KEY ?? "none";
      const providers = { eval: { baseUrl: flags["base-url"], api: "openai-completions", apiKey, compat, models } };
      home.write(".pi/agent/models.json", JSON.stringify({ providers }));
      return [installPi(), "--offline", "--mode", "json", "--model", `eval/${flags.model}`, "-p", prompt];
    },
    read(events) {
      const replies = events.filter(({ type, message }) => type === "message_end" && message.role === "assistant");
      const last = replies.at(-1)?.message;
      return {
        words: textOf(last?.content),
        ending: last?.stopReason === "stop" ? "completed" : last?.stopReason,
        usages: replies.map(({ message }) => message.usage),
      };
    },
  },
};

/** Runs an agent on a task, and ends it and its commands after `limitS`. */
export async function runAgent(name, { flags, prompt, dir, home, limitS }) {
  const args = AGENTS[name].prepare(home, flags, prompt);
  const started = performance.now();
  // Drydock's home is left as it is, since the built-in runtime and its models are kept there.
  const env = { ...process.env, PI_TELEMETRY: "0", PI_CODING_AGENT_DIR: home.at(".pi/agent") };
  const child = spawn(process.execPath, args, { cwd: dir, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  let timedOut = false;
  const stop = () => child.exitCode === null && process.kill(-child.pid, "SIGKILL");
  const timer = setTimeout(() => {
    timedOut = true;
    stop();
  }, limitS * 1000);
  process.once("exit", stop);
  const [output, errors] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")]);
  clearTimeout(timer);
  process.off("exit", stop);
  const { words, ending, usages } = AGENTS[name].read(eventsIn(output));
  // A wrong flag or a server that is down says nothing about the agent, and must not be recorded as its failure.
  if (!timedOut && (!ending || /^model\.(unreachable|unknown|auth|no_key)/.test(ending)))
    throw new Error(`${name} did not run: ${errors || output.slice(-500)}`);
  const total = (key) => usages.reduce((sum, usage) => sum + (usage[key] ?? 0), 0);
  return {
    words: words.trim(),
    ending: timedOut ? "timeout" : ending,
    seconds: Math.round((performance.now() - started) / 100) / 10,
    requests: usages.length,
    input: total("input") + total("cacheRead"),
    output: total("output"),
    transcript: output,
  };
}
