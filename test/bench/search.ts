// `search_files` on a large workspace with a draft, beside the same ripgrep on the disk alone.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import { searchFilesTool } from "../../src/tools/built-in/search-files.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { fileName, sourceTree } from "./support/fixtures.ts";
import { alternate, compare, timed } from "./support/measure.ts";
import { openDraft } from "./support/open-draft.ts";

const FILES = 100_000;
const DRAFTED = 50;
const ON_DISK = 20;
const RUNS = 11;

const dir = sourceTree(FILES);
const ripgrep = await findRipgrep();
const draft = await openDraft(dir);
for (let n = 0; n < DRAFTED; n++) await draft.edit(fileName(n * 1000), [{ oldText: "// File", newText: "// needle" }]);

const finding = (hits, search) => () => timed(async () => assert.equal((await search()).match(/needle/g).length, hits));
const contenders = {
  ours: finding(ON_DISK + DRAFTED, async () => {
    const { signal } = new AbortController();
    return (await searchFilesTool.run({ query: "needle" }, { draft, signal })).text;
  }),
  bare: finding(ON_DISK, () => text(spawn(ripgrep, ["-nF", "needle", "."], { cwd: dir }).stdout)),
};
await alternate(1, contenders);
const { ours, bare } = await alternate(RUNS, contenders);
compare(`Searching ${FILES} files with ${DRAFTED} drafted, and bare ripgrep`, ours, bare, { most: 1.2 });
