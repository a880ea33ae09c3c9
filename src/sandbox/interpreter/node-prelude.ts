/** A character that Unicode keeps out of text. QuickJS can only print whole lines, so this marks what is not one. */
export const MARK = "\ufdd0";
/** Where the `node` command leaves its input. */
export const STDIN_FILE = "/dev/fd/0";

/**
 * Runs in QuickJS before a script of the `node` command, and adds the parts of Node that small scripts rely on and
 * just-bash lacks: standard streams, an exit code, timers, folder entries, and `require` of files.
 */
export const NODE_PRELUDE = String.raw`
if (process.argv[1] !== "${MARK}") return;
process.argv.splice(0, 2, "node");
const path = require("path");
const { log, error } = console;
const stream = (print) => ({ write: (text) => (print(String(text) + "${MARK}"), true) });
process.stdout = stream(log);
process.stderr = stream(error);
let exitCode;
Object.defineProperty(process, "exitCode", { get: () => exitCode, set: (code) => error("${MARK}" + (exitCode = code) + "${MARK}") });
const { exit } = process;
process.exit = (code = exitCode) => ((process.exitCode = code ?? 0), exit(code));

const later = (work, _delay, ...args) => void Promise.resolve().then(() => work(...args));
globalThis.setTimeout ??= later;
globalThis.setImmediate ??= (work, ...args) => later(work, 0, ...args);
process.nextTick = setImmediate;

const { readFileSync, readdirSync, statSync, lstatSync } = fs;
fs.readFileSync = (file, options) => readFileSync(file === 0 || file === "/dev/stdin" ? "${STDIN_FILE}" : file, options);
const withTests = (stat) => {
  for (const test of ["isFile", "isDirectory", "isSymbolicLink"]) {
    const answer = stat[test];
    if (typeof answer !== "function") stat[test] = () => answer;
  }
  return stat;
};
fs.statSync = (file) => withTests(statSync(file));
fs.lstatSync = (file) => withTests(lstatSync(file));
fs.readdirSync = (dir, options) => {
  const entries = readdirSync(dir).map((name) => ({ name, from: name, parentPath: dir }));
  for (const entry of options?.recursive || options?.withFileTypes ? entries : []) {
    const file = path.join(entry.parentPath, entry.name);
    Object.assign(entry, fs.lstatSync(file));
    if (!options.recursive || !entry.isDirectory()) continue;
    for (const name of readdirSync(file)) entries.push({ name, from: entry.from + "/" + name, parentPath: file });
  }
  return options?.withFileTypes ? entries : entries.map((entry) => entry.from);
};
for (const [name, call] of Object.entries(fs).filter(([name]) => name.endsWith("Sync"))) {
  fs[name] = (...args) => {
    try {
      return call(...args);
    } catch (failure) {
      throw Object.assign(failure, { code: /^E[A-Z]+/.exec(failure.message)?.[0] });
    }
  };
  fs.promises[name.slice(0, -4)] = async (...args) => fs[name](...args);
}

let inputEncoding;
const input = () => fs.readFileSync(0, inputEncoding);
process.stdin = {
  fd: 0,
  resume() { return this; },
  setEncoding(encoding) { inputEncoding = encoding; return this; },
  on(event, listener) {
    if (event === "data") later(() => listener(input()));
    if (event === "end") later(() => later(listener));
    return this;
  },
  async *[Symbol.asyncIterator]() { yield input(); },
};

const builtIn = require;
globalThis.__enter = (entry, files) => {
  const main = { exports: {} };
  const loaded = { [entry]: main };
  const scopeOf = (file) => {
    const require = (name) => {
      if (/^(node:)?fs\/promises$/.test(name)) return fs.promises;
      const base = path.resolve(path.dirname(file), name);
      const candidates = /^[./]/.test(name) ? [base, base + ".js", base + ".json", base + "/index.js"] : [];
      const found = candidates.find((candidate) => loaded[candidate] || files[candidate]);
      if (!found) return builtIn(name);
      if (!loaded[found]) {
        loaded[found] = { exports: {} };
        files[found](scopeOf(found));
      }
      return loaded[found].exports;
    };
    require.main = main;
    const module = loaded[file];
    return { module, exports: module.exports, require, __filename: file, __dirname: path.dirname(file) };
  };
  Object.assign(globalThis, scopeOf(entry));
};
`;
