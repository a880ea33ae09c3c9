import fc from "fast-check";
import { expect, test } from "vitest";
import { editCall } from "../../../src/features/guided/calls.ts";
import { mergeAnswer } from "../../../src/features/guided/merge-answer.ts";
import { chooseRegions } from "../../../src/features/guided/regions.ts";
import { plainIntent, taskOf } from "../../../src/features/guided/task.ts";
import { applyEdits } from "../../../src/workspace/text/edit.ts";

const task = (text) => taskOf([{ type: "user.message", text, seq: 1 }]);

/** The region is the lines between « and », or the whole file. */
function merged(path, marked, text, answer) {
  const all = marked.split("\n");
  const start = Math.max(
    0,
    all.findIndex((line) => line.includes("«")),
  );
  const end = all.findIndex((line) => line.includes("»")) + 1 || all.length;
  const result = mergeAnswer(
    { path, lines: all.map((line) => line.replace(/[«»]/g, "")) },
    { start, end },
    answer.split("\n"),
    task(text),
  );
  return result.problem ?? result.lines.join("\n");
}

const ADD = "function add(a, b) {\n  return a + b;\n}";
const SUB = "function sub(a, b) {\n  return a - b;\n}";

test.each([
  ["only the new function", "a.js", ADD, "Add a function sub.", SUB, `${ADD}\n\n${SUB}`],
  [
    "only the changed function",
    "a.js",
    `${ADD}\n\n${SUB}\n\nrun();`,
    "Fix sub.",
    SUB.replace("a - b", "b - a"),
    `${ADD}\n\n${SUB.replace("a - b", "b - a")}\n\nrun();`,
  ],
  ["a removal that takes too much", "a.js", `${ADD}\n\n${SUB}\n\nrun();`, "Remove sub.", ADD, `${ADD}\n\nrun();`],
  [
    "an example",
    "a.js",
    ADD,
    "Add sub.",
    `${ADD}\n\n${SUB}\n\n// Example usage:\nsub(1, 2);\nconsole.log(1);`,
    `${ADD}\n\n${SUB}`,
  ],
  [
    "lost and added comments",
    "a.py",
    "# Why.\ndef f():\n    x = 1  # One.\n\n    return 2",
    "Return 3.",
    "def f():\n    x = 1\n    return 3",
    "# Why.\ndef f():\n    x = 1  # One.\n\n    return 3",
  ],
  [
    "a lost method",
    "a.py",
    "class A:\n    def f(self):\n        pass\n    def g(self):\n        pass",
    "Make f return 1.",
    "class A:\n    def f(self):\n        return 1",
    "Keep g.",
  ],
  [
    "a method inside its class",
    "a.py",
    "class A:\n«    def f(self):\n        pass»\n    x = 1",
    "Make f return 1.",
    "class A:\n    def f(self):\n        return 1",
    "class A:\n    def f(self):\n        return 1\n    x = 1",
  ],
  [
    "an import",
    "a.py",
    "import os\n\n«def f():\n    pass»",
    "Use pi in f.",
    "import os\nimport math\n\ndef f():\n    return math.pi",
    "import os\nimport math\n\ndef f():\n    return math.pi",
  ],
  [
    "JSON entries in braces",
    "a.json",
    '{\n«  "a": 1,»\n  "c": 3\n}',
    "Add b.",
    '{\n  "a": 1,\n  "b": 2\n}',
    '{\n  "a": 1,\n  "b": 2,\n  "c": 3\n}',
  ],
  ["a copy of the test", "a.js", ADD, "Make the test pass.", `${ADD}\n\ntest("adds", () => {\n  add(1, 2);\n});`, ADD],
  ["a remark on its change", "a.js", "let y = 1;", "Set y to 2.", "let y = 2; // Changed to 2", "let y = 2;"],
  ["a lost key", "a.json", '{\n  "a": 1,\n  "c": 3\n}', "Set a to 2.", '{\n  "a": 2\n}', "Keep c."],
  [
    "only the changed setting",
    "a.ini",
    "[x]\nhost = h\nport = 1\nname = n",
    "Set port to 2.",
    "port = 2",
    "[x]\nhost = h\nport = 2\nname = n",
  ],
  ["only the new line", ".gitignore", "a\nb", "Add dist.", "dist", "a\nb\ndist"],
  [
    "a corrected sentence",
    "a.md",
    "# T\n\nIt is realy good.\n\nBye now.",
    "Fix the typo.",
    "It is really good.",
    "# T\n\nIt is really good.\n\nBye now.",
  ],
])("an answer with %s", (_, path, before, text, answer, after) => {
  expect(merged(path, before, text, answer)).toBe(after);
});

test("a setting is found by the section that it is in", () => {
  const lines = ["web", "cache", "db", "mail"].flatMap((name) => [
    `${name}:`,
    "  host: example.com",
    "  port: 1",
    "  user: somebody",
    "  pool_size: 10",
    "  enabled: true",
  ]);
  const { regions } = chooseRegions({ path: "a.yml", lines }, task("Set the db port to 2."));
  expect(regions.map(({ start, end }) => [start, end])).toEqual([[12, 18]]);
});

test.each([
  ["Can you add a test?", "change"],
  ["Why does it crash? Fix it.", "change"],
  ["The total should include tax", "change"],
  ["How do I add a route and use it?", "question"],
  ["Explain what update does", "question"],
  ["In setup.cfg set the line length to 120", "change"],
  ["In setup.cfg what is the line length", "question"],
  ["I wonder where the port is set", "question"],
  ["Run the tests", "checks"],
  ["Run the tests and fix what fails", "change"],
  ["git push", "command"],
  ["Ändere den Port", undefined],
])("%s is read as %s", (text, intent) => {
  expect(plainIntent(text)).toBe(intent);
});

test("the edits give exactly the wanted lines, however often a line repeats", async () => {
  const lines = fc.array(fc.constantFrom("a", "b", "  a", "ab", "}", ""), { maxLength: 12 });
  const text = (some) => some.map((line) => `${line}\n`).join("");
  const property = fc.asyncProperty(lines, lines, async (before, after) => {
    fc.pre(before.some(Boolean) && text(before) !== text(after));
    const { edits } = editCall({ path: "a", lines: before }, after).args;
    const bytes = await applyEdits(
      Buffer.from(text(before)),
      edits.map((edit) => ({ oldText: edit.old_text, newText: edit.new_text })),
    );
    expect(Buffer.from(bytes).toString()).toBe(text(after));
  });
  await fc.assert(property, { seed: 3, numRuns: 400 });
});

test("in a long function, the place is the statement that holds the task's words, or else its start", () => {
  const steps = Array.from({ length: 40 }, (_, n) => [`    if step == ${n}:`, `        total += weight(${n})`]).flat();
  const lines = [
    "x = 1",
    "def score(",
    "    step,",
    "):",
    '    """Has a limit.',
    "",
    "    More words.",
    '    """',
    ...steps,
    "    if total > limit:",
    "        raise Error",
  ];
  const shown = (text) =>
    chooseRegions({ path: "a.py", lines }, task(text)).regions.map(({ start, end }) => lines.slice(start, end));
  expect(shown("Make score() allow twice the limit.")).toEqual([lines.slice(-2)]);
  expect(shown("Make score() log its calls.")[0].slice(0, 9)).toEqual(lines.slice(1, 10));
});
