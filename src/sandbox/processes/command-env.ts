import { existsSync } from "node:fs";
import path from "node:path";

/** Nobody is there to page, edit or type a password. */
const UNATTENDED = {
  PAGER: "cat",
  GIT_PAGER: "cat",
  GH_PAGER: "cat",
  MANPAGER: "cat",
  AWS_PAGER: "",
  GIT_EDITOR: "true",
  GIT_TERMINAL_PROMPT: "0",
  TERM: "dumb",
  NO_COLOR: "1",
  PYTHONUNBUFFERED: "1",
};

const VENV_NAMES = [".venv", "venv", "env"];

/** The environment of a command, with the first Python virtual environment found in `venvRoots` activated. */
export function commandEnv(base: NodeJS.ProcessEnv, venvRoots: string[]): NodeJS.ProcessEnv {
  const env: NodeJS.ProcessEnv = { ...base, ...UNATTENDED };
  // VS Code sets this for its extension host; it would make any Electron app that the command starts behave as Node.
  delete env.ELECTRON_RUN_AS_NODE;
  const venv = venvRoots
    .flatMap((root) => VENV_NAMES.map((name) => path.join(root, name)))
    .find((dir) => existsSync(path.join(dir, "pyvenv.cfg")));
  if (!venv) return env;
  const windows = process.platform === "win32";
  const pathKey = (windows && Object.keys(env).find((key) => key.toUpperCase() === "PATH")) || "PATH";
  env[pathKey] = [path.join(venv, windows ? "Scripts" : "bin"), env[pathKey]].filter(Boolean).join(path.delimiter);
  env.VIRTUAL_ENV = venv;
  delete env.PYTHONHOME;
  return env;
}
