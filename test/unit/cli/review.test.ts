import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { reviewOf } from "../../../src/app/review/review.ts";
import { gitPatch } from "../../../src/cli/patch.ts";
import { honourChoices, reviewOnTerminal } from "../../../src/cli/review.ts";
import { engineWith } from "../../support/engine.ts";
import { scratch } from "../../support/scratch.ts";
import { calls, commit, edit, finish, promptText, write } from "../../support/scripted-model.ts";

const TEXT = Array.from({ length: 30 }, (_, n) => `line ${n + 1}.\n`).join("");
const shout = (file, line) => edit(file, `line ${line}.`, `LINE ${line}.`);
const shouted = (...lines) => lines.reduce((text, line) => text.replace(`line ${line}.`, `LINE ${line}.`), TEXT);

/** A chat that waits for the review of three changed files, and a way to answer on its terminal. */
async function reviewing(last = commit) {
  const rig = await engineWith({
    files: { "a.txt": TEXT, "b.txt": TEXT, "c.txt": TEXT },
    yes: false,
    script: [calls(shout("a.txt", 2), shout("a.txt", 20), shout("b.txt", 2), shout("c.txt", 2), last), { text: "Ok." }],
  });
  await rig.run();
  const shown = [];
  async function type(...lines) {
    const terminal = {
      say: (text) => shown.push(text),
      page: async (paged) => shown.push(...paged.map(({ text }) => text)) > 0,
      ask: async () => lines.shift(),
    };
    const decided = await reviewOnTerminal(terminal, rig.chat, {});
    await rig.chat.idle();
    return decided;
  }
  const contents = () => ["a.txt", "b.txt", "c.txt"].map((file) => rig.disk.read(file));
  return { ...rig, type, contents, shown: () => shown.join("\n") };
}

test("files are chosen by number, a slip decides nothing, and the choices outlast leaving", async () => {
  const { type, contents, shown } = await reviewing();
  expect(await type("f 2-3", "f 9", "x", "7", "f", "3")).toBe(false);
  expect(shown()).toMatch(/\+LINE 20\.[\s\S]*"9" names no file[\s\S]*"x" is not one of[\s\S]*2 \[ \] modified b\.txt/);
  expect(contents()).toEqual([TEXT, TEXT, TEXT]);
  expect(await type("y")).toBe(true);
  expect(contents()).toEqual([shouted(2, 20), TEXT, shouted(2)]);
});

test("r sends feedback and keeps the draft", async () => {
  const { type, chat, model } = await reviewing();
  await type("r", "Quieter, please");
  expect(promptText(model.requests[1])).toMatch(/asks for changes[\s\S]*Quieter, please/);
  expect(chat.draft.changes).toHaveLength(3);
});

test("skipping a command keeps the draft", async () => {
  const { type, chat, contents } = await reviewing(["run_command", { command: "touch ran" }]);
  await type("n");
  expect([chat.draft.changes.length, contents()[0]]).toEqual([3, TEXT]);
});

test.each([
  ["m", shouted(20).replace("line 2.", "mine.")],
  ["d", shouted(2, 20)],
])("a conflict is settled with %s", async (key, expected) => {
  const { type, disk, shown } = await reviewing();
  disk.write("a.txt", TEXT.replace("line 2.", "mine."));
  await type("y", key);
  expect(shown()).toMatch(/You and Drydock changed the same lines of a\.txt\.[\s\S]*-mine\.\n\+LINE 2\./);
  expect(disk.read("a.txt")).toBe(expected);
});

test("--yes never commits what the user has dropped", async () => {
  const { chat, contents } = await reviewing();
  await reviewOf(chat).choose("b.txt", false);
  await honourChoices(chat, {});
  await chat.idle();
  expect(contents()).toEqual([shouted(2, 20), TEXT, shouted(2)]);

  const later = await reviewing();
  await reviewOf(later.chat).choose("b.txt", false);
  await later.run("Why?");
  await expect(honourChoices(later.chat, {})).rejects.toThrow("--yes would commit what you dropped in b.txt");
});

test("git applies the patch, and gets the bytes and modes that accepting gives", async () => {
  const noise = Buffer.from(Array.from({ length: 700 }, (_, n) => (n * n * 31) % 251));
  const files = {
    "plain.txt": TEXT,
    "crlf.txt": TEXT.replaceAll("\n", "\r\n"),
    "no end.txt": "one\ntwo",
    "café “1”.txt": Buffer.from("caf\xe9\nline 2.\n", "latin1"),
    "utf16.txt": Buffer.from(`\ufeff${TEXT}`, "utf16le"),
    "old.txt": TEXT.replaceAll("line", "row"),
    "same.txt": "moved whole\n",
    "gone.txt": "bye\n",
    "gone.bin": Buffer.from([0, 9]),
    "noise.bin": noise,
    "run.sh": "true\n",
  };
  const { run, chat, disk } = await engineWith({
    files,
    yes: false,
    script: [
      calls(
        ...[1, 5, 14, 22, 30].map((line) => shout("plain.txt", line)),
        ...["crlf.txt", "café “1”.txt", "utf16.txt"].map((file) => shout(file, 2)),
        edit("no end.txt", "two", "2"),
        write("added/empty.txt", ""),
      ),
      calls(commit),
      calls(finish),
    ],
  });
  await run();
  const put = (file, bytes, mode) => chat.draft.writeBytes(file, Buffer.from(bytes), { mode });
  for (const file of ["old.txt", "same.txt", "gone.txt", "gone.bin"]) await chat.draft.remove(file);
  await put("new.txt", `${files["old.txt"]}more\n`);
  await put("moved.txt", files["same.txt"]);
  await put("noise.bin", Buffer.concat([noise, noise.toReversed()]));
  await put("run.sh", files["run.sh"], 0o755);
  const review = reviewOf(chat);
  await review.sync();
  await review.choose("plain.txt", false, (await review.hunks("plain.txt"))[2].id);
  const patch = Buffer.concat(await Promise.all(review.state.files.map((file) => gitPatch(review, file))));
  expect(String(patch)).toContain("rename from old.txt\nrename to new.txt");
  const copy = scratch(files);
  execFileSync("git", ["apply", "--whitespace=nowarn"], { cwd: copy.dir, input: patch });

  await honourChoices(chat, {});
  await chat.idle();
  const tree = (folder) =>
    fs
      .readdirSync(folder.dir, { recursive: true })
      .filter((file) => fs.statSync(folder.at(file)).isFile())
      .sort()
      .map((file) => [file, folder.bytes(file).toString("hex"), fs.statSync(folder.at(file)).mode & 0o100]);
  expect(disk.read("plain.txt")).toBe(shouted(1, 5, 22, 30));
  expect(tree(copy)).toEqual(tree(disk));
});
