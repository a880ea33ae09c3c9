import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { onTestFinished } from "vitest";
import { Sandbox } from "../../src/sandbox/sandbox.ts";
import { Approvals } from "../../src/storage/approvals.ts";
import { scratch } from "./scratch.ts";
import { workspaceWith } from "./workspace.ts";

export const BACK_ENDS = ["overlay", "copy"];

/** A workspace and its sandbox. `run` gives a command's result on the draft, with what it wrote as text by path. */
export async function sandboxWith(backEnd, files = {}, options = {}) {
  const world = await workspaceWith(files, options);
  const user = scratch(options.userFiles);
  const env = { PATH: process.env.PATH, HOME: user.dir, ...options.env };
  const approvals = new Approvals(world.workspace.storageDir);
  const settings = { sandbox: backEnd === "copy" ? "copy" : "auto" };
  const create = () => {
    const sandbox = new Sandbox({ workspace: world.workspace, approvals, env, settings: () => settings });
    onTestFinished(() => sandbox.dispose());
    return sandbox;
  };
  const sandbox = create();
  const status = await sandbox.status();
  if (status.backEnd !== backEnd) throw new Error(`The tests need the overlay. ${status.problem}`);
  const open = async ({ on = sandbox, ...tree } = {}) =>
    on.open({ files: await world.draft.overlay(), scratch: "chat/main", chat: "chat", confined: true, ...tree });
  const run = async (command, options = {}) => {
    const tree = await open(options);
    try {
      const result = await tree.start({ command, env }).done;
      const writes = await tree.writes();
      const written = Object.fromEntries(writes.files.map(({ path, after }) => [path, after && `${after.bytes}`]));
      return { ...result, ...writes, written, explained: tree.explain(result.output).join("\n") };
    } finally {
      await tree.close();
    }
  };
  const output = async (command, options = {}) => (await run(command, options)).output.trim();
  const write = (file, text) => world.draft.writeBytes(file, Buffer.from(text));
  return { ...world, user, env, approvals, settings, sandbox, create, open, run, output, write };
}

export function link(target, file) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.symlinkSync(target, file);
}

/** The mode and text of every file below a folder, by path. */
export function contents(dir) {
  const files = fs.readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => path.join(entry.parentPath, entry.name));
  return Object.fromEntries(
    paths.map((file) => [path.relative(dir, file), `${fs.statSync(file).mode} ${fs.readFileSync(file, "utf8")}`]),
  );
}

export const git = (cwd, ...args) =>
  `${execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.test", ...args], { cwd, stdio: "pipe" })}`;

export function commitAll(dir) {
  for (const args of [["init"], ["add", "."], ["commit", "-m", "First"]]) git(dir, ...args);
}
