import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { isDeepStrictEqual } from "node:util";
import YAML from "yaml";

// A task is a prompt on a small project. Its `check` gets the workspace and the agent's last words, and the agent never
// sees it. `solution` holds the files of one right answer, null for a deleted one, and `answer` words that are right.

const succeeds = (disk, program, args) =>
  spawnSync(program, args, {
    cwd: disk.dir,
    timeout: 30_000,
    env: { PATH: process.env.PATH, PYTHONDONTWRITEBYTECODE: "1" },
  }).status === 0;

/** Whether a script ends without an error. It has `m` for the module's exports, and `eq`, `ok` and `throws`. */
export const js = (file, script) => (disk) =>
  succeeds(disk, process.execPath, [
    "--input-type=module",
    "-e",
    `import { deepStrictEqual as eq, ok, throws } from "node:assert"; const all = await import("./${file}"); const m = { ...all.default, ...all }; ${script}`,
  ]);

/** The script has `raises(error, call)`. */
export const py = (script) => (disk) =>
  succeeds(disk, "python3", ["-c", `import unittest\nraises = unittest.TestCase().assertRaises\n${script}`]);

export const command = (line) => (disk) => succeeds(disk, "sh", ["-c", line]);
export const has = (file, pattern) => (disk) => disk.has(file) && pattern.test(disk.read(file));
export const lacks = (file, pattern) => (disk) => disk.has(file) && !pattern.test(disk.read(file));

/** Just these lines, in any order, comments and a folder's closing slash aside. */
export const lists =
  (file, ...wanted) =>
  (disk) =>
    disk.has(file) &&
    isDeepStrictEqual(
      disk
        .read(file)
        .replace(/^#.*|\/$/gm, "")
        .split("\n")
        .filter(Boolean)
        .sort(),
      wanted.sort(),
    );

/** The same data in JSON and YAML, and otherwise the same lines, blank ones aside. */
function isEquivalent(disk, file, text) {
  if (text === null || !disk.has(file)) return text === null && !disk.has(file);
  const parse = file.endsWith(".json")
    ? JSON.parse
    : /\.ya?ml$/.test(file)
      ? YAML.parse
      : (all) => all.split(/ *\n+/).filter(Boolean);
  try {
    return isDeepStrictEqual(parse(disk.read(file)), parse(text));
  } catch {
    return false;
  }
}

/** An edit is [file, old, new], [file, text] for a new file, or [file, null]. It replaces every `old`. */
function edited(files, edits) {
  const result = {};
  for (const [file, old, text] of edits) {
    const current = result[file] ?? files[file];
    if (text !== undefined && !current.includes(old)) throw new Error(`${file} does not hold ${old}`);
    result[file] = text === undefined ? old : current.replaceAll(old, () => text);
  }
  return result;
}

export function filesIn(disk) {
  const entries = fs.readdirSync(disk.dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = entries.map((entry) => `${entry.parentPath}/${entry.name}`.slice(disk.dir.length + 1));
  return Object.fromEntries(
    paths
      .filter((file) => !/(^|\/)(__pycache__|\.git|\.pytest_cache)\//.test(file))
      .map((file) => [file, disk.read(file)]),
  );
}

/**
 * The builders of one project's tasks. `intact` are checks that hold before and after any of them. No task passes if a
 * file changed that its solution leaves alone.
 */
export function project(name, part, base, ...intact) {
  let count = 0;
  function task(kind, prompt, files, solution, checks, answer = "") {
    const check = (disk, words) =>
      Object.keys(files).every((file) => file in solution || (disk.has(file) && disk.read(file) === files[file])) &&
      checks.every((one) => one(disk, words));
    return { id: `${name}-${++count}`, part, kind, prompt, files, solution, answer, check };
  }
  return {
    /** Without checks, the files must end as the edits leave them. */
    change(kind, prompt, edits, ...checks) {
      const solution = edited(base, edits);
      const same = (disk) => Object.entries(solution).every(([file, text]) => isEquivalent(disk, file, text));
      return task(kind, prompt, base, solution, checks.length > 0 ? [...checks, ...intact] : [same]);
    },
    /** The edit puts a bug into the project. */
    bug(kind, prompt, edit, ...checks) {
      const files = { ...base, ...edited(base, [edit]) };
      return task(kind, prompt, files, { [edit[0]]: base[edit[0]] }, [...checks, ...intact]);
    },
    question: (prompt, answer, pattern) =>
      task("question", prompt, base, {}, [(_, words) => pattern.test(words)], answer),
  };
}
