import { existsSync } from "node:fs";
import path from "node:path";

/**
 * Nobody is there to page, edit or type a password. Colours are left alone, since tests and snapshots depend on TERM and
 * NO_COLOR; escapes are removed from the output instead.
 */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  AWS_PAGER: "",
  GIT_EDITOR: "true",
  GIT_SEQUENCE_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  PYTHONUNBUFFERED: "1",
};

const EDITORS = ["EDITOR", "VISUAL", "KUBE_EDITOR", "HGEDITOR", "JJ_EDITOR"];
/** An editor that was started from the desktop has no TERM. This is the one that its terminal would have. */
const TERMINAL = process.platform === "win32" ? {} : { TERM: "xterm-256color" };

const VENV_NAMES = [".venv", "venv", "env"];

/** The environment of a command, with the first Python virtual environment found in `venvRoots` activated. */
export function commandEnv(base: NodeJS.ProcessEnv, venvRoots: string[]): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...TERMINAL, ...base, ...UNATTENDED };
  for (const name of EDITORS) if (env[name]) env[name] = "true";
  // VS Code sets this for its extension host; it would make any Electron app that the command starts behave as Node.
  delete env.ELECTRON_RUN_AS_NODE;
  const venv = venvRoots
    .flatMap((root) => VENV_NAMES.map((name) => path.join(root, name)))
    .find((dir) => existsSync(path.join(dir, "pyvenv.cfg")));
  if (!venv) return env;
  const windows = process.platform === "win32";
  const pathKey = (windows && Object.keys(env).find((key) => key.toUpperCase() === "PATH")) || "PATH";
  const programs = path.join(venv, windows ? "Scripts" : "bin");
  const others = env[pathKey]?.split(path.delimiter).filter((dir) => dir !== programs) ?? [];
  env[pathKey] = [programs, ...others].join(path.delimiter);
  env.VIRTUAL_ENV = venv;
  delete env.PYTHONHOME;
  return env;
}
