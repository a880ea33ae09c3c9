// These run the code paths for win32, not Windows itself. Under Wine neither ripgrep nor PowerShell works.
import fs from "node:fs";
import { beforeAll, expect, test } from "vitest";
import { calls, commit, edit, finish, promptText, read, toolResults, write } from "../support/scripted-model.ts";
import { installWindowsNode, onWindows, windowsCli } from "./windows-node.ts";

beforeAll(installWindowsNode, 600_000);

const ok = { code: 0 };

test("edits keep each file's bytes, wait for a review, and are undone and redone", async () => {
  const files = {
    "src/crlf.txt": "\ufeffone\r\ntwo\r\n",
    "Über uns/wide.txt": Buffer.from("\ufeffone\r\n", "utf16le"),
    "old.txt": Buffer.from("caf\xe9 one\r\n", "latin1"),
  };
  const edits = ["src\\crlf.txt", "Über uns/wide.txt", "old.txt"].map((file) => edit(file, "one", "ONE"));
  const script = [calls(...edits, write("new\\deep\\c.txt", "c\n"), commit, finish)];
  const { run, cli, disk } = await windowsCli({ files, script });
  const bytes = () => Object.keys(files).map((file) => disk.bytes(file));
  const before = bytes();
  expect([(await run("Shout")).code, bytes()]).toEqual([3, before]);
  expect(await run("--continue", "--yes")).toMatchObject(ok);
  const after = bytes();
  expect(after).toEqual([
    Buffer.from("\ufeffONE\r\ntwo\r\n"),
    Buffer.from("\ufeffONE\r\n", "utf16le"),
    Buffer.from("caf\xe9 ONE\r\n", "latin1"),
  ]);
  expect(disk.has("new/deep/c.txt")).toBe(true);
  expect([await cli("undo"), bytes(), disk.has("new")]).toMatchObject([ok, before, false]);
  expect([await cli("redo"), bytes()]).toMatchObject([ok, after]);
});

test("a commit merges with the user's edit, and undo keeps a later one", async () => {
  const script = [calls(edit("a.txt", "one", "ONE"), commit, finish)];
  const { run, cli, disk } = await windowsCli({ files: { "a.txt": "one\r\ntwo\r\nthree\r\n" }, script });
  await run("Shout");
  disk.write("a.txt", "one\r\ntwo\r\nthree\r\nfour\r\n");
  expect(await run("--continue", "--yes")).toMatchObject(ok);
  disk.write("a.txt", `${disk.read("a.txt")}five\r\n`);
  expect([await cli("undo"), disk.read("a.txt")]).toMatchObject([ok, "one\r\ntwo\r\nthree\r\nfour\r\nfive\r\n"]);
});

test("a path is the same file in any case or form, and one that Windows treats specially is refused", async () => {
  const refused = ["CON", "a.txt:stream", "..\\out.txt", "C:\\out.txt", ".GIT\\config", ".git.\\config", "b.txt."];
  const { run, model, disk } = await windowsCli({ files: { "Docs/A.txt": "one\n", ".git/config": "" } });
  model.play(
    calls(...refused.map((file) => write(file, "x\n"))),
    calls(edit("docs\\a.TXT", "one", "two"), edit(onWindows(disk.at("Docs/A.txt")), "two", "three"), commit, finish),
  );
  expect(await run("--yes", "Go")).toMatchObject(ok);
  expect(toolResults(model.requests[1])).toEqual(refused.map(() => expect.stringMatching(/^Error \(path\./)));
  expect([fs.readdirSync(disk.dir).sort(), fs.readdirSync(disk.at("Docs"))]).toEqual([[".git", "Docs"], ["A.txt"]]);
  expect(disk.read("Docs/A.txt")).toBe("three\n");
});

test("a script moves and deletes files in the draft, and undo brings them back", async () => {
  const script = [calls(["shell", { command: "mkdir lib && mv a.txt lib/b.txt && rm c.txt" }], commit, finish)];
  const { run, cli, disk } = await windowsCli({ files: { "a.txt": "a\r\n", "c.txt": "c\r\n" }, script });
  expect(await run("--yes", "Tidy")).toMatchObject(ok);
  expect([fs.readdirSync(disk.dir), disk.read("lib/b.txt")]).toEqual([["lib"], "a\r\n"]);
  expect([await cli("undo"), fs.readdirSync(disk.dir).sort()]).toMatchObject([ok, ["a.txt", "c.txt"]]);
});

test("instructions, rules, skills, commands and profiles load as Notepad saves them", async () => {
  const saved = (text) => `\ufeff${text.replaceAll("\n", "\r\n")}`;
  const { run, model, disk } = await windowsCli({
    files: {
      "CLAUDE.md": saved("Root note. @docs/more.md\n"),
      "docs/more.md": saved("Imported note.\n"),
      "src/a.ts": "export {};\n",
      "src/AGENTS.md": saved("Nested note.\n"),
      ".cursor/rules/ts.mdc": saved("---\nglobs: src/**/*.ts\n---\nRule note.\n"),
      ".claude/skills/tidy/SKILL.md": saved("---\nname: tidy\ndescription: Skill note.\n---\nSkill body.\n"),
      ".drydock/commands/go.md": saved("Command note: $ARGUMENTS\n"),
    },
    homeFiles: { "profiles/docs.md": saved('---\nwrite: ["docs/**"]\n---\nProfile note.\n') },
    script: [
      calls(read("src\\a.ts"), read("@skills/tidy/SKILL.md"), write("src\\b.ts", "x\n")),
      calls(write("docs\\b.md", "x\n"), commit, finish),
    ],
  });
  expect(await run("--yes", "--profile", "docs", "/go now")).toMatchObject(ok);
  const notes = ["Root", "Imported", "Nested", "Skill", "Command", "Profile"].map((kind) => `${kind} note`);
  expect([...notes, "Skill body", "ts.mdc"].filter((note) => !promptText(model.requests[1]).includes(note))).toEqual(
    [],
  );
  expect([disk.has("src/b.ts"), disk.has("docs/b.md")]).toEqual([false, true]);
});

test("a gate keeps a draft out, and a chat is listed and deleted", async () => {
  const files = { ".drydock/checks.json": '{"scope": {"only": ["src/**"], "gate": true}}' };
  const script = [calls(write("b.txt", "x\n"), commit), calls(commit)];
  const { run, cli, disk } = await windowsCli({ files, script });
  expect([(await run("--yes", "Stray")).code, disk.has("b.txt")]).toEqual([3, false]);
  const [id] = (await cli("chats")).stdout.split(" ");
  expect([await cli("chats", "--delete", id), (await cli("chats")).stdout.includes(id)]).toMatchObject([ok, false]);
});
