import fs from "node:fs";
import { expect, test } from "vitest";
import { FolderSnapshot } from "../../../../src/tools/commands/folder-snapshot.ts";
import { findRipgrep } from "../../../../src/workspace/ripgrep.ts";
import { scratch } from "../../../support/scratch.ts";

test("a stored snapshot gives back an empty file, and one that is stored in pieces", async () => {
  const files = { "empty.txt": "", "large.txt": Array.from({ length: 100_000 }, (_, n) => `${n}\n`).join("") };
  const [disk, ripgrep] = [scratch(files), await findRipgrep()];
  const taken = await FolderSnapshot.take(disk.dir, ripgrep, []);
  const restored = FolderSnapshot.restore(disk.dir, ripgrep, taken.takenAt, [...taken.stored()]);
  for (const name of Object.keys(files)) fs.rmSync(disk.at(name));
  const before = (await restored.changes()).map(({ versions }) => String(versions.before));
  expect(before.sort()).toEqual(Object.values(files));
});
