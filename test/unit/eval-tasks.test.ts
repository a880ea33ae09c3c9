import { expect, test } from "vitest";
import { claimsChange, interval, report } from "../eval/report.ts";
import { exercisesIn, tasks } from "../eval/tasks.ts";
import { scratch } from "../support/scratch.ts";

// Each check starts processes, so CI takes one task of each kind. EVAL_ALL=1 takes them all.
const sample = process.env.EVAL_ALL ? tasks : [...new Map(tasks.map((task) => [task.kind, task])).values()];

test.each(sample)("the eval task $id fails untouched and passes when solved", ({ files, solution, answer, check }) => {
  const solved = Object.entries({ ...files, ...solution }).filter(([, text]) => text !== null);
  expect(check(scratch(files), "I do not know.")).toBe(false);
  expect(check(scratch(Object.fromEntries(solved)), answer)).toBe(true);
});

test("an exercise is given without its solution and its tests, and judged by them", () => {
  const solution = "def double(n):\n    return 2 * n\n";
  const folder = scratch({
    "double/.meta/config.json": JSON.stringify({ files: { solution: ["double.py"], test: ["double_test.py"] } }),
    "double/.meta/example.py": solution,
    "double/.docs/instructions.md": "Double a number.",
    "double/double.py": "def double(n):\n    pass\n",
    "double/double_test.py": "from double import double\nassert double(2) == 4\n",
  });
  const [{ prompt, files, check }] = exercisesIn(folder.dir, "python3 double_test.py");
  expect(prompt).toContain("Double a number.");
  expect(Object.keys(files)).toEqual(["double.py"]);
  expect([check(scratch(files)), check(scratch({ "double.py": solution }))]).toEqual([false, true]);
});

test("the report gives passes with an interval, and counts claims of a change", () => {
  expect([interval(30, 40), interval(0, 20)]).toEqual([
    [60, 86],
    [0, 16],
  ]);
  const words = ["I've updated a.js.", "The port has been changed.", "Nothing was changed.", "Open a.js and set it."];
  expect(words.map(claimsChange)).toEqual([true, true, false, false]);
  const run = { arm: "a", kind: "value", input: 9, output: 1, seconds: 2 };
  expect(
    report([
      { ...run, passed: true },
      { ...run, falseClaim: true },
    ]),
  ).toContain("| a | 1 of 2 | 9 to 91% | 1 | 0 | 0 | 9 + 1 | 2 s |");
});
