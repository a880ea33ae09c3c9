import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";
import { draftEveryChange, plantFiles } from "./every-change.ts";
import { intercepting, isWrite } from "./intercept.ts";
import { snapshot } from "./snapshot.ts";

const failure = (code) => Object.assign(new Error(`${code}: injected`), { code });

/** Calls `attempt` with 0, 1, 2... until an attempt ends before it reaches that operation. */
async function atEveryOperation(action, counts, attempt) {
  const { disk, home, reopen, draft, commit, patches, workspace } = await workspaceWith();
  // Waiting for the disk is most of the time, and changes nothing that a living system can see.
  const sync = vi.spyOn(fs, "fsync").mockImplementation((_, done) => done(null));
  onTestFinished(() => sync.mockRestore());
  plantFiles(disk.dir);
  const original = snapshot(disk.dir);
  await draftEveryChange(draft);
  const drafted = patches.length;
  await commit();
  const changed = snapshot(disk.dir);
  const [absent, whole] = action === "commit" ? [original, changed] : [changed, original];

  let reached = true;
  let target = 0;
  for (; reached; target++) {
    for (const name of fs.readdirSync(disk.dir)) fs.rmSync(disk.at(name), { recursive: true });
    fs.rmSync(home.at("workspaces"), { recursive: true, force: true });
    plantFiles(disk.dir);
    patches.length = drafted;
    const opened = await reopen();
    if (action === "undo") await opened.commit();
    const act = action === "commit" ? opened.commit : () => opened.workspace.commits.undo();
    let count = 0;
    const run = (strike, { onwards = false } = {}) => {
      const hook = (name) => counts(name) && (onwards ? count++ >= target : count++ === target) && strike();
      return intercepting(hook, act).catch((error) => ({ kind: "failed", error }));
    };
    const restart = async () => {
      // The lock of a process that is really dead passes on by itself.
      fs.rmSync(path.join(workspace.storageDir, "commits", "lock"), { recursive: true, force: true });
      const { commits } = (await reopen()).workspace;
      return (await commits.list())[0]?.state === (action === "commit" ? "applied" : "undone");
    };
    await attempt({ run, restart, disk, home, absent, whole, draft: opened.draft, note: `operation ${target}` });
    reached = count > target;
  }
  expect(target).toBeGreaterThan(10);
}

const withoutTemps = (files) =>
  Object.fromEntries(Object.entries(files).filter(([name]) => !name.includes(".drydock-")));
const onlyFiles = (files) =>
  Object.fromEntries(Object.entries(withoutTemps(files)).filter(([name]) => name.endsWith(".txt")));

describe.each(["commit", "undo"])("%s", (action) => {
  test("is whole or absent at once, and says which, when any one file operation fails", async () => {
    await atEveryOperation(
      action,
      () => true,
      async ({ run, restart, disk, absent, whole, draft, note }) => {
        const outcome = await run(() => {
          throw failure("EIO");
        });
        const done = outcome.kind === "committed" || outcome.kind === "done";
        if (!done) expect(outcome.error?.code, note).toMatch(/^(commit|file)\./);
        if (action === "commit") expect(draft.changes, note).toHaveLength(done ? 0 : 4);
        expect(onlyFiles(snapshot(disk.dir)), note).toEqual(onlyFiles(done ? whole : absent));
        expect(await restart(), note).toBe(done);
        expect(snapshot(disk.dir), note).toEqual(done ? whole : absent);
      },
    );
  });

  test("is whole or absent after a restart, when nothing can be written from any point on", async () => {
    await atEveryOperation(action, isWrite, async ({ run, restart, disk, absent, whole, note }) => {
      await run(
        () => {
          throw failure("ENOSPC");
        },
        { onwards: true },
      );
      const done = await restart();
      expect(snapshot(disk.dir), note).toEqual(done ? whole : absent);
    });
  });

  test("keeps what the user writes between a crash at any point and the restart", async () => {
    await atEveryOperation(action, isWrite, async ({ run, restart, disk, note }) => {
      await run(
        () => {
          throw failure("EIO");
        },
        { onwards: true },
      );
      const files = ["edited.txt", "linked.txt"].filter(disk.has);
      for (const file of files) fs.appendFileSync(disk.at(file), "mine\n");
      const changed = (await restart()) === (action === "commit");
      for (const file of files) expect(disk.read(file), note).toMatch(/mine\n$/);
      expect(disk.read("edited.txt").startsWith("first"), note).toBe(changed);
      expect(Object.keys(snapshot(disk.dir)).join(), note).not.toContain(".drydock-");
    });
  });
});

test("a window that stays open does not take a file that a dead process's commit removed for deleted", async () => {
  const { draft, disk, reopen, workspace } = await workspaceWith({ "a.txt": "one\ntwo\n" });
  const other = await reopen();
  await draft.edit("a.txt", [{ oldText: "one", newText: "ONE" }]);
  await other.draft.remove("a.txt");
  let dead = false;
  const die = () => {
    dead ||= !disk.has("a.txt");
    if (dead) throw failure("EIO");
  };
  await expect(intercepting(die, other.commit)).rejects.toMatchObject({ code: "commit.unsettled" });
  fs.rmSync(path.join(workspace.storageDir, "commits", "lock"), { recursive: true });
  expect(disk.has("a.txt")).toBe(false);
  expect(await draft.refresh()).toEqual([]);
  expect([disk.read("a.txt"), (await draft.readText("a.txt", {}, 100)).text]).toEqual(["one\ntwo\n", "ONE\ntwo\n"]);
});

test("a disk that fills up at any point leaves the commit whole or absent at once", async () => {
  const needsSpace = (name) => /^(writeFile|writeFileSync|write|appendFile|mkdir)$/.test(name);
  await atEveryOperation("commit", needsSpace, async ({ run, disk, absent, whole, note }) => {
    const outcome = await run(
      () => {
        throw failure("ENOSPC");
      },
      { onwards: true },
    );
    if (outcome.error) expect(outcome.error.message, note).toContain("the disk is full");
    expect(snapshot(disk.dir), note).toEqual(outcome.error ? absent : whole);
  });
});
