// From starting the CLI to the arrival of its whole first request, beside pi.
import { runAgent } from "./support/agents.ts";
import { alternate, compare } from "./support/measure.ts";

const RUNS = 11;

for (const cold of [false, true]) {
  const contenders = { drydock: () => runAgent("drydock", { cold }), pi: () => runAgent("pi", { cold }) };
  // The first run fills the compile cache and the system's file cache.
  await alternate(1, contenders);
  const { drydock, pi } = await alternate(RUNS, contenders);
  const both = (field) => [drydock, pi].map((runs) => runs.map((run) => run[field]));
  compare(`Start to first request, ${cold ? "empty" : "warm"} compile cache`, ...both("startMs"), { most: 0.35 });
  compare("  processor time of the whole run", ...both("cpuMs"));
}
