import fs from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";
import { draftEveryChange, plantFiles } from "./every-change.ts";
import { intercepting, isWrite } from "./intercept.ts";
import { snapshot } from "./snapshot.ts";

/** `DRYDOCK_TEST_SEED=n` tries other writes and faults at each operation. */
const SEED = Number(process.env.DRYDOCK_TEST_SEED ?? 1);
const FILES = ["edited.txt", "edited.txt", "linked.txt", "old/deleted.txt", "new/added.txt"];

const WRITERS = {
  append: (file, line) => fs.appendFileSync(file, line),
  save: (file, line) => fs.writeFileSync(file, line + textOf(file)),
  saveByRename(file, line) {
    fs.writeFileSync(`${file}.swp`, textOf(file) + line);
    fs.renameSync(`${file}.swp`, file);
  },
};

const write = fc.record({ file: fc.constantFrom(...FILES), how: fc.constantFrom(...Object.keys(WRITERS)) });
/** What happens at one operation, and what follows a few operations later. */
const trial = fc.record({
  first: write,
  later: fc.array(fc.record({ after: fc.integer({ min: 1, max: 60 }), write }), { maxLength: 3 }),
  fault: fc.constantFrom("once", "crash"),
  faultAfter: fc.oneof(fc.constant(null), fc.integer({ min: 0, max: 60 })),
  clean: fc.boolean(),
});

const textOf = (file) => (fs.existsSync(file) ? fs.readFileSync(file, "utf8") : "");
const injected = () => Object.assign(new Error("EIO: injected"), { code: "EIO" });

/** The two gaps between consecutive system calls that docs/undo.md leaves outside the promise. */
function isOutsidePromise({ file, how }, name, args, disk) {
  if (file === "linked.txt" && /^(writeSync|ftruncateSync)$/.test(name)) return true;
  return how === "saveByRename" && name === "renameSync" && args[1] === disk.at(file);
}

beforeEach(() => {
  // Waiting for the disk is most of the time, and changes nothing that a living system can see.
  const sync = vi.spyOn(fs, "fsync").mockImplementation((_, done) => done(null));
  onTestFinished(() => sync.mockRestore());
});

/** A workspace that can be put back to the moment before a commit, an undo, or the recovery from a crashed commit. */
async function stageFor(action) {
  const { disk, home, reopen, draft, patches, workspace } = await workspaceWith();
  plantFiles(disk.dir);
  await draftEveryChange(draft);
  const drafted = patches.length;
  const stored = (name) => path.join(workspace.storageDir, name);
  // The lock of a process that is really dead passes on by itself.
  const unlock = () => fs.rmSync(stored("commits/lock"), { recursive: true, force: true });
  const gitClean = () => {
    for (const name of Object.keys(snapshot(disk.dir))) if (name.includes(".drydock-")) fs.rmSync(disk.at(name));
  };
  async function reset(clean) {
    for (const name of fs.readdirSync(disk.dir)) fs.rmSync(disk.at(name), { recursive: true });
    fs.rmSync(home.at("workspaces"), { recursive: true, force: true });
    plantFiles(disk.dir);
    patches.length = drafted;
    const opened = await reopen();
    const notes = opened.workspace.recovered;
    if (action === "commit") return { act: opened.commit, notes };
    if (action === "undo") {
      await opened.commit();
      return { act: () => opened.workspace.commits.undo(), notes };
    }
    const die = (name) => {
      if (isWrite(name) && disk.has("new/added.txt")) throw injected();
    };
    await expect(intercepting(die, opened.commit)).rejects.toMatchObject({ code: "commit.unsettled" });
    unlock();
    if (clean) gitClean();
    return { act: () => opened.workspace.commits.open(), notes };
  }
  function restart() {
    unlock();
    return reopen();
  }
  return { disk, reset, stored, restart };
}

// faults.test.ts fails each operation of a commit and an undo. Here a failure follows about half of the writes.
test.each([
  ["commit", "now and then"],
  ["undo", "now and then"],
  ["recovery", "now and then"],
  ["recovery", "at that operation"],
])("%s loses no line that is written at any file operation, with a failure %s", async (action, failing) => {
  const { disk, reset, stored, restart } = await stageFor(action);
  const trials = fc.sample(trial, { seed: SEED, numRuns: 1000 });
  let target = 0;
  for (let reached = true; reached; target++) {
    const { first, later, fault, clean } = trials[target];
    const faultAfter = failing === "at that operation" ? 0 : trials[target].faultAfter;
    const fails = faultAfter !== null;
    const note = `operation ${target}: ${JSON.stringify(trials[target])}`;
    const { act, notes } = await reset(clean);
    const lines = [];
    let count = 0;
    let wasAbsent = false;
    const interfere = (name, args) => {
      const since = count++ - target;
      wasAbsent ||= !disk.has("edited.txt");
      const due = [{ after: 0, write: first }, ...later].filter(({ after }) => after === since);
      for (const { write } of due.filter(({ write }) => !isOutsidePromise(write, name, args, disk))) {
        const line = `line ${lines.length}\n`;
        fs.mkdirSync(path.dirname(disk.at(write.file)), { recursive: true });
        WRITERS[write.how](disk.at(write.file), line);
        lines.push([write.file, line]);
      }
      if (fails && (fault === "once" ? since === faultAfter : since >= faultAfter)) throw injected();
    };
    const outcome = await intercepting(interfere, act).catch((error) => ({ error }));
    reached = count > target;
    const { workspace } = await restart();
    const told = [...notes, ...workspace.recovered].join("\n");

    const rescued = fs.existsSync(stored("rescued")) ? Object.keys(snapshot(stored("rescued"))) : [];
    const copies = rescued.filter((name) => name.endsWith(".txt")).map((name) => stored(`rescued/${name}`));
    for (const copy of copies) expect(told, note).toContain(copy);
    if (copies.length > 0 && !fails && action !== "recovery")
      expect(outcome.error?.code, note).toBe("commit.interfered");
    for (const [file, line] of [...lines, ["edited.txt", "two\n"], ["linked.txt", "two\n"]]) {
      const places = [disk.at(file), ...copies.filter((copy) => copy.endsWith(path.normalize(file)))];
      expect(places.map(textOf).join(), note).toContain(line);
      expect(textOf(disk.at(file)).replace(line, ""), `${file} has a line twice, ${note}`).not.toContain(line);
    }
    expect([wasAbsent, Object.keys(snapshot(disk.dir)).join().includes(".drydock-")], note).toEqual([false, false]);

    const applied = (await workspace.commits.list())[0]?.state === "applied";
    const changed = { "edited.txt": /^first$/m, "linked.txt": /^1$/m, "new/added.txt": /^added$/m };
    for (const [file, change] of Object.entries(changed)) {
      if (!told.includes(file)) expect(change.test(textOf(disk.at(file))), `${file}, ${note}`).toBe(applied);
    }
    if (!told.includes("deleted.txt")) expect(textOf(disk.at("old/deleted.txt")).includes("two"), note).toBe(!applied);
  }
  expect(target).toBeGreaterThan(30);
});

test("a program that opened the file before a commit, and appends at any point of it, keeps its line", async () => {
  const { disk, reset } = await stageFor("commit");
  for (let target = 0, reached = true; reached; target++) {
    const { act } = await reset();
    const fd = fs.openSync(disk.at("edited.txt"), "a");
    let count = 0;
    let isDeleted = false;
    await intercepting((name, [file]) => {
      // Once the old file has been read for the last time, whoever holds it open writes to a file without a name.
      isDeleted ||= name === "rmSync" && file.endsWith(".old");
      if (!isDeleted && isWrite(name) && count++ === target) fs.writeSync(fd, "mine\n");
    }, act);
    fs.closeSync(fd);
    reached = count > target;
    expect(disk.read("edited.txt"), `operation ${target}`).toBe(`first\ntwo\n${reached ? "mine\n" : ""}`);
  }
});

test("a version that cannot be merged back fails the commit, and both the user and the caller learn where it is", async () => {
  const { draft, disk, commit, workspace } = await workspaceWith({ "a.txt": "one\n", "b.txt": "one\n" });
  for (const file of ["a.txt", "b.txt"]) await draft.edit(file, [{ oldText: "one", newText: "two" }]);
  const formatter = () => {
    if (disk.read("a.txt") === "two\n") for (const file of ["a.txt", "b.txt"]) disk.write(file, "TWO\n");
  };
  const error = await intercepting(formatter, commit).catch((error) => error);
  expect([error.code, workspace.recovered, draft.changes.length]).toEqual(["commit.interfered", [error.message], 2]);
  expect([disk.read("a.txt"), textOf(/kept at (\S+)\. /.exec(error.message)[1])]).toEqual(["TWO\n", "one\n"]);
});

test("a file that is appended to without pause refuses the commit by name, and keeps every line in order", async () => {
  const { draft, disk, commit } = await workspaceWith({ "a.log": "one\ntwo\n" });
  await draft.edit("a.log", [{ oldText: "one", newText: "ONE" }]);
  let written = "one\ntwo\n";
  const appender = () => {
    fs.appendFileSync(disk.at("a.log"), `${written.length}\n`);
    written += `${written.length}\n`;
  };
  await expect(intercepting(appender, commit)).rejects.toThrow("kept changing a.log");
  expect(disk.read("a.log")).toBe(written);
});

test("on a disk without hard links, a save during the copy is kept", async () => {
  const { draft, disk, commit } = await workspaceWith({ "a.txt": "one\ntwo\n" });
  await draft.edit("a.txt", [{ oldText: "one", newText: "ONE" }]);
  await draft.writeText("b.txt", "b\n");
  let copies = 0;
  await intercepting((name) => {
    if (name === "linkSync") throw Object.assign(new Error("no links"), { code: "EPERM" });
    if (name === "copyFileSync" && copies++ === 0) fs.appendFileSync(disk.at("a.txt"), "mine\n");
  }, commit);
  expect([fs.readdirSync(disk.dir), disk.read("a.txt")]).toEqual([["a.txt", "b.txt"], "ONE\ntwo\nmine\n"]);
});
