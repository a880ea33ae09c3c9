import { posix } from "node:path";
import { type Command, defineCommand, type IFileSystem, latin1FromBytes } from "just-bash";
import { adaptModule, MODULE_VIEW } from "./module-view.ts";
import { MARK, STDIN_FILE } from "./node-prelude.ts";

const MODULE_FILE = /\.(mjs|mts|ts)$/;
const MODULE_SYNTAX = /^\s*(import\s*([\w*{][^;]*?\bfrom\s*)?["']|export\s)/m;
const FILE_REQUIRE = /\brequire\(\s*["']((?:\.\.?)?\/[^"']+)["']\s*\)/g;
const EXIT_CODE = new RegExp(`${MARK}(\\d+)${MARK}\n`, "g");

interface Program {
  /** Absolute; absent for code on the command line. */
  file?: string;
  source: string;
  args: string[];
}

/** `node FILE`, `node -e` and `node -p` on QuickJS, so that a skill's instructions work as they are written. */
export function nodeCommand(onUse: () => void): Command {
  return defineCommand("node", async (words, { exec, fs, cwd, stdin, exportedEnv, signal }) => {
    onUse();
    await fs.writeFile(STDIN_FILE, latin1FromBytes(stdin), "binary");
    try {
      const program = await programOf(words, fs, cwd);
      if (!program || !exec) return { stdout: "", stderr: `node: ${words[0]} is not available here\n`, exitCode: 127 };
      const { file, source, args } = program;
      const isModule = MODULE_FILE.test(file ?? "") || MODULE_SYNTAX.test(source);
      const code = isModule
        ? ["-m", "-c", file ? `import ${JSON.stringify(MODULE_VIEW + file)};` : adaptModule(source)]
        : ["-c", await withRequiredFiles(file ?? posix.join(cwd, "[eval]"), source, fs)];
      const argv = [MARK, ...(file ? [file] : []), ...args];
      const { stdout, stderr, exitCode } = await exec("js-exec", {
        args: [...code, ...argv],
        cwd,
        env: exportedEnv,
        signal,
      });
      return {
        stdout: stdout.replaceAll(`${MARK}\n`, ""),
        stderr: stderr.replace(EXIT_CODE, "").replaceAll(`${MARK}\n`, ""),
        exitCode: exitCode || Number([...stderr.matchAll(EXIT_CODE)].at(-1)?.[1] ?? 0),
      };
    } finally {
      await fs.rm(STDIN_FILE, { force: true });
    }
  });
}

async function programOf(words: string[], fs: IFileSystem, cwd: string): Promise<Program | undefined> {
  const [first = "-", code = "", ...args] = words;
  if (first === "--input-type=module") return programOf(words.slice(1), fs, cwd);
  if (first === "-e" || first === "--eval") return { source: code, args };
  if (first === "-p" || first === "--print") return { source: `console.log(${code.replace(/[;\s]+$/, "")}\n)`, args };
  if (first === "-") return { source: await fs.readFile(STDIN_FILE), args: words };
  if (first.startsWith("-")) return undefined;
  const file = fs.resolvePath(cwd, first);
  if (!(await fs.exists(file))) throw new Error(`cannot find ${first}`);
  return { file, source: await fs.readFile(file), args: words.slice(1) };
}

/**
 * A CommonJS script with the files that it requires by a literal path, since QuickJS may compile nothing once it runs.
 * They come after the script, whose line numbers therefore stay.
 */
async function withRequiredFiles(entry: string, source: string, fs: IFileSystem): Promise<string> {
  const sources = new Map([[entry, source]]);
  for (const [file, text] of sources) {
    for (const [, name = ""] of text.matchAll(FILE_REQUIRE)) {
      const base = posix.resolve(posix.dirname(file), name);
      for (const candidate of [base, `${base}.js`, `${base}.json`, `${base}/index.js`]) {
        if (!(await fs.stat(candidate).catch(() => undefined))?.isFile) continue;
        if (!sources.has(candidate)) sources.set(candidate, await fs.readFile(candidate));
        break;
      }
    }
  }
  const body = (file: string, text: string) =>
    file.endsWith(".json") ? `module.exports = JSON.parse(${JSON.stringify(text.trim())});` : text.replace(/^#!.*/, "");
  const files = [...sources]
    .slice(1)
    .map(
      ([file, text]) =>
        `${JSON.stringify(file)}({ module, exports, require, __filename, __dirname }) {{${body(file, text)}\n}}`,
    );
  return `__enter(${JSON.stringify(entry)}, __files()); {${body("", source)}\n} function __files() { return {${files.join()}}; }`;
}
