import { type Command, defineCommand, latin1FromBytes, stdoutAsBytes } from "just-bash";
import type { SandboxFs } from "./sandbox-fs.ts";
import { withoutStandIns, withStandIns } from "./stand-ins.ts";

/** These count, cut, hash or encode bytes, so they must see the real ones rather than stand-ins. */
const BYTE_PROGRAMS = "base64 gzip gunzip zcat tar md5sum sha1sum sha256sum wc head tail split od strings file rg";
/** Leads the arguments of a program that is run a second time, with its real input. No script can spell a NUL. */
const REAL_INPUT = "\0real";
/** An escaped backslash, or a run of escapes for bytes above ASCII. */
const HIGH_BYTES = /\\\\|(?:\\x[89a-fA-F][\da-fA-F]|\\[23][0-7]{2})+/g;

/** Wraps the programs where real bytes enter or leave the shell's text. */
export function bytePrograms(fs: SandboxFs): Command[] {
  const wrapped = BYTE_PROGRAMS.split(" ").map((name) =>
    defineCommand(name, async (args, { stdin, cwd, signal, exec, origCommand }) => {
      if (!exec || !origCommand) throw new Error("is not available");
      const input = Buffer.from(latin1FromBytes(stdin), "latin1");
      const real = args[0] === REAL_INPUT ? input : withoutStandIns(input);
      if (real !== input) {
        const options = { cwd, signal, stdin: real.toString("latin1"), stdinKind: "bytes" } as const;
        return exec(name, { ...options, args: [REAL_INPUT, ...args] });
      }
      const words = args.filter((arg) => arg !== REAL_INPUT);
      const call = name === "tail" ? tailFromByte(words) : { words, skip: 0 };
      const result = await fs.withRealBytes(() => origCommand(call.words));
      const output = Buffer.from(latin1FromBytes(stdoutAsBytes(result)), "latin1").subarray(call.skip);
      return { ...result, stdout: withStandIns(output).toString("latin1"), stdoutKind: "bytes" };
    }),
  );
  const printf = defineCommand("printf", async (args, { origCommand }) => {
    if (!origCommand) throw new Error("is not available");
    const format = args[0] === "-v" ? 2 : args[0] === "--" ? 1 : 0;
    return origCommand(args.map((arg, index) => (index === format ? arg.replace(HIGH_BYTES, spelledOut) : arg)));
  });
  return [...wrapped, printf];
}

/** just-bash's own `grep -r` follows links, and so finds a monorepo's files once more under each node_modules. */
export function grepPrograms(fs: SandboxFs): Command[] {
  return ["grep", "egrep", "fgrep"].map((name) =>
    defineCommand(name, async (args, { origCommand }) => {
      if (!origCommand) throw new Error("is not available");
      if (!args.some((arg) => /^-[a-z]*r|^--(dereference-)?recursive$/i.test(arg))) return origCommand(args);
      const followsLinks = args.some((arg) => /^-[a-zA-Z]*R|^--dereference/.test(arg));
      return fs.searching(followsLinks, () => origCommand(args));
    }),
  );
}

/** just-bash takes `tail -c +4` for the last four bytes. This asks it for all of them, and says how many to skip. */
function tailFromByte(words: string[]): { words: string[]; skip: number } {
  const at = words.findIndex((word, index) =>
    /^(-c|--bytes=)\+\d+$/.test(words[index - 1] === "-c" ? `-c${word}` : word),
  );
  const [option, start] = words[at]?.split("+") ?? [];
  if (!start) return { words, skip: 0 };
  return { words: words.with(at, `${option}${2 ** 30}`), skip: Math.max(Number(start) - 1, 0) };
}

function spelledOut(escapes: string): string {
  if (escapes === "\\\\") return escapes;
  const codes = escapes.split("\\").slice(1);
  const bytes = codes.map((code) => (code[0] === "x" ? Number.parseInt(code.slice(1), 16) : Number.parseInt(code, 8)));
  return withStandIns(Buffer.from(bytes)).toString();
}
