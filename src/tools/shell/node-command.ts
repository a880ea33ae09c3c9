import { type Command, defineCommand, latin1FromBytes } from "just-bash";

/** Scripts written for Node find their arguments from index 2. */
export const NODE_BOOTSTRAP = 'process.argv.unshift("node");';

/** `node FILE`, `node -e` and `node -p` on QuickJS, so that a skill's instructions work as they are written. */
export function nodeCommand(onUse: () => void): Command {
  return defineCommand("node", async (words, { exec, cwd, stdin, exportedEnv, signal }) => {
    onUse();
    const args = quickJsArgs(words);
    if (!args || !exec) return { stdout: "", stderr: `node: ${words[0]} is not available here\n`, exitCode: 127 };
    return exec("js-exec", { args, cwd, env: exportedEnv, signal, stdin: latin1FromBytes(stdin), stdinKind: "bytes" });
  });
}

function quickJsArgs(words: string[]): string[] | undefined {
  const [first, code = "", ...rest] = words;
  switch (first) {
    case "-e":
    case "--eval":
      return ["-c", code, ...rest];
    case "-p":
    case "--print":
      return ["-c", `console.log(${code.replace(/[;\s]+$/, "")}\n)`, ...rest];
    case "--input-type=module": {
      const args = quickJsArgs(words.slice(1));
      return args && ["-m", ...args];
    }
    case "-":
      return [];
    default:
      return first?.startsWith("-") ? undefined : words;
  }
}
