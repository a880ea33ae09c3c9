import fs from "node:fs";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { workspaceWith } from "../../support/workspace.ts";

const { signal } = new AbortController();
const show = ({ path, line, text, match }) => `${path}${match ? ":" : "-"}${line} ${text}`;
const search = async (draft, query, options = {}) =>
  (await draft.search({ query, limit: 50, signal, ...options })).lines.map(show);
const list = async (draft, options = {}) =>
  (await draft.list({ limit: 50, signal, ...options })).entries.map(({ path, directory }) =>
    directory ? `${path}/` : path,
  );

describe("search", () => {
  test("sees the draft, else the unsaved document, else the disk", async () => {
    const { draft, editor } = await workspaceWith({
      "a.txt": "needle\n",
      "b.txt": "hay\n",
      "c.txt": "hay\n",
      "d.txt": "x\nneedle\n",
      "e.txt": "needle\n",
    });
    await draft.edit("a.txt", [{ oldText: "needle", newText: "hay" }]);
    await draft.edit("b.txt", [{ oldText: "hay", newText: "needle" }]);
    await draft.writeText("new/f.txt", "one\nneedle");
    await draft.remove("e.txt");
    editor.type("c.txt", "typed needle\n");
    expect(await search(draft, "needle")).toEqual([
      "b.txt:1 needle",
      "c.txt:1 typed needle",
      "d.txt:2 needle",
      "new/f.txt:2 needle",
    ]);
    expect(await search(draft, "needle", { path: "new" })).toEqual(["new/f.txt:2 needle"]);
    expect(await search(draft, "needle", { path: "d.txt" })).toEqual(["d.txt:2 needle"]);
    expect(await search(draft, "absent")).toEqual([]);
  });

  test("skips ignored, hidden, secret, binary and git files, without a repository", async () => {
    const files = [
      "src/a.ts",
      "src/a.log",
      "src/gen/b.ts",
      "src/keep.log",
      "out/c.ts",
      "private/d.ts",
      ".env",
      "id_rsa",
      ".git/config",
      ".github/ci.yml",
    ];
    const { draft } = await workspaceWith({
      ...Object.fromEntries(files.map((file) => [file, "needle\n"])),
      "blob.bin": "\0needle\n",
      ".gitignore": "out/\n*.log\n",
      "src/.gitignore": "gen/\n!keep.log\n",
      ".drydockignore": "private/\n",
    });
    await draft.writeText("out/drafted.ts", "needle\n");
    expect(await search(draft, "needle")).toEqual([
      ".github/ci.yml:1 needle",
      "src/a.ts:1 needle",
      "src/keep.log:1 needle",
    ]);
    expect(await search(draft, "needle", { path: "src" })).toEqual(["src/a.ts:1 needle", "src/keep.log:1 needle"]);
    expect(await search(draft, "needle", { glob: "*.ts" })).toEqual(["src/a.ts:1 needle"]);
    expect(await search(draft, "needle", { path: "out" })).toEqual(["out/c.ts:1 needle", "out/drafted.ts:1 needle"]);
    await expect(search(draft, "needle", { path: ".env" })).rejects.toMatchObject({ code: "path.secret" });
    await expect(search(draft, "needle", { path: "private" })).rejects.toMatchObject({ code: "path.hidden" });
  });

  test("heeds the repository around the workspace, unless that ignores the workspace itself", async () => {
    const names = [
      "app/a.txt",
      "app/src/b.txt",
      "app/src/gen/c.txt",
      "app/node_modules/d.txt",
      "app/local.txt",
      "scratch/e.txt",
    ];
    const files = {
      ...Object.fromEntries(names.map((file) => [file, "needle\n"])),
      ".gitignore": "node_modules/\n/app/src/gen\n/scratch\n/a.txt\n",
      ".git/info/exclude": "local.txt\n",
    };
    const { draft } = await workspaceWith(files, { roots: ["app", "scratch"] });
    expect(await search(draft, "needle")).toEqual([
      "app/a.txt:1 needle",
      "app/src/b.txt:1 needle",
      "scratch/e.txt:1 needle",
    ]);
    expect(await list(draft, { glob: "*.txt" })).toEqual(["app/a.txt", "app/src/b.txt", "scratch/e.txt"]);
    expect(await search(draft, "needle", { path: "app/node_modules" })).toEqual(["app/node_modules/d.txt:1 needle"]);
  });

  test("finds and shows text in other encodings", async () => {
    const { draft } = await workspaceWith({
      "latin.txt": iconv.encode("un café noir\nprice\n", "windows1252"),
      "sjis.txt": iconv.encode("// これは日本語のコメントです\nprice // 価格を計算する\n", "shiftjis"),
      "wide.txt": Buffer.from("\ufeffcafé price\r\n", "utf16le"),
    });
    expect(await search(draft, "café")).toEqual(["latin.txt:1 un café noir", "wide.txt:1 café price"]);
    expect(await search(draft, "日本語")).toEqual(["sjis.txt:1 // これは日本語のコメントです"]);
    expect(await search(draft, "price")).toEqual([
      "latin.txt:2 price",
      "sjis.txt:2 price // 価格を計算する",
      "wide.txt:1 café price",
    ]);
  });

  test("is literal unless asked, and never reads the query as an option", async () => {
    const { draft } = await workspaceWith({ "a.txt": "f(a.b)\r\n--files\r\nfoobar\r\n" });
    expect(await search(draft, "f(a.")).toEqual(["a.txt:1 f(a.b)"]);
    expect(await search(draft, "--files")).toEqual(["a.txt:2 --files"]);
    expect(await search(draft, "b.r$", { regex: true })).toEqual(["a.txt:3 foobar"]);
    expect(await search(draft, "foo(?=bar)", { regex: true })).toEqual(["a.txt:3 foobar"]);
    expect(await search(draft, "b)\n--f")).toEqual(["a.txt:1 f(a.b)", "a.txt:2 --files"]);
  });

  test("explains a bad regex, an empty query and a missing path", async () => {
    const { draft } = await workspaceWith({ "a.txt": "x\n" });
    await draft.writeText("b.txt", "x\n");
    await expect(search(draft, "f(", { regex: true })).rejects.toThrow(
      /not a valid regular expression: unclosed group/,
    );
    await expect(search(draft, "")).rejects.toMatchObject({ code: "search.bad_query" });
    await expect(search(draft, "x", { path: "nope" })).rejects.toMatchObject({ code: "file.not_found" });
  });

  test("keeps context within its file, and stops at the limit", async () => {
    const { draft } = await workspaceWith({ "c.txt": "1\nhit\n3\n4\n5\nhit\n" });
    await draft.writeText("a.txt", "1\nhit\n");
    await draft.writeText("b.txt", "miss\n");
    const found = await draft.search({ query: "hit", contextLines: 1, limit: 2, signal });
    expect(found.lines.map(show)).toEqual(["a.txt-1 1", "a.txt:2 hit", "c.txt-1 1", "c.txt:2 hit", "c.txt-3 3"]);
    expect(found.more).toBe(true);
    expect((await draft.search({ query: "hit", limit: 3, signal })).more).toBe(false);
  });

  test("covers every folder of a workspace once, and mounts when they are named", async () => {
    const { draft } = await workspaceWith(
      { "app/a.txt": "needle\n", "app/lib/b.txt": "needle\n" },
      { roots: ["app", "app/lib"] },
    );
    const skill = scratch({ "SKILL.md": "needle\n" });
    draft.configure({ scopes: [], mounts: [{ name: "@skills/ship", dir: skill.dir }] });
    expect(await search(draft, "needle")).toEqual(["app/a.txt:1 needle", "lib/b.txt:1 needle"]);
    expect(await search(draft, "needle", { path: "@skills" })).toEqual(["@skills/ship/SKILL.md:1 needle"]);
    expect(await list(draft, { path: "@skills" })).toEqual(["@skills/ship/", "@skills/ship/SKILL.md"]);
  });

  test("stays within the read scope, and does not follow a link out", async () => {
    const { draft, disk } = await workspaceWith({ "src/a.txt": "needle\n", "docs/b.txt": "needle\n" });
    fs.symlinkSync(scratch({ "c.txt": "needle\n" }).dir, disk.at("src/link"), "junction");
    draft.configure({ scopes: [{ read: ["src/**"] }], mounts: [] });
    expect(await search(draft, "needle")).toEqual(["src/a.txt:1 needle"]);
    expect(await list(draft)).toEqual(["src/", "src/a.txt", "src/link"]);
  });

  test("says that an aborted search is incomplete", async () => {
    const { draft } = await workspaceWith({ "a.txt": "needle\n" });
    expect((await draft.search({ query: "needle", limit: 5, signal: AbortSignal.abort() })).more).toBe(true);
  });
});

describe("list", () => {
  const tree = {
    "a.ts": "",
    "src/b.ts": "",
    "src/deep/c.js": "",
    "old/d.ts": "",
    "out/e.ts": "",
    ".git/HEAD": "",
    ".gitignore": "out\n",
  };

  test("shows the draft's files and leaves out folders that it empties", async () => {
    const { draft } = await workspaceWith(tree);
    await draft.writeText("new/f.ts", "x");
    await draft.remove("old/d.ts");
    expect(await list(draft)).toEqual([
      ".gitignore",
      "a.ts",
      "new/",
      "new/f.ts",
      "src/",
      "src/b.ts",
      "src/deep/",
      "src/deep/c.js",
    ]);
  });

  test("filters by glob and depth, and cuts the deepest levels first", async () => {
    const { draft } = await workspaceWith(tree);
    expect(await list(draft, { glob: "*.ts" })).toEqual(["a.ts", "old/d.ts", "src/b.ts"]);
    expect(await list(draft, { path: "src", glob: "deep/*" })).toEqual(["src/deep/c.js"]);
    expect(await list(draft, { path: "src", depth: 1 })).toEqual(["src/b.ts", "src/deep/"]);
    expect(await list(draft, { path: "out" })).toEqual(["out/e.ts"]);
    expect(await list(draft, { limit: 4 })).toEqual([".gitignore", "a.ts", "old/", "src/"]);
  });
});
