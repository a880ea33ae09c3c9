import fs from "node:fs/promises";
import path from "node:path";
import { writeAtomic } from "../storage/files.ts";
import { findProgram } from "./disk.ts";
import { quoteWord } from "./processes/user-shell.ts";

/** The interpreter's programs that some machines lack. */
const INTERPRETED = "jq yq xan html-to-markdown tree tac rev column file strings md5sum sha1sum sha256sum".split(" ");

export interface FallbackPrograms {
  /** For the end of PATH. */
  dir: string;
  /** What a confined command must be able to read in order to run them. */
  readable: string[];
}

/** Writes a script for each program that the interpreter has and `searchPath` lacks, so that real bash has them too. */
export async function fallbackPrograms(options: {
  dir: string;
  searchPath: string | undefined;
  installDir: string;
  ripgrep: string | undefined;
}): Promise<FallbackPrograms> {
  const { dir, searchPath, installDir, ripgrep } = options;
  const quote = (word: string) => quoteWord(word, "posix");
  const node = `ELECTRON_RUN_AS_NODE=1 exec ${quote(process.execPath)}`;
  const dist = path.join(installDir, "dist");
  const scripts = new Map([
    ...INTERPRETED.map((name) => [name, `${node} ${quote(path.join(dist, "program.worker.js"))} ${name}`] as const),
    ["node", node],
    ["timeout", "exec perl -e 'alarm shift; exec @ARGV'"],
    ...(ripgrep ? [["rg", `exec ${quote(ripgrep)}`] as const] : []),
  ]);
  for (const [name, script] of scripts) {
    if (findProgram(name, searchPath)) continue;
    await writeAtomic(path.join(dir, name), `#!/bin/sh\n${script} "$@"\n`);
    await fs.chmod(path.join(dir, name), 0o755);
  }
  // Electron needs the files beside it.
  const runtime = process.versions.electron ? path.dirname(process.execPath) : process.execPath;
  return { dir, readable: [dir, runtime, dist, path.join(installDir, "package.json"), ...(ripgrep ? [ripgrep] : [])] };
}
