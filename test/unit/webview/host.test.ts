import { expect, test } from "vitest";
import { answerCall } from "../../../src/editor/panel/answer-call.ts";
import { readChatImage } from "../../../src/editor/panel/chat-files.ts";
import { Feed } from "../../../src/editor/panel/feed.ts";
import { slimItem } from "../../../src/editor/panel/slim.ts";
import { emptyChat } from "../../../src/protocol/chat-state.ts";
import { reduce } from "../../../src/protocol/reducer.ts";
import { unknownUsage } from "../../../src/protocol/usage.ts";
import { scratch } from "../../support/scratch.ts";

/** A chat of `count` messages, and the copy of it that a webview would build from a feed. */
function fedChat(count) {
  let seq = 0;
  let listener = () => {};
  const chat = {
    state: emptyChat("c"),
    subscribe(next) {
      listener = next;
      return () => {};
    },
  };
  const emit = (body) => {
    const update = body.type.startsWith("live.") ? body : { ...body, seq: ++seq, at: 0 };
    chat.state = reduce(chat.state, [update]);
    listener([update]);
  };
  for (let n = 1; n <= count; n++) emit({ type: "user.message", text: `m${n}` });
  const posted = [];
  const feed = new Feed(chat, (message) => posted.push(message));
  function copy() {
    feed.flush();
    return posted.reduce((state, message) => message.chat ?? reduce(state, message.updates), undefined);
  }
  return { chat, emit, feed, posted, copy };
}

test("a webview gets the newest items, and pages back to the first", () => {
  const { chat, feed, posted, copy } = fedChat(250);
  let { items } = copy();
  expect([items.length, posted[0].more]).toEqual([100, true]);
  for (let page = { more: true }; page.more; items = [...page.items, ...items]) page = feed.older(items[0].key);
  expect(items).toEqual(chat.state.items);
});

test("deltas travel joined, in one message", () => {
  const { emit, posted, copy } = fedChat(1);
  for (const text of "hello") emit({ type: "live.delta", index: 0, part: "text", text });
  expect(copy().streaming).toEqual([{ part: "text", text: "hello" }]);
  expect(posted.slice(1).map(({ updates }) => updates.length)).toEqual([1]);
});

test("bulk stays with the host, and updates give the same items as a snapshot", () => {
  const { chat, emit, posted, copy } = fedChat(0);
  const big = "x".repeat(1_000_000);
  emit({ type: "user.message", text: "hi", attachments: [{ label: "log", text: big }] });
  emit({
    type: "reply",
    usage: unknownUsage,
    parts: [{ type: "call", id: "1", name: "write_file", args: { content: big } }],
  });
  const hunks = [{ id: "h", oldStart: 1, newStart: 1, lines: Array(50_000).fill("+x") }];
  emit({ type: "call.ended", id: "1", result: { text: big, detail: { kind: "diff", path: "a", hunks } } });
  expect(copy().items).toEqual(chat.state.items.map(slimItem));
  expect(JSON.stringify(posted).length).toBeLessThan(10_000);
});

test("a rewind past the items that the webview holds leaves it with those before", () => {
  const { emit, copy } = fedChat(250);
  emit({ type: "chat.rewound", to: 3 });
  expect(copy().items.map(({ text }) => text)).toEqual(["m1", "m2"]);
});

test.each([
  ["act", { action: "workbench.action.closeWindow" }],
  ["openChat", { id: "../other" }],
  ["answer", { id: "1", answer: { kind: "maybe" } }],
  ["stop", { extra: true }],
  ["restore", { seq: "1", what: "both" }],
  ["constructor", {}],
])("%s with %j is refused", async (method, params) => {
  const result = await answerCall({ id: 1, method, params }, () => "handled");
  expect(result).toMatchObject({ id: 1, error: { code: "panel.bad_message" } });
});

test("a well-formed call passes, and what is no call is ignored", async () => {
  const answer = (message) => answerCall(message, ({ chat, method }) => `${method} in ${chat}`);
  expect(await answer({ id: 2, chat: "c", method: "stop", params: {} })).toMatchObject({ id: 2, value: "stop in c" });
  for (const message of [null, "stop", { method: "stop" }]) expect(await answer(message)).toBeUndefined();
});

test("only a chat's own images can be read", async () => {
  const disk = scratch({ "chat/output/a.png": "png", "chat/output/a.txt": "text", "other.png": "no" });
  expect(String((await readChatImage(disk.at("chat"), "@output/a.png")).bytes)).toBe("png");
  for (const ref of ["@output/../../other.png", `@output/${disk.at("other.png")}`, "@output/a.txt", "other.png"]) {
    await expect(readChatImage(disk.at("chat"), ref), ref).rejects.toMatchObject({ code: "panel.no_image" });
  }
});
