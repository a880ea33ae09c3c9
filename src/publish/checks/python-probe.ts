import fs from "node:fs/promises";
import path from "node:path";
import type { Mirror } from "../../sandbox/mirror/mirrors.ts";
import { startProcess } from "../../sandbox/processes/process.ts";
import { quoteWord } from "../../sandbox/processes/user-shell.ts";
import type { DraftView } from "./draft-view.ts";

const PROBE_MS = 10_000;
const STARTS_PYTHON = /\b(python[\d.]*|pytest|tox|nox)\b/;
const SHEDS_GUARD = /PYTHONPATH\s*[:?]?=|\bpython[\d.]*\s+-\w*[IE]/;
const INTERPRETER = /(?:[\w.~-]*[\\/])*python[\d.]*(?=\s)/g;

/** Prints the folders that an environment imports from, and those that its editable installs name. */
const PROBE = `
import glob, os, sys
for folder in sys.path[1:]:
    print(os.path.realpath(folder))
    for hook in glob.glob(os.path.join(folder, "_*editable*.py")):
        print(open(hook).read().replace("\\\\\\\\", "\\\\"))
`;

/**
 * A command that replaces PYTHONPATH, or isolates Python, loses the guard that turns editable installs to the mirror.
 * Then the environment itself is asked. Returns why the result cannot be trusted, if it leads to the real workspace.
 */
export async function unguardedPython(
  scripts: string[],
  view: DraftView,
  mirror: Mirror,
  options: { cwd: string; env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<string | undefined> {
  const text = scripts.join("\n");
  if (![...view.overlay.keys()].some((file) => file.endsWith(".py"))) return undefined;
  const neverStarted = STARTS_PYTHON.test(text) && !(await mirror.python.started());
  if (!SHEDS_GUARD.test(text) && !neverStarted) return undefined;
  // A folder that the command itself puts first, as in PYTHONPATH=src, is taken from the mirror.
  const shadowed = [...text.matchAll(/PYTHONPATH=["']?([^\s"']+)/g)]
    .flatMap((match) => match[1]?.split(path.delimiter) ?? [])
    .filter((dir) => !path.isAbsolute(dir))
    .map((dir) => path.resolve(view.root.path, dir));

  const file = path.join(mirror.python.dir, "probe.py");
  await fs.writeFile(file, PROBE);
  const fallback = process.platform === "win32" ? "python" : "python3";
  for (const python of new Set(mirror.paths.text(text).match(INTERPRETER) ?? [fallback])) {
    const signal = AbortSignal.any([options.signal, AbortSignal.timeout(PROBE_MS)]);
    const { output } = await startProcess({ ...options, signal, command: `${python} -E ${quoteWord(file)}` }).done;
    const lines = output.split("\n").filter((line) => !/-packages\s*$/.test(line) && !shadowed.includes(line.trim()));
    if (lines.some((line) => mirror.paths.text(line) !== line)) {
      return "Its Python environment imports the project from the user's files, and the command replaces PYTHONPATH or isolates Python, so that could not be turned to the draft. Add to PYTHONPATH instead, or use a .venv in the project.";
    }
  }
  return undefined;
}
