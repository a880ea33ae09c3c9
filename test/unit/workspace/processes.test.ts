import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { workspaceWith } from "../../support/workspace.ts";
import { draftEveryChange, plantFiles } from "./every-change.ts";
import { snapshot } from "./snapshot.ts";

async function committer() {
  const outfile = scratch().at("committer.mjs");
  await build({
    entryPoints: [fileURLToPath(new URL("committer.ts", import.meta.url))],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    mainFields: ["module", "main"],
    external: ["iconv-lite", "jschardet", "@vscode/ripgrep"],
  });
  return ({ disk, home }, ...args) => promisify(execFile)(process.execPath, [outfile, disk.dir, home.dir, ...args]);
}

test("a process killed during a commit or an undo leaves it whole or absent, and the lock free", async () => {
  const run = await committer();
  const model = await workspaceWith();
  plantFiles(model.disk.dir);
  const original = snapshot(model.disk.dir);
  await draftEveryChange(model.draft);
  await model.commit();
  const changed = snapshot(model.disk.dir);

  const notes = [];
  // The number of writes differs from run to run, as contents are stored in parallel. So this goes on until a run survives.
  for (let point = 3, survived = false; !survived; point += 13) {
    const made = await workspaceWith();
    plantFiles(made.disk.dir);
    const { stdout, stderr } = await run(made, "die", String(point)).catch((killed) => killed);
    expect(stderr).toBe("");
    survived = stdout !== "";
    const { workspace } = await made.reopen();
    const applied = (await workspace.commits.list())[0]?.state === "applied";
    expect(snapshot(made.disk.dir), `write ${point}`).toEqual(applied ? changed : original);
    await workspace.commits.undo();
    expect(snapshot(made.disk.dir), `write ${point}`).toEqual(original);
    notes.push(...workspace.recovered);
  }
  expect(notes.join("\n")).toMatch(/the commit .* rolled it back[\s\S]*the undo .* rolled it back/);
});

test("processes that commit to the same files at once lose nothing", async () => {
  const run = await committer();
  const labels = ["x", "y", "z"];
  const start = labels.map((label) => `start of ${label}\nend of ${label}\n`).join("");
  const made = await workspaceWith({ "a.txt": start, "b.txt": start });
  await Promise.all(labels.map((label) => run(made, "mark", label)));
  const all = start.replace(
    /end of (.)/g,
    (end, label) => [0, 1, 2, 3, 4].map((round) => `${label}${round}\n`).join("") + end,
  );
  expect([made.disk.read("a.txt"), made.disk.read("b.txt")]).toEqual([all, all]);
  const { commits } = made.workspace;
  await commits.undoAll((await commits.list()).map(({ id }) => id));
  expect(made.disk.read("a.txt")).toBe(start);
});
