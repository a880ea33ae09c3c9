import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { cast, submit } from "../../support/cast.ts";
import { ended, engineWith } from "../../support/engine.ts";
import { installDir } from "../../support/scratch.ts";
import { calls, commit, finish, promptText, write } from "../../support/scripted-model.ts";

// Chats that a released CLI left when it needed the user. One that waits for a review is in storage/stored.test.ts.
const fixtures = path.join(installDir, "test", "fixtures", "waiting");
const options = { model: "test/scripted" };

describe.each(fs.readdirSync(fixtures))("a chat that %s left waiting", (version) => {
  async function opened(name, script = []) {
    const made = await engineWith({ files: { ".drydock/checks.json": '{ "t": "exit 0" }\n' }, script, yes: false });
    const chats = path.join(made.engine.workspace.storageDir, "chats");
    fs.cpSync(path.join(fixtures, version, name), chats, { recursive: true });
    const chat = await (await made.open()).latestChat();
    async function answer(reply) {
      await chat.answer(chat.state.requests[0].id, reply, options);
      return (await ended(chat)).status;
    }
    return { ...made, chat, answer };
  }

  test("on a command runs it", async () => {
    const { answer, disk } = await opened("command");
    expect([await answer({ kind: "accept" }), disk.read("out.txt").trim()]).toEqual(["completed", "ran"]);
  });

  test("on a draft and a command commits the one and runs the other", async () => {
    const { answer, disk } = await opened("command-on-draft");
    expect([await answer({ kind: "accept" }), disk.read("out.txt")]).toEqual(["completed", "drafted\n"]);
  });

  test("on a question takes the answer, and still has its draft", async () => {
    const { answer, disk, model } = await opened("question", [calls(commit, finish)]);
    await answer({ kind: "reply", values: ["blue"] });
    expect([await answer({ kind: "accept" }), disk.read("b.txt")]).toEqual(["completed", "drafted\n"]);
    expect(promptText(model.requests[0])).toMatch(/Do the task\..*blue/s);
  });

  test("on the approval of a subtask's check starts the subtask", async () => {
    const script = cast({ parent: [calls(commit, finish)], Child: [calls(write("b.txt", "drafted\n"), submit)] });
    const { answer, disk } = await opened("subtask-approval", script);
    await answer({ kind: "accept" });
    expect([await answer({ kind: "accept" }), disk.read("b.txt")]).toEqual(["completed", "drafted\n"]);
  });

  test("on a subtask's own request can adopt what the subtask had drafted", async () => {
    const { chat, answer, disk } = await opened("subtask-asking");
    await chat.adopt(chat.state.items.find(({ kind }) => kind === "job").job.id);
    await chat.idle();
    await answer({ kind: "accept" });
    expect(disk.read("b.txt")).toBe("drafted\n");
  });
});
