import { execFile } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import spawn from "cross-spawn";
import { expect, onTestFinished, test } from "vitest";
import { pdfOf } from "../../support/media.ts";
import { installDir, scratch } from "../../support/scratch.ts";
import { calls, commit, edit, finish, read, scriptedModel, toolResults } from "../../support/scripted-model.ts";

/** This Node, and any other on PATH: the scripts run on Node 22, but the CLI is installed with the system's. */
function nodes() {
  const onPath = process.env.PATH.split(path.delimiter).map((dir) => path.join(dir, path.basename(process.execPath)));
  return new Set([process.execPath, ...onPath].filter(fs.existsSync).map((file) => fs.realpathSync(file)));
}

/** What npm would pack, outside the checkout, with only the runtime dependencies beside it. */
function install() {
  const folder = scratch();
  const manifest = JSON.parse(fs.readFileSync(path.join(installDir, "package.json"), "utf8"));
  const staged = scratch({ "package.json": JSON.stringify({ ...manifest, scripts: {} }) });
  // Packing the checkout itself would build it again, under the tests that are using dist/.
  const copied = fs
    .readdirSync(installDir)
    .filter((name) => !/^(package\.json|node_modules|runtime|\.git|\.cache)$/.test(name));
  for (const name of copied) fs.cpSync(path.join(installDir, name), staged.at(name), { recursive: true });
  const { stdout } = spawn.sync("npm", ["pack", "--dry-run", "--json", "--offline"], { cwd: staged.dir });
  for (const file of JSON.parse(stdout)[0].files) folder.write(file.path, staged.bytes(file.path));
  for (const name of Object.keys(manifest.dependencies)) {
    fs.mkdirSync(path.dirname(folder.at(`node_modules/${name}`)), { recursive: true });
    fs.symlinkSync(path.join(installDir, "node_modules", name), folder.at(`node_modules/${name}`), "junction");
  }
  return folder.at(manifest.bin.drydock);
}

test("a Node that is too old is told so", async () => {
  const pretend = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"20.17.0"})';
  const run = promisify(execFile)(process.execPath, ["--import", pretend, path.join(installDir, "dist/cli.js")]);
  await expect(run).rejects.toMatchObject({ code: 2, stderr: expect.stringContaining("needs Node 20.18 or later") });
});

test("the packed CLI searches, scripts, reads a PDF, commits and undoes, on every Node that it supports", async () => {
  const program = install();
  for (const node of nodes()) {
    const version = await promisify(execFile)(node, ["-p", "process.versions.node"]);
    if (Number.parseInt(version.stdout, 10) < 20) continue;
    const disk = scratch({ "a.txt": "old\n", "a.pdf": pdfOf(["Hello"]) });
    const model = await scriptedModel([
      calls(["search_files", { query: "old", glob: "*.txt" }], ["shell", { command: "wc -l < a.txt" }], read("a.pdf")),
      calls(edit("a.txt", "old", "new"), commit, finish),
    ]);
    onTestFinished(() => model.close());
    const options = { cwd: disk.dir, env: { DRYDOCK_HOME: scratch().dir } };
    const cli = (...args) => promisify(execFile)(node, [program, ...args], options);

    await cli("run", "--yes", "--base-url", model.url, "--model", "scripted", "Change it");
    expect(toolResults(model.requests[1]), node).toEqual(["a.txt:1:old", "1", expect.stringContaining("Hello")]);
    expect(disk.read("a.txt")).toBe("new\n");
    await cli("undo");
    expect(disk.read("a.txt")).toBe("old\n");
  }
});
