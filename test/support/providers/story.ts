// One long chat with all that tempts an agent to send what a provider refuses, or to rewrite its history. The prompts
// ask a real model for what the script has a stand-in do.

import { expect } from "vitest";
import { ended, engineWith } from "../engine.ts";
import { picture } from "../media.ts";
import { calls, commit, edit, finish, read } from "../scripted-model.ts";

export const storyFiles = () => ({
  "notes.txt": "The tide is low.\n",
  "chart.png": picture(64, 64).get_bytes(),
  "src/tide.js": "export const tide = 1;\n",
  "src/AGENTS.md": "Name constants after herons.\n",
});

export const PROMPTS = {
  first:
    "In one reply, read notes.txt, chart.png and src/tide.js. Then load the plan tool and show a plan of one step. Then change low to high in notes.txt, commit and finish.",
  steer: "Leave src/tide.js as it is.",
  second: "Read notes.txt again, and tell me what it says.",
  third: "Read src/tide.js again, and tell me the number.",
};

const PATCH = "*** Begin Patch\n*** Update File: notes.txt\n-The tide is low.\n+The tide is high.\n*** End Patch";
const SPENT = { status: 402, message: "Insufficient credits" };

export const storyScript = () => [
  { text: "Reading.", ...calls(read("notes.txt"), read("chart.png"), read("src/tide.js")) },
  calls(["load_tools", { names: ["plan"] }]),
  calls(["plan", { steps: [{ text: "Raise the tide" }] }]),
  calls(["ReadFile", { file_path: "notes.txt" }]),
  (tools) =>
    calls(tools.includes("apply_patch") ? ["apply_patch", { input: PATCH }] : edit("notes.txt", "low", "high")),
  calls(commit, finish),
  // After a restart. The count is that of a full window, so a compaction follows, which keeps the latest turns.
  calls(["plan", { steps: [{ text: "Raise the tide", status: "done" }] }]),
  { ...calls(read("notes.txt")), tokens: 2_000_000 },
  { text: "The tide is high." },
  // The model fails in the middle of a turn, and another takes over. It writes a call as text.
  calls(read("src/tide.js")),
  SPENT,
  { text: '<tool_call>{"name":"read_file","arguments":{"path":"notes.txt"}}</tool_call>' },
  { text: "It is 1." },
];

/**
 * Tells the story on an engine in this process, where a message can steer a run. `options` are for `engineWith`.
 * A model that reports no full window gets /compact, and one that does not fail is changed between runs.
 */
export async function tellStory([model, nextModel], options) {
  const { chat: first, open, disk, run } = await engineWith({ files: storyFiles(), ...options });
  const steering = Promise.withResolvers();
  first.subscribe((updates) => updates.some(({ type }) => type === "call.ended") && steering.resolve());
  const steered = steering.promise.then(() => first.send({ text: PROMPTS.steer, delivery: "steer" }));
  expect(await run(PROMPTS.first, { model })).toMatchObject({ status: "completed" });
  await steered;
  await first.idle();
  expect(disk.read("notes.txt")).toBe("The tide is high.\n");

  const chat = await (await open()).chat(first.id);
  const say = async (text, chosen = model) => {
    await chat.send({ text, model: chosen });
    return ended(chat);
  };
  expect(await say(PROMPTS.second)).toMatchObject({ status: "completed" });
  if (!chat.events.some(({ type }) => type === "chat.compacted")) await say("/compact");
  const { failure } = await say(PROMPTS.third);
  if (failure) {
    expect(failure.code).toBe("model.credit");
    await chat.resume({ model: nextModel });
  } else await say(PROMPTS.second, nextModel);
  expect(await ended(chat)).toMatchObject({ status: "completed" });
  return chat.events;
}
