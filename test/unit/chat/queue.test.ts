import { expect, test } from "vitest";
import { ended, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, read, toolNames } from "../../support/scripted-model.ts";

const said = (chat) => chat.events.filter(({ type }) => type === "user.message").map(({ text }) => text);
const waiting = (chat) => chat.state.queue.map(({ text, delivery }) => [text, delivery]);

/** A chat whose first reply is still streaming, until `release`. */
async function working(later = [], options = {}) {
  const { promise: hold, resolve: release } = Promise.withResolvers();
  const script = [{ ...calls(read("a.txt")), hold }, ...later];
  const made = await engineWith({ script, ...options, files: { "a.txt": "old\n", ...options.files } });
  await made.chat.send({ text: "First" });
  await expect.poll(() => made.model.requests.length).toBe(1);
  return { ...made, release };
}

test.each([
  ["a slash command", { text: "/look" }],
  ["the profile picker", { text: "Look only", profile: "ask" }],
])("a message that %s makes read-only waits for a run of its own", async (_, message) => {
  const { chat, release, model, disk } = await working([calls(finish), calls(edit("a.txt", "old", "new"), commit)], {
    files: { ".drydock/commands/look.md": "---\nprofile: ask\n---\nLook only\n" },
  });
  await chat.send(message);
  release();
  await chat.idle();
  const [, same, own] = model.requests;
  expect([promptText(same).includes("Look only"), toolNames(own).includes("write_file")]).toEqual([false, false]);
  expect([promptText(own).includes("Look only"), disk.read("a.txt")]).toEqual([true, "old\n"]);
});

test("waiting messages outlast a reload, in order and with their attachments", async () => {
  const { chat, engine, open, model } = await working();
  await chat.send({ text: "Second", delivery: "queue", attachments: [{ label: "notes", text: "Mind the gap" }] });
  await chat.send({ text: "Third", delivery: "queue" });
  await engine.dispose();
  const later = await (await open()).chat(chat.id);
  expect(waiting(later).map(([text]) => text)).toEqual(["Second", "Third"]);
  await later.resume();
  await later.idle();
  expect([said(later), waiting(later)]).toEqual([["First", "Second", "Third"], []]);
  expect(promptText(model.requests.at(-1))).toMatch(/Second.*Mind the gap.*Third|Mind the gap.*Second.*Third/s);
});

test("after Stop, a newer message does not overtake one that was waiting", async () => {
  const { chat, model } = await working();
  await chat.send({ text: "Delete the tests" });
  await chat.stop();
  await chat.idle();
  expect(model.requests).toHaveLength(1);
  await chat.send({ text: "No, keep the tests" });
  await chat.idle();
  expect(promptText(model.requests[1])).toMatch(/Delete the tests.*No, keep the tests/s);
});

test("after a Restore, waiting messages go back to the user, who can still send them", async () => {
  const { chat, run } = await working();
  await chat.send({ text: "Second", delivery: "queue" });
  await chat.restore(chat.events.find(({ type }) => type === "user.message").seq, "both");
  await run("Another task");
  expect([said(chat), waiting(chat)]).toEqual([["First", "Another task"], [["Second", "held"]]]);
  await chat.sendQueued(chat.state.queue[0].id);
  expect([(await ended(chat)).status, said(chat).at(-1), waiting(chat)]).toEqual(["completed", "Second", []]);
});

test("a message that is sent while Stop is still winding the run down starts a run", async () => {
  const { chat } = await working();
  await Promise.all([chat.stop(), chat.send({ text: "Do this instead" })]);
  expect([(await ended(chat)).status, said(chat), waiting(chat)]).toEqual([
    "completed",
    ["First", "Do this instead"],
    [],
  ]);
});
