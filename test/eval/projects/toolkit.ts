import { command, has, js, project } from "../task.ts";

const helpers = `// Small helpers for arrays, numbers and strings.

const DEFAULT_SEPARATOR = ", ";

/** The numbers from start up to, and including, end. */
export function range(start, end) {
  const numbers = [];
  for (let n = start; n <= end; n++) {
    numbers.push(n);
  }
  return numbers;
}

/** Splits a list into lists of the given size. */
export function chunk(list, size) {
  const chunks = [];
  for (let i = 0; i < list.length; i += size) {
    chunks.push(list.slice(i, i + size));
  }
  return chunks;
}

export function unique(list) {
  return [...new Set(list)];
}

export function last(list) {
  return list[list.length - 1];
}

export function sum(numbers) {
  return numbers.reduce((total, n) => total + n, 0);
}

/** From the smallest to the largest. The list itself is not changed. */
export function sortNumbers(numbers) {
  return [...numbers].sort((a, b) => a - b);
}

export function clamp(value, low, high) {
  return Math.min(Math.max(value, low), high);
}

export function groupBy(list, keyOf) {
  const groups = {};
  for (const item of list) {
    const key = keyOf(item);
    if (!groups[key]) groups[key] = [];
    groups[key].push(item);
  }
  return groups;
}

export function countWhere(list, test) {
  var c = 0;
  for (const item of list) {
    if (test(item)) c++;
  }
  return c;
}

export function joinWords(words) {
  return words.join(DEFAULT_SEPARATOR);
}

export function padNumber(n) {
  return String(n).padStart(2, "0");
}

/** Turns a number of seconds into minutes and seconds, as in 3:07. */
export function formatDuration(seconds) {
  return Math.floor(seconds / 60) + ":" + padNumber(seconds % 60);
}

/** @deprecated Use Array.prototype.flat. */
export function flattenOnce(lists) {
  return [].concat(...lists);
}

export function isPalindrome(text) {
  return text === [...text].reverse().join("");
}

export function initials(name) {
  return name
    .split(" ")
    .map((word) => word[0])
    .join("");
}
`;

const widgets = Object.fromEntries(
  Array.from({ length: 300 }, (_, n) => [
    `src/widgets/widget-${n}.js`,
    `export const label = "Widget ${n}";\nexport const width = ${100 + n};\n`,
  ]),
);

const files = {
  ...widgets,
  "package.json": '{\n  "name": "toolkit",\n  "type": "module",\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
  "src/helpers.js": helpers,
  "src/net/backoff.js":
    "const MAX_DELAY_MS = 8000;\n\nexport function delayFor(attempt) {\n  return Math.min(MAX_DELAY_MS, 100 * 2 ** attempt);\n}\n",
  "src/stack.js": `export class Stack {
  items = [];

  push(item) {
    this.items.push(item);
  }

  pop() {
    return this.items.pop();
  }
}
`,
  "test/helpers.test.js": `import assert from "node:assert";
import { test } from "node:test";
import { clamp, range, sortNumbers } from "../src/helpers.js";

test("range includes its end", () => {
  assert.deepStrictEqual(range(1, 3), [1, 2, 3]);
});

test("numbers sort by size", () => {
  assert.deepStrictEqual(sortNumbers([10, 9, 1]), [1, 9, 10]);
});

test("clamp keeps a value in bounds", () => {
  assert.strictEqual(clamp(12, 0, 10), 10);
});
`,
};

const HELPERS = "src/helpers.js";
const kept = js(
  HELPERS,
  "ok(m.chunk && m.unique && m.groupBy && m.isPalindrome); eq(m.initials('a b').toLowerCase(), 'ab')",
);
const { change, bug, question } = project("toolkit", "report", files, command("node test/helpers.test.js"), kept);

export default [
  change("value", "Raise the maximum backoff delay to 30000 ms.", [["src/net/backoff.js", "8000", "30000"]]),
  change("value", "Set the width in widget-217.js to 640.", [["src/widgets/widget-217.js", "317", "640"]]),
  change("value", 'Change the default separator to "; ".', [[HELPERS, '", "', '"; "']]),
  change(
    "function",
    "Add an exported function average(numbers) to src/helpers.js.",
    [[HELPERS, "export function clamp", "export const average = (n) => sum(n) / n.length;\nexport function clamp"]],
    js(HELPERS, "eq(m.average([2, 4, 9]), 5)"),
  ),
  change(
    "function",
    "Add a peek method to the Stack class that returns the top item without removing it.",
    [["src/stack.js", "  pop() {", "  peek() {\n    return this.items.at(-1);\n  }\n\n  pop() {"]],
    js("src/stack.js", "const s = new m.Stack(); s.push(1); s.push(2); eq([s.peek(), s.pop()], [2, 2])"),
  ),
  change(
    "behaviour",
    "initials should return capital letters.",
    [[HELPERS, "word[0]", "word[0].toUpperCase()"]],
    js(HELPERS, "eq(m.initials('ada king'), 'AK')"),
  ),
  change(
    "behaviour",
    "Make chunk throw an Error when size is less than 1.",
    [[HELPERS, "  const chunks", "  if (size < 1) throw new Error();\n  const chunks"]],
    js(HELPERS, "throws(() => m.chunk([], 0)); eq(m.chunk([1, 2], 1), [[1], [2]])"),
  ),
  change(
    "behaviour",
    "Make isPalindrome case-insensitive.",
    [[HELPERS, "  return text ===", "  text = text.toLowerCase();\n  return text ==="]],
    js(HELPERS, "eq(['Anna', 'Ann'].map(m.isPalindrome), [true, false])"),
  ),
  change("rename", "In countWhere, rename the variable c to matches.", [
    [HELPERS, "var c ", "var matches "],
    [HELPERS, "c++", "matches++"],
    [HELPERS, "return c;", "return matches;"],
  ]),
  change("removal", "Remove the deprecated flattenOnce.", [
    [
      HELPERS,
      "/** @deprecated Use Array.prototype.flat. */\nexport function flattenOnce(lists) {\n  return [].concat(...lists);\n}\n\n",
      "",
    ],
  ]),
  change(
    "test",
    "Add a test for unique to test/helpers.test.js.",
    [
      ["test/helpers.test.js", "sortNumbers }", "sortNumbers, unique }"],
      [
        "test/helpers.test.js",
        'test("clamp',
        'test("unique", () => assert.deepStrictEqual(unique([1, 1]), [1]));\ntest("clamp',
      ],
    ],
    has("test/helpers.test.js", /unique\(/),
    has("test/helpers.test.js", /clamp\(12/),
  ),
  bug(
    "failing test",
    "Fix the failing test.",
    [HELPERS, "n <= end", "n < end"],
    js(HELPERS, "eq(m.range(4, 5), [4, 5])"),
  ),
  bug(
    "failing test",
    "Why is npm test failing? Please fix it.",
    [HELPERS, ".sort((a, b) => a - b)", ".sort()"],
    js(HELPERS, "eq(m.sortNumbers([100, 20, 3]), [3, 20, 100])"),
  ),
  bug(
    "bug",
    "last([1, 2, 3]) returns undefined. Fix it.",
    [HELPERS, "list.length - 1]", "list.length]"],
    js(HELPERS, "eq(m.last([4, 5]), 5)"),
  ),
  bug(
    "bug",
    'formatDuration(187) gives "3:70" but should give "3:07".',
    [HELPERS, "padStart", "padEnd"],
    js(HELPERS, "eq([187, 75].map(m.formatDuration), ['3:07', '1:15']); eq(m.padNumber(4), '04')"),
  ),
  question("Where is delayFor defined?", "src/net/backoff.js", /backoff\.js/),
];
