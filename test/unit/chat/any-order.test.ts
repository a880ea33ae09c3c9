import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { engineWith } from "../../support/engine.ts";
import { calls, commit, finish, write } from "../../support/scripted-model.ts";

// A model-based test: a user does anything in any order, with approvals on, while the model makes any move.

const files = { ".drydock/checks.json": '{"good": {"rule": "no-bad", "gate": true}}' };

/** What the model may reply. `file` is a name that has not been used. */
const MOVES = {
  draft: (file) => calls(write(file, "good\n")),
  draftBad: (file) => calls(write(file, "bad\n")),
  land: (file) => calls(write(file, "good\n"), commit, finish),
  landBad: (file) => calls(write(file, "bad\n"), commit, finish),
  commit: () => calls(commit),
  command: (file) => calls(write(file, "good\n"), ["run_command", { command: "mkdir -p made" }]),
  ask: () => calls(["ask_user", { question: "Which one?" }]),
  fail: () => ({ status: 400 }),
  think: (file, hold) => ({ ...calls(write(file, "good\n")), hold }),
};

const ACTIONS = {
  steer: (user) => user.send("steer"),
  queue: (user) => user.send("queue"),
  release: (user) => user.release(),
  stop: (user) => user.chat.stop(),
  resume: (user) => user.chat.state.run && user.chat.state.run.status !== "completed" && user.chat.resume(),
  review: (user) => !user.chat.state.task && user.chat.reviewDraft(),
  accept: (user) => user.answer("accept"),
  reject: (user) => user.answer("reject"),
  rewind: (user, pick) => user.rewind(pick),
  fork: (user) => user.fork(),
  reload: (user) => user.reload(),
};

/** Drives a chat, and keeps the simple model that it is compared with. */
class User {
  sent = [];
  /** The files that the model has drafted and the user has not given up. */
  expected = new Set();
  accepted = new Set();
  seen = 0;
  count = 0;

  async start(moves) {
    const script = () => {
      const move = moves.shift() ?? "fail";
      const hold = move === "think" && new Promise((resolve) => this.thinking(resolve));
      return MOVES[move](`${++this.count}.txt`, hold);
    };
    this.made = await engineWith({ files, script, yes: false });
    this.use(this.made.engine, this.made.chat);
  }

  thinking(release) {
    this.letGo = release;
    this.onThinking?.();
  }

  release() {
    this.letGo?.();
    this.letGo = undefined;
  }

  use(engine, chat) {
    Object.assign(this, { engine, chat });
    engine.checks.register("no-bad", async ({ draft }) => {
      const texts = await Promise.all(draft.changes.map(({ path }) => draft.readBytes(path)));
      const isBad = texts.some(({ bytes }) => Buffer.from(bytes).includes("bad"));
      return isBad ? [{ code: "text.bad", message: "It says bad." }] : [];
    });
  }

  /** Until the chat is at rest, or the model is holding its reply back. */
  async settle() {
    if (!this.chat.state.task) this.release();
    if (!this.letGo) await Promise.race([this.chat.idle(), new Promise((resolve) => (this.onThinking = resolve))]);
    for (const event of this.chat.events.slice(this.seen)) {
      if (event.type === "draft.changed")
        for (const { change } of event.patch.set ?? []) this.expected.add(change.path);
    }
    this.seen = this.chat.events.length;
  }

  async send(delivery) {
    const text = `Message ${this.sent.length}`;
    this.sent.push({ text, delivery });
    await this.chat.send({ text, delivery });
  }

  /** This user never overrides a gate. */
  async answer(kind) {
    const [{ id, request } = {}] = this.chat.state.requests;
    if (!request) return;
    if (request.kind === "question") return this.chat.answer(id, { kind: "reply", values: ["That one"] });
    const paths = request.files?.map(({ path }) => path) ?? [];
    if (kind === "accept") for (const path of paths) this.accepted.add(path);
    await this.chat.answer(id, { kind: request.topic === "gate" ? "reject" : kind });
    if (kind === "accept" || request.kind !== "review" || request.command) return;
    await this.settle();
    expect(this.chat.state.discarded).toEqual(paths);
    for (const path of paths) this.expected.delete(path);
  }

  async rewind(pick) {
    const messages = this.chat.state.items.filter(({ kind }) => kind === "user");
    const message = messages[pick % messages.length];
    if (!message) return;
    expect(await this.chat.restore(message.seq, "both")).toEqual({ kind: "done" });
    this.release();
    await this.settle();
    expect(this.chat.state.queue.filter(({ delivery }) => delivery !== "held")).toEqual([]);
    const later = this.chat.events.filter(({ seq, type }) => seq > message.seq && type === "reply");
    for (const { args } of later.flatMap(({ parts }) => parts)) this.expected.delete(args?.path);
  }

  async fork() {
    if (this.chat.events.length === 0) return;
    await this.chat.stop();
    const draft = this.chat.draft.changes;
    this.chat = await this.chat.fork();
    expect(this.chat.draft.changes).toEqual(draft);
  }

  async reload() {
    if (this.chat.events.length === 0) return;
    const kept = ({ draft, queue, requests }) => ({ draft, queue, requests });
    const before = kept(this.chat.state);
    await this.engine.dispose();
    const engine = await this.made.open();
    this.use(engine, await engine.chat(this.chat.id));
    expect(kept(this.chat.state)).toEqual(before);
  }

  check() {
    const { chat, made } = this;
    const landed = fs.readdirSync(made.disk.dir).filter((name) => name.endsWith(".txt"));
    expect(landed.filter((name) => made.disk.read(name) !== "good\n" || !this.accepted.has(name))).toEqual([]);

    const kept = new Set([...landed, ...chat.draft.changes.map(({ path }) => path)]);
    expect([...this.expected].filter((name) => !kept.has(name))).toEqual([]);

    const delivered = chat.events
      .flatMap(({ type, text, answer }) => (type === "user.message" ? text : (answer?.values ?? [])))
      .filter((text) => text.startsWith("Message"));
    const waiting = chat.state.queue.map(({ text }) => text);
    expect([...delivered, ...waiting].sort()).toEqual(this.sent.map(({ text }) => text).sort());
    // One that steers may pass one that waits for the end of the run. An answer, and those given back, are apart.
    const answers = chat.events.flatMap(({ answer }) => answer?.values ?? []);
    const held = chat.state.queue.filter(({ delivery }) => delivery === "held").map(({ text }) => text);
    const inLine = this.sent.filter(({ text }) => !held.includes(text) && !answers.includes(text));
    const place = ({ text }) => [...delivered, ...waiting].indexOf(text);
    const overtaken = inLine.filter((older, index) =>
      inLine
        .slice(index + 1)
        .some((newer) => place(newer) < place(older) && !(older.delivery === "queue" && newer.delivery === "steer")),
    );
    expect(overtaken).toEqual([]);
  }
}

test("nothing lands ungated or unreviewed, and no message or draft is lost or reordered", async () => {
  const sequence = (names, length) => fc.array(names, { minLength: length, maxLength: length });
  const action = fc.constantFrom(...Object.keys(ACTIONS), "steer", "accept", "accept");
  const stories = fc.asyncProperty(
    sequence(fc.tuple(action, fc.nat(9)), 24),
    sequence(fc.constantFrom(...Object.keys(MOVES)), 40),
    async (actions, moves) => {
      const user = new User();
      await user.start([...moves]);
      for (const [name, pick] of [["steer"], ...actions]) {
        await ACTIONS[name](user, pick);
        await user.settle();
        user.check();
      }
      await user.engine.dispose();
    },
  );
  await fc.assert(stories, { seed: 16, numRuns: Number(process.env.DRYDOCK_TEST_RUNS ?? 20), endOnFailure: true });
});
