// A commit of three files and its undo in a large workspace, beside the same in a small one and a snapshot with git.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { fileName, fileText, git, sourceTree } from "./support/fixtures.ts";
import { alternate, compare, timed } from "./support/measure.ts";
import { openDraft } from "./support/open-draft.ts";

const [SMALL, LARGE] = [50, 50_000];
const CHANGED = [0, 21, 42];
const RUNS = 21;

const editOf = (turn) => ({ oldText: "// File", newText: `// Turn ${turn} of ${process.pid}, file` });

async function commitAndUndo(dir) {
  const draft = await openDraft(dir);
  const onDisk = (n) => fs.readFileSync(path.join(dir, fileName(n)), "utf8");
  return async (turn) => {
    for (const n of CHANGED) await draft.edit(fileName(n), [editOf(turn)]);
    const committing = await timed(() => draft.commit({ chat: "chat", message: "Change" }));
    for (const n of CHANGED) assert.notEqual(onDisk(n), fileText(n));
    const undoing = await timed(() => draft.workspace.commits.undo());
    for (const n of CHANGED) assert.equal(onDisk(n), fileText(n));
    return committing + undoing;
  };
}

/** Only the snapshot is timed, not going back from it. */
const gitSnapshot = (dir) => async (turn) => {
  const { oldText, newText } = editOf(turn);
  for (const n of CHANGED) fs.writeFileSync(path.join(dir, fileName(n)), fileText(n).replace(oldText, newText));
  const ms = await timed(() => {
    git(dir, "add", "-A");
    git(dir, "commit", "-m", "Snapshot");
  });
  git(dir, "reset", "--hard", "HEAD~");
  // Otherwise the next commit's fsync would wait for the index that git has just written.
  const index = fs.openSync(path.join(dir, ".git", "index"), "r+");
  fs.fsyncSync(index);
  fs.closeSync(index);
  return ms;
};

const [smallDir, largeDir] = [SMALL, LARGE].map((count) => sourceTree(count, { inGit: true }));
const [small, large] = [await commitAndUndo(smallDir), await commitAndUndo(largeDir)];
await alternate(3, { small, large });
const sizes = await alternate(RUNS, { small, large });
compare(`Commit and undo among ${LARGE} files, and among ${SMALL}`, sizes.large, sizes.small, { most: 1.2 });
const tools = await alternate(RUNS, { large, git: gitSnapshot(largeDir) });
compare(`Commit and undo among ${LARGE} files, and a git snapshot`, tools.large, tools.git, { most: 0.1 });
