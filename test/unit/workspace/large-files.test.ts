import { expect, test } from "vitest";
import { WorkerThread } from "../../../src/platform/worker.ts";
import { countChanges } from "../../../src/workspace/text/hunks.ts";
import { workspaceWith } from "../../support/workspace.ts";

const LARGE = Array.from({ length: 40_000 }, (_, n) => `line ${n} é\r\n`).join("");

test("the thread gives what the function gives, and reports a fault of its own", async () => {
  const versions = [LARGE, LARGE.replace("line 7 ", "")].map((text) => Buffer.from(text));
  const thread = new WorkerThread("text", { idleMs: 0, failure: (cause) => cause });
  await expect(thread.run({ name: "noSuchWork", args: [] })).rejects.toMatchObject({ code: "text.failed" });
  expect(await thread.run({ name: "countChanges", args: versions })).toEqual(countChanges(...versions));
});

test("a large file is edited, merged with the user's change, committed and undone", async () => {
  const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": LARGE });
  await expect(draft.edit("a.txt", [{ oldText: "absent", newText: "x" }])).rejects.toMatchObject({
    code: "edit.no_match",
  });
  await draft.edit("a.txt", [{ oldText: "line 20000 ", newText: "ours " }]);
  const theirs = LARGE.replace("line 5 ", "theirs ");
  disk.write("a.txt", theirs);
  expect((await commit()).commit.files).toMatchObject([{ added: 1, removed: 1 }]);
  expect(disk.read("a.txt") === theirs.replace("line 20000 ", "ours ")).toBe(true);
  await workspace.commits.undo();
  expect(disk.read("a.txt") === theirs).toBe(true);
});
