// Counts the model requests that four ways of dealing with a failed subtask take, through the real engine.
// The model is scripted and the faults are planted, so the figures describe the mechanism and no real model.
import { Engine } from "../../src/app/engine.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { delegate, submit } from "../support/cast.ts";
import {
  calls,
  commit,
  edit,
  finish,
  promptText,
  read,
  scriptedModel,
  toolNames,
  toolResults,
} from "../support/scripted-model.ts";
import { installDir, temporaryFolder } from "../support/temporary-folder.ts";

/** For each subtask, how many of its attempts go wrong. A repair and a rerun are both an attempt. */
const SCENARIOS = {
  "3 subtasks, 1 wrong once": [0, 1, 0],
  "10 subtasks, 2 wrong once, 1 twice": [0, 1, 0, 0, 1, 0, 0, 2, 0, 0],
  "10 subtasks, 1 wrong once": [0, 1, 0, 0, 0, 0, 0, 0, 0, 0],
};
const discard = ["commit", { message: "Start again", discard: true }];
/** `retry` gives the parent's calls after a round in which some subtasks were rejected. */
const STRATEGIES = {
  "no repair": { repairs: 0 },
  "rerun everything": { repairs: 0, retry: (all) => ({ first: [discard], tasks: all }) },
  "rerun the failed": { repairs: 0, retry: (_all, failed) => ({ first: [], tasks: failed }) },
  "local repair": { repairs: 2 },
};

const fileOf = (task) => `part-${task}.json`;

function parentScript(all, { repairs, retry }) {
  let tasks;
  const start = (task) => delegate(`Finish ${fileOf(task)}`, { checks: [`part-${task}`], max_repairs: repairs });
  return (request) => {
    const failed = tasks?.filter((_, index) =>
      toolResults(request)
        .at(index - tasks.length)
        .startsWith("Error"),
    );
    const next = tasks ? failed.length > 0 && retry?.(all, failed) : { first: [], tasks: all };
    if (!next) return calls(commit, finish);
    tasks = next.tasks;
    return calls(...next.first, ...tasks.map(start));
  };
}

/** A call to a reply: a fresh attempt searches, reads, edits and submits; a repair edits and submits. */
function childScript(faults) {
  const attempts = faults.map(() => 0);
  return (request) => {
    const task = Number(/Finish part-(\d+)/.exec(promptText(request))[1]);
    const turn = toolResults(request).length;
    if (turn < 2)
      return calls(turn === 0 ? ["search_files", { query: "todo", path: fileOf(task) }] : read(fileOf(task)));
    if (turn % 2 === 1) return calls(submit);
    const attempt = ++attempts[task];
    return calls(
      edit(
        fileOf(task),
        turn === 2 ? "todo" : `wrong${attempt - 1}`,
        attempt > faults[task] ? "done" : `wrong${attempt}`,
      ),
    );
  };
}

async function measure(faults, strategy) {
  const all = faults.map((_, task) => task);
  const checks = all.map((task) => [`part-${task}`, { json: { path: fileOf(task), schema: { const: "done" } } }]);
  const disk = temporaryFolder({
    ...Object.fromEntries(all.map((task) => [fileOf(task), '"todo"\n'])),
    ".drydock/checks.json": JSON.stringify(Object.fromEntries(checks)),
  });
  const home = temporaryFolder();
  const [parent, child] = [parentScript(all, strategy), childScript(faults)];
  const model = await scriptedModel((request) => (toolNames(request).includes("submit") ? child : parent)(request));
  const endpoints = [{ id: "test", baseUrl: model.url, models: ["scripted"], contextWindow: 128_000 }];
  const engine = await Engine.open({
    folders: [{ name: "project", path: disk.dir }],
    home: home.dir,
    installDir,
    env: {},
    settings: () => ({ model: "test/scripted", endpoints, review: "auto" }),
    ripgrep: () => findRipgrep(),
  });
  try {
    const chat = engine.newChat();
    await chat.send({ text: "Finish every part." });
    await chat.idle();
    if (chat.state.run.status !== "completed") throw new Error(JSON.stringify(chat.events.at(-1)));
    const passed = all.filter((task) => disk.read(fileOf(task)) === '"done"\n').length;
    return { requests: model.requests.length, passed: `${passed} of ${all.length}` };
  } finally {
    await engine.dispose();
    model.close();
    for (const folder of [disk, home]) folder.remove();
  }
}

for (const [scenario, faults] of Object.entries(SCENARIOS)) {
  const rows = {};
  for (const [name, strategy] of Object.entries(STRATEGIES)) rows[name] = await measure(faults, strategy);
  const saving = 1 - rows["local repair"].requests / rows["rerun everything"].requests;
  console.log(`${scenario}: local repair takes ${Math.round(100 * saving)}% fewer requests than rerunning everything`);
  console.table(rows);
}
