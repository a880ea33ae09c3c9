// What tracking a command's changes adds to it in a large git workspace, beside a `git status` of the same files.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { FolderSnapshot } from "../../src/tools/commands/folder-snapshot.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { fileName, fileText, git, sourceTree } from "./support/fixtures.ts";
import { alternate, compare, timed } from "./support/measure.ts";

const FILES = 50_000;
const RUNS = 5;

const project = sourceTree(FILES, { inGit: true });
const file = path.join(project, fileName(100));
const ripgrep = await findRipgrep();

async function track() {
  const snapshot = await FolderSnapshot.take(project, ripgrep);
  fs.writeFileSync(file, "changed\n");
  const changes = await snapshot.changes().finally(() => fs.writeFileSync(file, fileText(100)));
  assert.deepEqual(
    changes.map(({ versions }) => String(versions.before)),
    [fileText(100)],
  );
}

const { status, tracking } = await alternate(RUNS, {
  status: () => timed(() => git(project, "status")),
  tracking: () => timed(track),
});
compare(`Tracking a command among ${FILES} files, and git status`, tracking, status);
