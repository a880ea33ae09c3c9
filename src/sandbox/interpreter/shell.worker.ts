import "../../platform/node-20.ts";
import { parentPort } from "node:worker_threads";
import { Bash, type CommandName, getCommandNames, getJavaScriptCommandNames } from "just-bash";
import { messageOf } from "../../protocol/errors.ts";
import { OutputBuffer } from "../processes/output-buffer.ts";
import { bytePrograms, grepPrograms } from "./byte-programs.ts";
import { INTERPRETER_LIMITS } from "./limits.ts";
import type { FromWorker, Script, ScriptResult, ShellFiles, ToWorker } from "./messages.ts";
import { nodeCommand } from "./node-command.ts";
import { NODE_PRELUDE } from "./node-prelude.ts";
import { decodeVariables, readAsText } from "./read-as-text.ts";
import { SandboxFs } from "./sandbox-fs.ts";
import { readable } from "./stand-ins.ts";

/** sqlite3 needs files that a bundle does not have. */
const commands = getCommandNames().filter((name) => name !== "sqlite3") as CommandName[];
const programs = new Set([...commands, ...getJavaScriptCommandNames(), decodeVariables.name]);

// just-bash decodes pipes with TextDecoder, which drops a leading BOM. This thread runs nothing else, so it may differ.
const { decode } = TextDecoder.prototype;
TextDecoder.prototype.decode = function (this: InstanceType<typeof TextDecoder>, input, options) {
  const text = decode.call(this, input, options);
  const hadBom = input instanceof Uint8Array && input[0] === 0xef && input[1] === 0xbb && input[2] === 0xbf;
  return hadBom && this.encoding === "utf-8" && !this.ignoreBOM ? `\ufeff${text}` : text;
};

const post = (message: FromWorker) => parentPort?.postMessage(message);
const waiting = new Map<number, PromiseWithResolvers<unknown>>();
let lastId = 0;

const hostFiles = new Proxy({} as ShellFiles, {
  get:
    (_, method: keyof ShellFiles) =>
    (...args: unknown[]) => {
      const reply = Promise.withResolvers();
      waiting.set(++lastId, reply);
      post({ type: "call", id: lastId, method, args });
      return reply.promise;
    },
});

parentPort?.on("message", async (message: ToWorker) => {
  if (message.type === "run") return post({ type: "done", ...(await run(message)) });
  const { id, value, error } = message;
  if (error) waiting.get(id)?.reject(Object.assign(new Error(error.message), { code: error.code }));
  else waiting.get(id)?.resolve(value);
  waiting.delete(id);
});

async function run({ command, root }: Script): Promise<ScriptResult> {
  const fs = new SandboxFs(hostFiles, root, programs);
  let usedNode = false;
  const bash = new Bash({
    fs,
    cwd: root,
    env: { HOME: "/home/user", TMPDIR: "/tmp" },
    commands,
    customCommands: [
      ...bytePrograms(fs),
      ...grepPrograms(fs),
      decodeVariables,
      nodeCommand(() => {
        usedNode = true;
      }),
    ],
    javascript: { bootstrap: NODE_PRELUDE },
    executionLimits: INTERPRETER_LIMITS,
  });
  bash.registerTransformPlugin(readAsText);
  // Left to itself, exec strips each line's indentation, even inside quotes. It rejects when a redirection fails.
  const { stdout, stderr, exitCode } = await bash.exec(command, { rawScript: true }).catch((error: unknown) => ({
    stdout: "",
    stderr: `bash: ${messageOf(error)}\nThe script ended there, and its output is lost.`,
    exitCode: 126,
  }));
  const output = new OutputBuffer();
  output.add(stdout);
  if (stderr) output.add(stdout === "" || stdout.endsWith("\n") ? stderr : `\n${stderr}`);
  return { exitCode, output: readable(output.text), missing: [...fs.missing], usedNode };
}
