import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { findRenames } from "../../../src/app/review/renames.ts";
import { reviewOf } from "../../../src/app/review/review.ts";
import { accept, reject, requestChanges } from "../../../src/app/review/verdict.ts";
import { describeConflict } from "../../../src/protocol/review.ts";
import { engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, write } from "../../support/scripted-model.ts";

const TEXT = "one two three four five six seven eight nine ten eleven twelve ".replaceAll(" ", "\n");
const shouted = (...words) => words.reduce((text, word) => text.replace(word, word.toUpperCase()), TEXT);
const shout = (file, ...words) => words.map((word) => edit(file, word, word.toUpperCase()));

/** A chat that waits for the review of `first`. */
async function reviewing(first, { files = { "a.txt": TEXT, "b.txt": TEXT }, later = [] } = {}) {
  const rig = await engineWith({ files, yes: false, script: [calls(...first, commit), ...later, calls(finish)] });
  await rig.run();
  const review = reviewOf(rig.chat);
  await review.sync();
  return {
    ...rig,
    review,
    dropHunk: async (file, index) => review.choose(file, false, (await review.hunks(file))[index].id),
    async type(file, from, to) {
      const { after } = await review.versions(file);
      await review.edit(file, after, Buffer.from(String(after).replace(from, to)));
    },
    accepted: (options) => accept(review, options).then(() => rig.chat.idle()),
    told: () => promptText(rig.model.requests.at(-1)),
  };
}

test("choices and the reason outlast a question and another process", async () => {
  const { review, chat, disk, open, dropHunk, told } = await reviewing(
    [...shout("a.txt", "two", "eleven"), ...shout("b.txt", "two")],
    { later: [{ text: "Because." }, calls(commit)] },
  );
  await dropHunk("a.txt", 0);
  await review.choose("b.txt", false);
  await review.setReason("Too loud");
  await chat.send({ text: "Why?" });
  await chat.idle();

  const again = reviewOf(await (await open()).chat(chat.id));
  await accept(again);
  await again.chat.idle();
  expect([disk.read("a.txt"), disk.read("b.txt")]).toEqual([shouted("eleven"), TEXT]);
  expect(JSON.stringify(again.chat.events) + told()).toContain("Too loud");
});

test("dropping every hunk drops the file, and keeping one brings back only that one", async () => {
  const { review, dropHunk } = await reviewing(shout("a.txt", "two", "eleven"));
  const [first, second] = await review.hunks("a.txt");
  await dropHunk("a.txt", 0);
  expect(review.rejected).toEqual([{ path: "a.txt", hunks: [first.id] }]);
  await dropHunk("a.txt", 1);
  expect(review.rejected).toEqual([{ path: "a.txt" }]);
  await expect(accept(review)).rejects.toThrow("Every change is dropped");
  await review.choose("a.txt", true, first.id);
  expect(review.rejected).toEqual([{ path: "a.txt", hunks: [second.id] }]);
  await review.choose("a.txt", true);
  expect(review.rejected).toEqual([]);
});

test.each([
  ["a new line after it", "TWO\n", "TWO\nmine\n", "two\n", "two\nmine\n"],
  ["the line before it", "one", "mine", "one", "mine"],
  ["a line far away", "six", "mine", "six", "mine"],
])("a dropped hunk stays out when the user edits %s", async (_, from, to, old, now) => {
  const { disk, dropHunk, type, accepted } = await reviewing(shout("a.txt", "two", "eleven"));
  await dropHunk("a.txt", 0);
  await type("a.txt", from, to);
  await accepted();
  expect(disk.read("a.txt")).toBe(shouted("eleven").replace(old, now));
});

test("editing a dropped hunk brings it back, which Accept says once, with the other choices kept", async () => {
  const { review, disk, dropHunk, type, accepted } = await reviewing(shout("a.txt", "two", "six", "eleven"));
  await dropHunk("a.txt", 0);
  await dropHunk("a.txt", 2);
  await type("a.txt", "TWO", "TWO!");
  await expect(accept(review)).rejects.toThrow("Lines that you dropped in a.txt have been edited");
  expect(disk.read("a.txt")).toBe(TEXT);
  await accepted();
  expect(disk.read("a.txt")).toBe(shouted("two", "six").replace("TWO", "TWO!"));
});

test("comments go to the agent with the draft kept, and only what it then changes is new", async () => {
  const { review, chat, type, dropHunk, told } = await reviewing(
    [...shout("a.txt", "two"), ...shout("b.txt", "two", "ten")],
    { later: [calls(...shout("a.txt", "six"), commit)] },
  );
  await expect(requestChanges(review)).rejects.toThrow("Say what should change");
  await review.comment("a.txt", { line: 6, endLine: 7, text: "This too" });
  await type("a.txt", "one\n", "zero\none\n");
  await dropHunk("b.txt", 1);
  for (const file of ["a.txt", "b.txt"]) await review.setViewed(file, true);
  await requestChanges(review);
  await chat.idle();
  await review.sync();
  expect(told()).toMatch(/a\.txt:7-8[\s\S]*This too/);
  expect(review.state.files).toMatchObject([
    { path: "a.txt", revised: true, viewed: false, comments: [] },
    { path: "b.txt", revised: undefined, viewed: true, returned: undefined },
  ]);
  expect(String(await review.atLastLook("a.txt"))).toBe(`zero\n${shouted("two")}`);
});

test("choices end with the draft that they were made for", async () => {
  const { review, chat } = await reviewing(shout("a.txt", "two"), { later: [calls(...shout("a.txt", "two"), commit)] });
  await review.choose("a.txt", false);
  await reject(review);
  await chat.idle();
  await review.sync();
  expect(review.state.files).toMatchObject([{ path: "a.txt", dropped: false, viewed: false }]);
});

test("choices that cannot be read accept nothing", async () => {
  const { review, chat, disk } = await reviewing(shout("a.txt", "two"));
  fs.writeFileSync(path.join(chat.dir, "review.json"), '{"format":1,');
  await expect(accept(review)).rejects.toThrow(/review\.json is damaged/);
  expect(disk.read("a.txt")).toBe(TEXT);
});

test.each([
  ["whole", (review) => review.choose("moved.txt", false), { "a.txt": TEXT }],
  ["in part", (_, dropHunk) => dropHunk("moved.txt", 0), { "moved.txt": shouted("eleven") }],
])("a rename is one change, and can be dropped %s", async (_, drop, expected) => {
  const { review, chat, disk, dropHunk, accepted } = await reviewing([
    write("moved.txt", shouted("two", "eleven")),
    write("other.txt", "other\n"),
  ]);
  await chat.draft.remove("a.txt");
  await review.sync();
  expect(review.state.files).toMatchObject([{ path: "moved.txt", from: "a.txt", added: 2, removed: 2 }, {}]);
  await drop(review, dropHunk);
  await accepted();
  const left = ["a.txt", "moved.txt"].filter((file) => disk.has(file));
  expect(Object.fromEntries(left.map((file) => [file, disk.read(file)]))).toEqual(expected);
});

test("a rename pairs the likeliest files, and never two that only happen to be empty", async () => {
  const contents = {
    "old/x.js": TEXT,
    "old/y.js": TEXT,
    "new/y.js": TEXT,
    "old/empty": "",
    "new/blank": "",
    "new/z.js": "z\n",
  };
  const files = Object.keys(contents).map((path) => ({ path, kind: path.startsWith("old") ? "deleted" : "added" }));
  expect(await findRenames(files, async ({ path }) => Buffer.from(contents[path]))).toMatchObject([
    { from: "old/y.js", path: "new/y.js" },
  ]);
});

const MINE = TEXT.replace("two", "deux");
test.each([
  ["accepting the rest", async () => ({ knownConflicts: ["a.txt"] }), MINE.replace("eleven", "ELEVEN")],
  ["keeping the user's text", (review) => review.resolveConflict("a.txt", "mine"), MINE.replace("eleven", "ELEVEN")],
  ["taking the draft's", (review) => review.choose("a.txt", true), shouted("two", "eleven")],
])("a conflict keeps its hunk in sight, and ends without the model by %s", async (_, settle, expected) => {
  const { review, disk, model, accepted } = await reviewing(shout("a.txt", "two", "eleven"));
  disk.write("a.txt", MINE);
  await expect(accept(review)).rejects.toThrow(
    "You and Drydock changed the same lines of a.txt. Nothing was committed.",
  );
  const hunks = await review.hunks("a.txt");
  expect(hunks.map(({ conflict }) => conflict)).toEqual([true, undefined]);
  expect(hunks[0].lines).toEqual(expect.arrayContaining(["-deux", "+TWO"]));
  const options = await settle(review);
  expect(model.requests).toHaveLength(1);
  await accepted(options);
  expect(disk.read("a.txt")).toBe(expected);
});

test("taking the draft's side of a conflict leaves a dropped hunk out", async () => {
  const { review, disk, dropHunk, accepted } = await reviewing(shout("a.txt", "two", "eleven"));
  await dropHunk("a.txt", 1);
  disk.write("a.txt", MINE);
  await review.refresh();
  await review.resolveConflict("a.txt", "draft");
  await accepted();
  expect(disk.read("a.txt")).toBe(shouted("two"));
});

test("a file that the user deleted or also created is a conflict that can go either way", async () => {
  const { review, disk, accepted } = await reviewing([...shout("a.txt", "two"), write("new.txt", "theirs\n")]);
  fs.rmSync(disk.at("a.txt"));
  disk.write("new.txt", "mine\n");
  await review.refresh();
  expect(review.state.files.map(describeConflict)).toEqual([
    "You deleted or moved a.txt after Drydock changed it.",
    "You and Drydock both created new.txt.",
  ]);
  await review.choose("a.txt", true);
  await accepted({ knownConflicts: ["new.txt"] });
  expect([disk.read("a.txt"), disk.read("new.txt")]).toEqual([shouted("two"), "mine\n"]);
});

test("a chat is found by the name of a file that it changed, and by its commit's message", async () => {
  const { engine, accepted } = await reviewing([write("lib/harbour-fees.js", "1\n")]);
  await accepted();
  for (const words of ["harbour-fees.js", "make the change"]) expect(await engine.chats(words)).toHaveLength(1);
  expect(await engine.chats("lighthouse")).toEqual([]);
});

test("a comment reaches the model with an acceptance too", async () => {
  const { review, accepted, told } = await reviewing(shout("a.txt", "two"));
  await review.comment("a.txt", { line: 2, endLine: 2, text: "Lower case next time" });
  await accepted();
  expect(told()).toContain("a.txt:2: Lower case next time");
});

test("a fork has the choices of the chat that it came from", async () => {
  const { review, chat } = await reviewing([...shout("a.txt", "two"), ...shout("b.txt", "two")]);
  await review.choose("a.txt", false);
  const forked = reviewOf(await chat.fork());
  await forked.sync();
  expect(forked.rejected).toEqual([{ path: "a.txt" }]);
});

test("after a resend that keeps the changes, the model is told of the committed and the drafted ones", async () => {
  const { chat, accepted, told } = await reviewing(shout("a.txt", "two"), {
    later: [calls(...shout("b.txt", "two"), commit)],
  });
  await accepted();
  await chat.restore(chat.events.find(({ type }) => type === "user.message").seq, "chat");
  await chat.send({ text: "Start again" });
  await chat.idle();
  expect(told()).toMatch(/changes that it made to: a\.txt, and kept your uncommitted draft of: b\.txt/);
});
