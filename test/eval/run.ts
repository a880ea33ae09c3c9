// npm run eval -- <the model flags of `drydock run`> [words of task names]
// The model's commands are approved without asking, and run in a temporary folder.
import fs from "node:fs";
import { Engine } from "../../src/app/engine.ts";
import { parseInvocation } from "../../src/cli/arguments.ts";
import { answerYes } from "../../src/cli/asking.ts";
import { ENDPOINT_ID, loadSettings } from "../../src/cli/settings.ts";
import { LocalSource } from "../../src/models/local/local-source.ts";
import { drydockHome } from "../../src/storage/home.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { installDir, temporaryFolder } from "../support/temporary-folder.ts";
import { tasks } from "./tasks.ts";

/** Each task takes a capable model two to five rounds. */
const MAX_ROUNDS = 10;
/** Ends a reply in which a small model repeats itself until the output limit. */
const MAX_REPLY_CHARS = 3000;

const { flags, prompt: filter } = parseInvocation(["run", "--continue", ...process.argv.slice(2)]);
const { env } = process;
const settings = await loadSettings(drydockHome(env), flags);
const model = flags["base-url"] ? `${ENDPOINT_ID}/${flags.model}` : flags.model;
const local = new LocalSource({ home: drydockHome(env), installDir, env, confirm: async () => flags.yes === true });

async function attempt(task, repair) {
  const [disk, home] = [temporaryFolder(task.files), temporaryFolder()];
  const engine = await Engine.open({
    folders: [{ name: "project", path: disk.dir }],
    home: home.dir,
    installDir,
    env,
    settings: () => settings,
    ripgrep: () => findRipgrep(),
    // One loaded model serves every task, so an engine does not get to dispose of it.
    sources: [{ id: local.id, name: local.name, list: () => local.list(), open: (id) => local.open(id) }],
    autoAnswer: answerYes,
    repair,
  });
  try {
    const chat = engine.newChat();
    const replies = () => chat.events.filter(({ type, stopped }) => type === "reply" && !stopped);
    chat.subscribe(([update]) => {
      const rambles = chat.state.streaming.some(
        ({ part, text }) => part !== "thinking" && text.length > MAX_REPLY_CHARS,
      );
      if (rambles || (update.type === "live.delta" && replies().length >= MAX_ROUNDS)) chat.stop();
    });
    await chat.send({ text: task.prompt, model, profile: flags.profile });
    await chat.idle();
    if (env.EVAL_TRANSCRIPTS) fs.appendFileSync(env.EVAL_TRANSCRIPTS, `${chat.export("markdown")}\n`);
    const { status, summary = "", failure } = chat.events.findLast(({ type }) => type === "run.ended");
    const words = [...(replies().at(-1)?.parts ?? []).map(({ type, text }) => (type === "text" ? text : "")), summary];
    const { input, output, cacheRead } = chat.state.usage ?? {};
    return {
      passed: status === "completed" && task.passes(disk, words.join("\n")),
      ending: failure?.code ?? status,
      rounds: replies().length,
      tokens: (input ?? Number.NaN) + (output ?? 0) + (cacheRead ?? 0),
      repaired: replies().flatMap(({ parts }) => parts.filter(({ repairs }) => repairs?.length)).length,
    };
  } finally {
    await engine.dispose();
    for (const folder of [disk, home]) folder.remove();
  }
}

const row = (name, { passed, rounds, tokens, repaired, ending = "" }) =>
  console.log(
    name.padEnd(34),
    ...[passed, rounds, tokens || "unknown", repaired].map((cell) => String(cell).padStart(8)),
    ` ${ending}`,
  );
const sum = (results, key) => results.reduce((total, result) => total + Number(result[key]), 0);

row("task", { passed: "passed", rounds: "rounds", tokens: "tokens", repaired: "repaired", ending: "ending" });
const arms = { on: [], off: [] };
for (const task of tasks.filter(({ name }) => name.includes(filter))) {
  const on = await attempt(task, true);
  row(task.name, on);
  // Where nothing was repaired, the same replies give the same run without repair.
  const off = on.repaired > 0 ? await attempt(task, false) : on;
  if (off !== on) row("  without repair", off);
  arms.on.push(on);
  arms.off.push(off);
}
for (const [name, results] of Object.entries(arms)) {
  const totals = Object.fromEntries(["rounds", "tokens", "repaired"].map((key) => [key, sum(results, key)]));
  row(`repair ${name}`, { ...totals, passed: `${sum(results, "passed")}/${results.length}` });
}
local.dispose();
