import fs from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { workspaceWith } from "../../support/workspace.ts";

const codeOf = (promise) =>
  promise.then(
    () => "allowed",
    (error) => error.code,
  );
const read = async (draft, file) => (await draft.readText(file, {}, 1000)).text;
const posix = test.skipIf(process.platform === "win32");

test("takes any spelling of a path inside the workspace", async () => {
  const { draft, disk } = await workspaceWith({ "src/a.txt": "x" });
  for (const file of ["src/a.txt", "./src//a.txt", "src\\a.txt", "src/../src/a.txt", disk.at("src/a.txt")]) {
    expect((await draft.locate(file)).path).toBe("src/a.txt");
  }
});

test("refuses a path that leaves the workspace or cannot be one", async () => {
  const { draft, disk } = await workspaceWith();
  for (const file of ["../x", "a/../../x", `${disk.dir}-other/x`, "~/x", "Z:\\x"]) {
    expect(await codeOf(draft.writeText(file, "x")), file).toBe("path.outside");
  }
  for (const file of ["a\0b", "a".repeat(300), "a/".repeat(3000), "file:///a%2Fb"]) {
    expect(await codeOf(draft.writeText(file, "x"))).toBe("path.invalid");
  }
});

posix("refuses links that lead out, dangle out or loop", async () => {
  const { draft, disk } = await workspaceWith();
  const outside = scratch({ "note.txt": "private" });
  fs.symlinkSync(outside.dir, disk.at("folder"));
  fs.symlinkSync(outside.at("missing.txt"), disk.at("dangling"));
  fs.symlinkSync("loop", disk.at("loop"));
  expect(await codeOf(read(draft, "folder/note.txt"))).toBe("path.outside");
  expect(await codeOf(draft.writeText("folder/new.txt", "x"))).toBe("path.outside");
  expect(await codeOf(draft.writeText("dangling", "x"))).toBe("path.outside");
  expect(await codeOf(read(draft, "loop"))).toBe("path.link_loop");
});

posix("writes nothing through a folder that became a link after the edit", async () => {
  const { draft, disk, commit } = await workspaceWith({ "dir/a.txt": "x\n" });
  const outside = scratch({ "a.txt": "x\n" });
  await draft.edit("dir/a.txt", [{ oldText: "x", newText: "y" }]);
  await draft.writeText("dir/b.txt", "new\n");
  fs.rmSync(disk.at("dir"), { recursive: true });
  fs.symlinkSync(outside.dir, disk.at("dir"));
  expect((await commit()).kind).toBe("conflict");
  expect([fs.readdirSync(outside.dir), outside.read("a.txt")]).toEqual([["a.txt"], "x\n"]);
});

posix("never writes in .git, by any name", async () => {
  const { draft, disk } = await workspaceWith({ ".git/config": "x" });
  fs.symlinkSync(".git", disk.at("alias"));
  for (const file of [".git/config", ".GIT/hooks/x", "sub/.git/x", "alias/config"]) {
    expect(await codeOf(draft.writeBytes(file, Buffer.from("y"))), file).toBe("path.git");
  }
  expect(await codeOf(draft.writeText(".gitignore", "x"))).toBe("allowed");
});

posix("hides what .drydockignore names, also behind a link or a drafted change to it", async () => {
  const { draft, disk } = await workspaceWith({ ".drydockignore": "private/\n", "private/a.txt": "x" });
  fs.symlinkSync("private/a.txt", disk.at("alias"));
  await draft.edit(".drydockignore", [{ oldText: "private/", newText: "other/" }]);
  expect(await codeOf(read(draft, "private/a.txt"))).toBe("path.hidden");
  expect(await codeOf(read(draft, "alias"))).toBe("path.hidden");
  expect(await codeOf(draft.writeText("private/b.txt", "x"))).toBe("path.hidden");
  expect([...(await draft.children("")).keys()]).not.toContain("private");
});

posix("knows secrets and protected files by their real names", async () => {
  const { draft, disk } = await workspaceWith({ ".env": "KEY=1", ".env.example": "KEY=", "config/mcp.json": "{}" });
  fs.symlinkSync(".env", disk.at("plain.txt"));
  fs.symlinkSync("config/mcp.json", disk.at(".mcp.json"));
  const secrecy = await Promise.all(
    [".env", "plain.txt", ".env.example"].map(async (file) => (await draft.locate(file)).secret),
  );
  expect(secrecy).toEqual([true, true, false]);
  expect(await codeOf(draft.remove(".env"))).toBe("path.secret");
  for (const file of ["config/mcp.json", ".vscode/tasks.json", "a.txt"])
    await draft.writeBytes(file, Buffer.from("[]"));
  expect(draft.protectedPaths()).toEqual([".vscode/tasks.json", "config/mcp.json"]);
});

test("leads with the folder's name in a multi-root workspace, and commits across folders", async () => {
  const { draft, disk, commit } = await workspaceWith(
    { "app/a.txt": "a", "lib/b.txt": "b", "c.txt": "c" },
    { roots: ["app", "lib"] },
  );
  expect([...(await draft.children("")).keys()]).toEqual(["app", "lib"]);
  await expect(read(draft, "a.txt")).rejects.toThrow("app/, lib/");
  expect(await codeOf(read(draft, "app/../../c.txt"))).toBe("path.outside");
  await draft.edit(disk.at("app/a.txt"), [{ oldText: "a", newText: "A" }]);
  await draft.remove("lib/b.txt");
  await commit();
  expect([disk.read("app/a.txt"), fs.readdirSync(disk.at("lib"))]).toEqual(["A", []]);
});

test("needs every scope to allow a path", async () => {
  const { draft } = await workspaceWith({ "src/a.ts": "", "src/b.md": "", "docs/c.md": "" });
  draft.configure({ scopes: [{ read: ["src"] }, { write: ["**/*.md"] }], mounts: [] });
  expect(await codeOf(draft.writeText("src/b.md", "x"))).toBe("allowed");
  expect(await codeOf(draft.writeText("src/a.ts", "x"))).toBe("path.out_of_scope");
  expect(await codeOf(read(draft, "src/../docs/c.md"))).toBe("path.out_of_scope");
});

test("reads mounts, writes only artifacts, and drafts neither", async () => {
  const { draft } = await workspaceWith();
  const chat = scratch({ "output/1.txt": "result", journal: "private" });
  const mounts = [
    { name: "@output", dir: chat.at("output") },
    { name: "@artifacts", dir: chat.at("artifacts"), writable: true },
  ];
  draft.configure({ scopes: [{ write: [] }], mounts });
  expect(await read(draft, "@output/1.txt")).toBe("result");
  expect(await codeOf(draft.writeText("@output/1.txt", "x"))).toBe("path.read_only");
  expect(await codeOf(read(draft, "@output/../journal"))).toBe("file.not_found");
  await draft.writeText("@artifacts/demo/a.html", "one");
  await draft.edit("@artifacts/demo/a.html", [{ oldText: "one", newText: "two" }]);
  expect([chat.read("artifacts/demo/a.html"), draft.changes]).toEqual(["two", []]);
});

test("treats two spellings of a drafted name as one file where the disk folds case", async () => {
  const { draft, workspace } = await workspaceWith();
  workspace.files.roots.all[0].foldsCase = true;
  await draft.writeText("Src/Main.ts", "x");
  expect((await draft.locate("src/main.TS")).path).toBe("Src/Main.ts");
  expect((await draft.writeText("SRC/other.ts", "x")).path).toBe("Src/other.ts");
});

test("explains a folder, a missing file, a binary file and a file in the way", async () => {
  const { draft } = await workspaceWith({ "src/main.ts": "x", "logo.png": "\0\0\0" });
  expect(await codeOf(read(draft, "src"))).toBe("path.directory");
  expect(await codeOf(draft.writeText("src", "x"))).toBe("path.directory");
  expect(await codeOf(draft.writeText("src/main.ts/x", "x"))).toBe("path.not_directory");
  await expect(read(draft, "src/Main.js")).rejects.toThrow("Did you mean src/main.ts?");
  await expect(read(draft, "logo.png")).rejects.toThrow("logo.png is a binary file");
});

test("answers a made-up path with the nearest real ones, and names nothing that is hidden", async () => {
  const files = { "src/a.ts": "", "src/lib/b.ts": "", "src/private.ts": "", "notes.md": "" };
  const { draft } = await workspaceWith({ ...files, ".drydockignore": "private.ts\n" });
  await expect(read(draft, "src/main/java/A.java")).rejects.toThrow(/These do: src\/a\.ts, src\/lib\/$/);
  const scoped = draft.child({ scopes: [{ read: ["src/lib/**", "src/gone/**"] }], onPatch: () => {} });
  await expect(read(scoped, "src/gone/c.ts")).rejects.toThrow(/These do: src\/lib\/$/);
});
