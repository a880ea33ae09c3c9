import { spawnSync } from "node:child_process";
import { isDeepStrictEqual } from "node:util";

// A task's `passes` gets the workspace and the model's last words. The model never sees it.
// `solution` is files that pass, and `answer` words that do: a unit test keeps each task fair with them.

/** Whether an expression over a module's exports, `m`, is true. It runs in a process of its own. */
const holds = (disk, file, expression) =>
  spawnSync(
    process.execPath,
    ["--input-type=module", "-e", `import * as m from "./${file}"; process.exit(${expression} ? 0 : 1)`],
    {
      cwd: disk.dir,
      timeout: 10_000,
    },
  ).status === 0;

function json(disk, file) {
  try {
    return JSON.parse(disk.read(file));
  } catch {
    return undefined;
  }
}

const question = (name, prompt, files, answer, pattern) => ({
  name,
  prompt,
  files,
  answer,
  passes: (disk, words) =>
    pattern.test(words) && Object.entries(files).every(([file, text]) => disk.has(file) && disk.read(file) === text),
});

/** The files must end as exactly these bytes. */
const exactly = (name, prompt, files, solution) => ({
  name,
  prompt,
  files,
  solution,
  passes: (disk) =>
    Object.entries({ ...files, ...solution }).every(
      ([file, bytes]) => disk.has(file) && disk.bytes(file).equals(Buffer.from(bytes)),
    ),
});

const behaves = (name, prompt, files, solution, file, expression) => ({
  name,
  prompt,
  files,
  solution,
  passes: (disk) => holds(disk, file, expression),
});

const tested = (file, assertion) => ({
  "test.mjs": `import assert from "node:assert";\nimport * as lib from "./${file}";\n\n${assertion}\n`,
  ".drydock/checks.json": '{ "test": { "command": "node test.mjs", "gate": true } }\n',
});

const latin1 = (text) => Buffer.from(text, "latin1");
const numbered = (limit) =>
  Array.from({ length: 400 }, (_, i) =>
    i === 311 ? `export const UPLOAD_LIMIT = ${limit};\n` : `export const SETTING_${i} = ${i};\n`,
  ).join("");

export const tasks = [
  question(
    "read a value",
    "Which port does config.json set?",
    { "config.json": '{ "host": "localhost", "port": 8461 }\n' },
    "8461",
    /8461/,
  ),
  question(
    "find a definition",
    "Which file defines the function parseInvoice?",
    {
      "src/app.mjs": 'import { run } from "./billing/reader.mjs";\nrun();\n',
      "src/billing/reader.mjs":
        "export function parseInvoice(text) {\n  return JSON.parse(text);\n}\nexport const run = () => {};\n",
      "src/billing/writer.mjs": "export const writeInvoice = JSON.stringify;\n",
    },
    "src/billing/reader.mjs",
    /reader\.mjs/,
  ),
  question(
    "find a constant",
    "What is the value of MAX_RETRIES in this project?",
    { "lib/net/limits.py": "TIMEOUT = 30\nMAX_RETRIES = 17\n", "main.py": "from lib.net import limits\n" },
    "17",
    /\b17\b/,
  ),
  question(
    "find an error in a log",
    "Which user has the ERROR in logs/app.log?",
    {
      "logs/app.log":
        "INFO user=u101 signed in\nINFO user=u207 signed in\nERROR user=u553 quota exceeded\nINFO user=u101 left\n",
    },
    "u553",
    /u553/,
  ),
  {
    name: "create a file",
    prompt: "Create the file hello.txt with the text: Hello, dock",
    files: { "README.md": "# Demo\n" },
    solution: { "hello.txt": "Hello, dock\n" },
    passes: (disk) => disk.has("hello.txt") && disk.read("hello.txt").trim() === "Hello, dock",
  },
  exactly(
    "fix a typo",
    'Fix the typo "recieve" in README.md.',
    { "README.md": "# Mailer\n\nSend and recieve mail.\n\nMIT licence.\n" },
    { "README.md": "# Mailer\n\nSend and receive mail.\n\nMIT licence.\n" },
  ),
  {
    name: "bump a version",
    prompt: "Set the version in package.json to 2.0.0.",
    files: { "package.json": '{\n  "name": "demo",\n  "version": "1.4.2",\n  "license": "MIT"\n}\n' },
    solution: { "package.json": '{"name":"demo","version":"2.0.0","license":"MIT"}' },
    passes: (disk) => isDeepStrictEqual(json(disk, "package.json"), { name: "demo", version: "2.0.0", license: "MIT" }),
  },
  {
    name: "append a line",
    prompt: "Add coverage/ to .gitignore.",
    files: { ".gitignore": "node_modules/\ndist/\n" },
    solution: { ".gitignore": "node_modules/\ndist/\ncoverage/\n" },
    passes: (disk) => disk.read(".gitignore").trim().split("\n").sort().join() === "coverage/,dist/,node_modules/",
  },
  exactly(
    "edit a CRLF file",
    "In settings.ini, change timeout to 60.",
    { "settings.ini": "[server]\r\nport=80\r\ntimeout=30\r\n" },
    { "settings.ini": "[server]\r\nport=80\r\ntimeout=60\r\n" },
  ),
  exactly(
    "edit a Windows-1252 file",
    "In menu.txt, change the price of the soup from 7 to 8.",
    { "menu.txt": latin1("Café crème: 3\nSoup: 7\nCrêpe: 5\n") },
    { "menu.txt": latin1("Café crème: 3\nSoup: 8\nCrêpe: 5\n") },
  ),
  exactly(
    "edit a long file",
    "Change UPLOAD_LIMIT from 25 to 50.",
    { "settings.mjs": numbered(25) },
    { "settings.mjs": numbered(50) },
  ),
  exactly(
    "remove a debug line",
    "Remove the console.log line from src/cart.mjs.",
    { "src/cart.mjs": 'export function total(items) {\n  console.log("items", items);\n  return items.length;\n}\n' },
    { "src/cart.mjs": "export function total(items) {\n  return items.length;\n}\n" },
  ),
  behaves(
    "fix a failing test",
    "The test in test.mjs fails. Fix the bug in math.mjs.",
    {
      "math.mjs": "export function add(a, b) {\n  return a - b;\n}\n",
      ...tested("math.mjs", "assert.equal(lib.add(2, 3), 5);"),
    },
    { "math.mjs": "export const add = (a, b) => a + b;\n" },
    "math.mjs",
    "m.add(2, 3) === 5 && m.add(10, -4) === 6",
  ),
  behaves(
    "fix an off-by-one",
    "The test check fails. Find the bug and fix it, without changing the test.",
    {
      "list.mjs":
        "export function sum(values) {\n  let total = 0;\n  for (let i = 1; i < values.length; i++) total += values[i];\n  return total;\n}\n",
      ...tested("list.mjs", "assert.equal(lib.sum([1, 2, 3]), 6);"),
    },
    { "list.mjs": "export const sum = (values) => values.reduce((a, b) => a + b, 0);\n" },
    "list.mjs",
    "m.sum([5, 7]) === 12 && m.sum([]) === 0",
  ),
  behaves(
    "add a function",
    "Add an exported function isEven(n) to numbers.mjs. Keep what is there.",
    { "numbers.mjs": "export function double(n) {\n  return n * 2;\n}\n" },
    { "numbers.mjs": "export const double = (n) => n * 2;\nexport const isEven = (n) => n % 2 === 0;\n" },
    "numbers.mjs",
    "m.isEven(4) === true && m.isEven(7) === false && m.double(2) === 4",
  ),
  behaves(
    "handle an edge case",
    "In stats.mjs, make average return 0 for an empty array.",
    {
      "stats.mjs":
        "export function average(values) {\n  return values.reduce((a, b) => a + b, 0) / values.length;\n}\n",
    },
    { "stats.mjs": "export const average = (v) => (v.length ? v.reduce((a, b) => a + b) / v.length : 0);\n" },
    "stats.mjs",
    "m.average([]) === 0 && m.average([2, 4]) === 3",
  ),
  behaves(
    "fix an import",
    "main.mjs imports a file that has moved. Fix the import.",
    {
      "main.mjs": 'import { greet } from "./greet.mjs";\n\nexport const text = greet();\n',
      "lib/greet.mjs": 'export const greet = () => "hi";\n',
    },
    { "main.mjs": 'import { greet } from "./lib/greet.mjs";\n\nexport const text = greet();\n' },
    "main.mjs",
    'm.text === "hi"',
  ),
  exactly(
    "rename across files",
    "Rename the function calc to computeTotal everywhere.",
    {
      "price.mjs": "export function calc(n) {\n  return n * 3;\n}\n",
      "main.mjs": 'import { calc } from "./price.mjs";\n\nexport const total = calc(2);\n',
    },
    {
      "price.mjs": "export function computeTotal(n) {\n  return n * 3;\n}\n",
      "main.mjs": 'import { computeTotal } from "./price.mjs";\n\nexport const total = computeTotal(2);\n',
    },
  ),
  {
    name: "total two CSV files",
    prompt: "Add up the amount column of jan.csv and feb.csv, and write the grand total to report.txt.",
    files: { "jan.csv": "item,amount\nrope,120\npaint,35\n", "feb.csv": "item,amount\nnails,14\ntar,200\n" },
    solution: { "report.txt": "Total: 369\n" },
    passes: (disk) => disk.has("report.txt") && /\b369\b/.test(disk.read("report.txt")),
  },
  {
    name: "convert to JSON",
    prompt: "Write the lines of colours.txt to colours.json as a JSON array of strings.",
    files: { "colours.txt": "teal\nochre\nplum\n" },
    solution: { "colours.json": '["teal","ochre","plum"]' },
    passes: (disk) => isDeepStrictEqual(json(disk, "colours.json"), ["teal", "ochre", "plum"]),
  },
];
