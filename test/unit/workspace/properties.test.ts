import fc from "fast-check";
import { expect, test } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";
import { snapshot } from "./snapshot.ts";

/** Set PROPERTY_RUNS for a longer search. */
const RUNS = Number(process.env.PROPERTY_RUNS ?? 30);

const line = fc.constantFrom("a\n", "b\r\n", "c\r", "\n", "caf\xe9\n", "\xef\xbb\xbf", "\xff\xfe", "\0", "end");
const content = fc.array(line, { maxLength: 8 }).map((lines) => Buffer.from(lines.join(""), "latin1"));
const name = fc.constantFrom("a", "b", "dir/c", "dir/deep/d", "other/e");

test("undo after a commit restores the original, and redo the commit", async () => {
  const changes = fc.array(fc.tuple(name, fc.option(content), fc.constantFrom(undefined, 0o755)), {
    minLength: 1,
    maxLength: 6,
  });
  const property = fc.asyncProperty(fc.dictionary(name, content), changes, async (files, steps) => {
    const { draft, disk, commit, workspace } = await workspaceWith(files);
    const original = snapshot(disk.dir);
    const expected = new Map(Object.entries(files));
    for (const [file, bytes, mode] of steps) {
      if (bytes) await draft.writeBytes(file, bytes, { mode: process.platform === "win32" ? undefined : mode });
      else if (expected.get(file)) await draft.remove(file);
      expected.set(file, bytes);
    }
    expect(snapshot(disk.dir)).toEqual(original);
    await commit();
    for (const [file, bytes] of expected) expect(disk.has(file) ? disk.bytes(file) : null).toEqual(bytes);
    const committed = snapshot(disk.dir);
    await workspace.commits.undo();
    expect(snapshot(disk.dir)).toEqual(original);
    await workspace.commits.redo();
    expect(snapshot(disk.dir)).toEqual(committed);
  });
  await fc.assert(property, { seed: 3, numRuns: RUNS });
});

test("no line of the user's is lost or doubled in any interleaving", async () => {
  const user = ["insert", "insert", "rewrite", "type", "type", "save"];
  const agent = [
    "read",
    "edit",
    "edit",
    "write",
    "subtask",
    "commit",
    "commit",
    "reject",
    "discard",
    "undo",
    "redo",
    "restart",
  ];
  const steps = fc.array(fc.tuple(fc.constantFrom(...user, ...agent), fc.nat(20)), { minLength: 10, maxLength: 30 });
  const property = fc.asyncProperty(steps, async (actions) => {
    const start = "code 0\ncode 1\ncode 2\ncode 3\n";
    const made = await workspaceWith({ f: start });
    const { disk, editor } = made;
    let { draft, commit, workspace } = made;
    const mine = [];
    let belief = start;
    const live = () => editor.text("f") ?? disk.read("f");
    const codeLine = (text, pick) => text.match(/^code .*\n/gm)?.at(pick % text.match(/^code /gm).length) ?? "none\n";

    for (const [time, [action, pick]] of actions.entries()) {
      const [oldText, newText] = [codeLine(belief, pick), `code ${time + 4}\n`];
      const userWrites = (unsaved, replace) => {
        const lines = live().split(/(?<=\n)/);
        const at = pick % (lines.length + 1);
        lines.splice(at, replace && lines[at]?.startsWith("code") ? 1 : 0, `mine ${time}\n`);
        mine.push(`mine ${time}`);
        if (unsaved || editor.text("f")) editor.type("f", lines.join(""));
        else disk.write("f", lines.join(""));
      };
      const believe = () => {
        belief = belief.replace(oldText, newText);
      };
      const act = {
        insert: () => userWrites(false, false),
        rewrite: () => userWrites(false, true),
        type: () => userWrites(true, pick % 2 === 0),
        save: () => editor.text("f") && editor.save("f"),
        read: async () => {
          belief = (await draft.readText("f", {}, 10_000)).text;
        },
        edit: () => draft.edit("f", [{ oldText, newText }]).then(believe),
        write: () => draft.writeText("f", belief.replace(oldText, newText)).then(believe),
        subtask: async () => {
          const child = draft.child({ scopes: [], onPatch() {} });
          await child.edit("f", [{ oldText, newText }]);
          userWrites(false, false);
          await draft.absorb(child);
        },
        commit: () => commit(),
        reject: async () =>
          draft.reject([{ path: "f", hunks: (await draft.hunks("f")).slice(0, 1).map(({ id }) => id) }]),
        discard: () => draft.discard(),
        undo: () => workspace.commits.undo(),
        redo: () => workspace.commits.redo(),
        restart: async () => {
          ({ draft, commit, workspace } = await made.reopen());
        },
      };
      await Promise.resolve(act[action]()).catch((error) =>
        expect(error.code).toMatch(/^(edit\.no_match|write\.(stale|unread))$/),
      );
      expect((live().match(/^mine .*/gm) ?? []).sort()).toEqual(mine.toSorted());
    }
    await commit();
    expect((live().match(/^mine .*/gm) ?? []).sort()).toEqual(mine.toSorted());
  });
  await fc.assert(property, { seed: 4, numRuns: RUNS });
});
