// Runs one of the interpreter's programs as a process, for a machine that lacks it. It is confined like any other.
import fs from "node:fs";
import { Bash, latin1FromBytes, ReadWriteFs, stdoutAsBytes } from "just-bash";

const [program = "", ...args] = process.argv.slice(2);
// The input may be that of a loop around the program, which must be left alone unless it is meant.
const readsInput = !args.some(
  (arg) => /^(-[a-z]*n[a-z]*|--null-input)$/.test(arg) || fs.statSync(arg, { throwIfNoEntry: false })?.isFile(),
);
const stdin = readsInput && program !== "tree" ? fs.readFileSync(0, "latin1") : "";

/** The interpreter runs its own program only if it finds a file of that name in /usr/bin. */
class Files extends ReadWriteFs {
  override exists(file: string) {
    return super.exists(file === `/usr/bin/${program}` ? "/bin/sh" : file);
  }
  override stat(file: string) {
    return super.stat(file === `/usr/bin/${program}` ? "/bin/sh" : file);
  }
}

const env = { ...process.env, PATH: "/usr/bin" };
const bash = new Bash({ fs: new Files({ root: "/", allowSymlinks: true }), cwd: process.cwd(), env });
const result = await bash.exec(program, { args, stdin, stdinKind: "bytes" });
process.stdout.write(Buffer.from(latin1FromBytes(stdoutAsBytes(result)), "latin1"));
process.stderr.write(result.stderr);
process.exitCode = result.exitCode;
