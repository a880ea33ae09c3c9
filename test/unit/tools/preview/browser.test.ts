import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { findBrowser } from "../../../../src/tools/providers/browser/find-browser.ts";
import { installDir, scratch } from "../../../support/scratch.ts";
import { calls, scriptedModel, toolResults } from "../../../support/scripted-model.ts";

const processesUsing = (dir) =>
  execFileSync("ps", ["-Aww", "-o", "time,args"], { encoding: "utf8" })
    .split("\n")
    .filter((line) => line.includes(`--user-data-dir=${dir}`));
/** A page's process that has had a second of processor time. */
const isSpinning = (line) => line.includes("--type=renderer") && !/^\s*[0:]+[.\s]/.test(line);

test.skipIf(process.platform === "win32")(
  "the browser ends with a CLI that is killed, and the next run clears up after it",
  { timeout: 120_000 },
  async ({ onTestFinished }) => {
    const [disk, home, temporary] = [
      scratch({ "a.html": "<p>", "loop.html": "<script>for(;;);</script>" }),
      scratch(),
      scratch(),
    ];
    const look = (file) => calls(["preview_html", { path: file }]);
    const model = await scriptedModel([look("a.html"), look("loop.html"), look("a.html")]);
    onTestFinished(() => model.close());
    function start() {
      const flags = ["--cwd", disk.dir, "--base-url", model.url, "--model", "scripted", "--yes"];
      const env = { ...process.env, DRYDOCK_HOME: home.dir, TMPDIR: temporary.dir };
      const cli = path.join(installDir, "dist/cli.js");
      const child = spawn(process.execPath, [cli, "run", ...flags, "Look"], { env, stdio: "ignore" });
      onTestFinished(() => void child.kill());
      return { child, exit: new Promise((ended) => child.on("exit", ended)) };
    }

    const { child } = start();
    await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(2);
    expect(toolResults(model.requests[1])[0]).toContain("loaded without errors");
    await expect.poll(() => processesUsing(temporary.dir).some(isSpinning), { timeout: 60_000 }).toBe(true);
    child.kill("SIGKILL");
    await expect.poll(() => processesUsing(temporary.dir), { timeout: 30_000 }).toEqual([]);

    expect(await start().exit).toBe(0);
    expect(fs.readdirSync(temporary.dir).filter((name) => name.startsWith("drydock-browser"))).toEqual([]);
  },
);

test("a DRYDOCK_BROWSER that names no program is an error, not a reason to use another", () => {
  expect(() => findBrowser({ ...process.env, DRYDOCK_BROWSER: "chrom" })).toThrow(/DRYDOCK_BROWSER is chrom/);
});
