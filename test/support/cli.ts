import { spawn } from "node:child_process";
import path from "node:path";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { installDir, scratch } from "./scratch.ts";
import { scriptedModel } from "./scripted-model.ts";

/** The built CLI on a scratch workspace and home, with a scripted model. */
export async function cliWith({ files = {}, script = [], summary, env: more = {} } = {}) {
  const disk = scratch(files);
  const home = scratch();
  const model = await scriptedModel(script, { summary });
  onTestFinished(() => model.close());
  const env = { PATH: process.env.PATH, HOME: home.dir, DRYDOCK_HOME: home.dir, ...more };
  const program = [process.execPath, path.join(installDir, "dist", "cli.js")];
  const modelFlags = ["--base-url", model.url, "--model", "scripted"];

  function start([command, ...args]) {
    const child = spawn(command, args, { cwd: disk.dir, env });
    onTestFinished(() => child.kill("SIGKILL"));
    const exited = new Promise((resolve) => child.on("exit", (code, signal) => resolve(code ?? signal)));
    return { child, exited };
  }

  async function cli(args, input = "") {
    const { child, exited } = start([...program, ...args]);
    child.stdin.end(input);
    const [code, stdout, stderr] = await Promise.all([exited, text(child.stdout), text(child.stderr)]);
    return { code, stdout, stderr };
  }

  return { disk, home, model, program, modelFlags, start, cli, run: (...args) => cli(["run", ...modelFlags, ...args]) };
}
