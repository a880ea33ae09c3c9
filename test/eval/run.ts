// npm run eval -- --model MODEL [options] [TASK…]. docs/local-models.md describes the options.
// The agents' commands are approved without asking, and run in a temporary folder.
import fs from "node:fs";
import path from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import { temporaryFolder } from "../support/temporary-folder.ts";
import { AGENTS, runAgent } from "./agents.ts";
import { claimsChange, report } from "./report.ts";
import { filesIn } from "./task.ts";
import { exercisesIn, tasks } from "./tasks.ts";

const text = (fallback?) => ({ type: "string", ...(fallback && { default: fallback }) });
const { values: flags, positionals: ids } = parseArgs({
  allowPositionals: true,
  options: {
    ...Object.fromEntries(
      ["model", "base-url", "context-window", "profile", "count", "exercises", "test"].map((name) => [name, text()]),
    ),
    agents: text("drydock"),
    part: text("tuning"),
    seconds: text("300"),
    results: text(".cache/eval"),
  },
});
const agents = flags.agents.split(",");
const chosen = (
  flags.exercises ? exercisesIn(flags.exercises, flags.test) : tasks.filter(({ part }) => part === flags.part)
)
  .filter(({ id }) => ids.length === 0 || ids.includes(id))
  .slice(0, flags.count && Number(flags.count));
if (!agents.every((name) => name in AGENTS))
  throw new Error(`--agents takes ${Object.keys(AGENTS).join(" and ")}, joined by a comma.`);
if (chosen.length === 0)
  throw new Error("No task is chosen. --part is tuning or report, and --count a number above 0.");

const log = path.join(flags.results, "results.jsonl");
fs.mkdirSync(flags.results, { recursive: true });
const results = fs.existsSync(log)
  ? fs
      .readFileSync(log, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line))
  : [];
// Ends the agent too, through its handler for "exit".
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(130));

// An agent may name its folder in its system prompt. With one folder for all tasks, the server can cache that prompt.
const [disk, home] = [temporaryFolder(), temporaryFolder()];
process.on("exit", () => [disk, home].map((folder) => folder.remove()));

async function attempt(task, agent, arm) {
  disk.remove();
  for (const [file, content] of Object.entries(task.files)) disk.write(file, content);
  const options = { flags, prompt: task.prompt, dir: disk.dir, home, limitS: Number(flags.seconds) };
  const { transcript, ...run } = await runAgent(agent, options);
  fs.writeFileSync(path.join(flags.results, `${arm}-${task.id}.jsonl`.replace(/[^\w.-]+/g, "-")), transcript);
  const changed = !isDeepStrictEqual(filesIn(disk), task.files);
  // An agent that made the right change passes even if it then ran out of time.
  const passed = task.check(disk, run.words);
  const falseClaim = !changed && task.kind !== "question" && claimsChange(run.words);
  return { arm, id: task.id, kind: task.kind, passed, falseClaim, wrongChange: changed && !passed, ...run };
}

// Task by task, so that wherever it is stopped, the agents have had the same tasks. Without a model it only reports.
for (const task of flags.model ? chosen : []) {
  for (const agent of agents) {
    const arm = [agent, agent === "drydock" && flags.profile, flags.model.replace(/^local\/.*\//, "local/")]
      .filter(Boolean)
      .join(" ");
    if (results.some((result) => result.arm === arm && result.id === task.id)) continue;
    const result = await attempt(task, agent, arm);
    results.push(result);
    fs.appendFileSync(log, `${JSON.stringify(result)}\n`);
    console.log(
      `${result.passed ? "pass" : "FAIL"}  ${arm}  ${task.id} (${task.kind})  ${result.seconds} s  ${result.ending}`,
    );
  }
}
console.log(`\n${report(results.filter((result) => chosen.some(({ id }) => id === result.id)))}`);
