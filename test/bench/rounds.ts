// The agent's own time in each round, from the end of a reply to the arrival of the next request, and its peak memory.
import assert from "node:assert/strict";
import { runAgent } from "./support/agents.ts";
import { fileName, fileText } from "./support/fixtures.ts";
import { alternate, compare, mean, verdict } from "./support/measure.ts";

const RUNS = 5;
const ROUNDS = 200;
const MANY_ROUNDS = 2000;

const upTo = (count) => Array.from({ length: count }, (_, n) => n);
const filesOf = (count) => Object.fromEntries(upTo(count).map((n) => [fileName(n), fileText(n)]));
const meanOf = (rounds, field) => mean(rounds.map((round) => round[field]));

/** Each round reads another file. */
const reads = (rounds) => ({
  files: filesOf(rounds),
  script: ({ read }) => upTo(rounds).map((n) => read(fileName(n))),
  check(_disk, { messages }) {
    const results = messages.filter(({ role }) => role === "tool");
    for (const n of upTo(rounds)) assert.match(JSON.stringify(results[n]), new RegExp(`// File ${n}\\.`));
  },
});

/** One round reads a file, and the next edits it. */
const edits = (rounds) => ({
  files: filesOf(rounds / 2),
  script: ({ read, edit }) =>
    upTo(rounds / 2).flatMap((n) => [read(fileName(n)), edit(fileName(n), `// File ${n}.`, "// Edited.")]),
  check(disk) {
    for (const n of upTo(rounds / 2)) assert.match(disk.read(fileName(n)), /^\/\/ Edited\./);
  },
});

for (const [label, task] of Object.entries({ reads: reads(ROUNDS), "reads and edits": edits(ROUNDS) })) {
  const runs = await alternate(RUNS, { drydock: () => runAgent("drydock", task), pi: () => runAgent("pi", task) });
  const both = (measure) => [runs.drydock.map(measure), runs.pi.map(measure)];
  compare(`A round, over ${ROUNDS} ${label}`, ...both(({ rounds }) => meanOf(rounds, "ms")), { most: 0.5 });
  compare("  peak memory", ...both(({ peakMb }) => peakMb), { unit: "MB", most: 0.4 });
  compare("  processor time of the whole run", ...both(({ cpuMs }) => cpuMs));
}

// The first rounds are left out: they are slow while the code warms up, which would flatter the ratio.
const long = {};
for (const name of ["drydock", "pi"]) {
  long[name] = await runAgent(name, reads(MANY_ROUNDS));
  const [early, late] = [long[name].rounds.slice(ROUNDS, 2 * ROUNDS), long[name].rounds.slice(-ROUNDS)];
  const [time, size] = ["ms", "bytes"].map((field) => meanOf(late, field) / meanOf(early, field));
  console.log(
    `${name}, from rounds ${ROUNDS + 1} to ${2 * ROUNDS} to the last ${ROUNDS} of ${MANY_ROUNDS}: ` +
      `${meanOf(early, "ms").toFixed(1)} to ${meanOf(late, "ms").toFixed(1)} ms, ${time.toFixed(1)} times` +
      verdict(time, name === "drydock" ? Number(size.toFixed(1)) : undefined),
  );
}
compare(`Peak memory over ${MANY_ROUNDS} rounds`, [long.drydock.peakMb], [long.pi.peakMb], { unit: "MB", most: 0.4 });
