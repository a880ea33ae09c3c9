import path from "node:path";
import { inject, onTestFinished } from "vitest";
import { Engine } from "../../src/app/engine.ts";
import { answerYes } from "../../src/cli/asking.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { installDir, scratch } from "./scratch.ts";
import { scriptedModel } from "./scripted-model.ts";

/**
 * A real engine on a scratch workspace and home, talking to a scripted model over HTTP.
 * `yes: true` answers as `--yes` does, and `yes: false` leaves requests to the test. Without either, the same answers are
 * given as by `--yes` or, in the `approvals` project, as by a user's clicks. Other options go to `Engine.open`.
 */
export async function engineWith({
  files = {},
  script = [],
  summary,
  settings = {},
  contextWindow = 128_000,
  yes = inject("approvals") ? "click" : true,
  ...options
} = {}) {
  const disk = scratch(files);
  const home = scratch();
  const model = await scriptedModel(script, { summary });
  onTestFinished(() => model.close());
  const endpoints = [{ id: "test", baseUrl: model.url, models: ["scripted"], contextWindow }];

  /** Another engine on the same folders, as a second process would open it. */
  async function open(more = {}) {
    const engine = await Engine.open({
      folders: [{ name: path.basename(disk.dir), path: disk.dir }],
      home: home.dir,
      installDir,
      env: { PATH: process.env.PATH },
      settings: () => ({ model: "test/scripted", endpoints, ...settings }),
      ripgrep: () => findRipgrep(),
      autoAnswer: yes === true ? answerYes : undefined,
      ...options,
      ...more,
    });
    onTestFinished(() => engine.dispose());
    if (yes === "click") engine.onUpdate(clickYes);
    return engine;
  }

  const engine = await open();
  const chat = engine.newChat();
  return {
    disk,
    home,
    model,
    engine,
    chat,
    open,
    /** Sends a message, and returns the event with which its run ended. */
    async run(text = "Do the task.", more = {}) {
      await chat.send({ text, ...more });
      return ended(chat);
    },
  };
}

function clickYes(chat, updates) {
  for (const { type, id, request } of updates) {
    const reply = type === "request.opened" && answerYes(request);
    if (reply) void chat.answer(id, reply);
  }
}

export async function ended(chat) {
  await chat.idle();
  return chat.events.findLast(({ type }) => type === "run.ended");
}

/** Answers the first open request, and returns the event with which the run then ended. */
export async function answer(chat, reply) {
  await chat.answer(chat.state.requests[0].id, reply);
  return ended(chat);
}

export const callResults = (chat) =>
  chat.events.filter(({ type }) => type === "call.ended").map(({ result }) => result);
