// Installs the last git commit as a user would, from the registry and outside the checkout. The .vsix is installed by
// the editor's tests.
import { execFile } from "node:child_process";
import fs from "node:fs";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { installDir, scratch } from "../support/scratch.ts";
import { calls, commit, edit, finish, scriptedModel, toolResults } from "../support/scripted-model.ts";

const run = promisify(execFile);
const gitUrl = `git+${pathToFileURL(installDir)}`;
// Without what `npm run` adds, so that the system's own Node is used.
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("npm_"))),
  PATH: process.env.PATH.split(":")
    .filter((dir) => !dir.includes("node_modules"))
    .join(":"),
};

async function tarball() {
  const folder = scratch();
  await run("npm", ["pack", gitUrl], { cwd: folder.dir, env });
  return folder.at(fs.readdirSync(folder.dir)[0]);
}

test.each([
  ["a git URL", async () => gitUrl],
  ["a tarball", tarball],
])(
  "the CLI that is installed globally from %s searches, edits and commits",
  { timeout: 900_000 },
  async (_, source) => {
    const [prefix, disk] = [scratch(), scratch({ "a.txt": "old\n" })];
    await run("npm", ["install", "--global", "--prefix", prefix.dir, await source()], { cwd: prefix.dir, env });
    const script = [calls(["search_files", { query: "old" }]), calls(edit("a.txt", "old", "new"), commit, finish)];
    const model = await scriptedModel(script);
    onTestFinished(() => model.close());
    await run(prefix.at("bin/drydock"), ["run", "--yes", "--base-url", model.url, "--model", "scripted", "Change it"], {
      cwd: disk.dir,
      env: { ...env, DRYDOCK_HOME: scratch().dir },
    });
    expect([toolResults(model.requests[1]), disk.read("a.txt")]).toEqual([["a.txt:1:old"], "new\n"]);
  },
);
