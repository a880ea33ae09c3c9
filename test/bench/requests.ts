// The size of the first request, and how many requests of a varied chat begin with the whole previous one.
import { execFile } from "node:child_process";
import path from "node:path";
import { promisify } from "node:util";
import { extendsRequest, tokensOf, variedRun } from "../support/requests.ts";
import { calls, finish, read, scriptedModel } from "../support/scripted-model.ts";
import { installDir, temporaryFolder } from "../support/temporary-folder.ts";
import { runAgent } from "./support/agents.ts";
import { verdict } from "./support/measure.ts";

const TOKEN_TARGETS = { code: 1800, lean: 800 };

/** The requests of one chat, whose second message is sent by another process. */
async function chatUnder(profile) {
  const { files, script } = variedRun();
  const [disk, home] = [temporaryFolder(files), temporaryFolder()];
  const model = await scriptedModel([...script, calls(read("a.txt")), calls(finish)]);
  const flags = ["--yes", "--base-url", model.url, "--model", "scripted", "--profile", profile];
  const run = (...args) =>
    promisify(execFile)(process.execPath, [path.join(installDir, "dist", "cli.js"), "run", ...flags, ...args], {
      cwd: disk.dir,
      env: { PATH: process.env.PATH, HOME: home.dir, DRYDOCK_HOME: home.dir },
    });
  try {
    await run("Look through the files.");
    disk.write("a.txt", "changed by the user\n");
    await run("--continue", "Look again.");
    return model.requests;
  } finally {
    model.close();
    for (const folder of [disk, home]) folder.remove();
  }
}

for (const [profile, most] of Object.entries(TOKEN_TARGETS)) {
  const [first, ...later] = await chatUnder(profile);
  const extending = later.filter((request, index) => extendsRequest(request, later[index - 1] ?? first));
  console.log(`First request under ${profile}: ${tokensOf(first)} tokens${verdict(tokensOf(first), most)}`);
  console.log(`  ${extending.length} of ${later.length} later requests begin with the whole previous one`);
}
console.log(`First request of pi: ${tokensOf((await runAgent("pi")).firstRequest)} tokens`);
