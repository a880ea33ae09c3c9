// A copy lies at another path than the workspace, so a command may leave it and test the user's files instead.
import os from "node:os";
import path from "node:path";
import { list, realPath } from "../../sandbox/disk.ts";
import { GENERATED_NAME, isGenerated } from "../../sandbox/survey.ts";
import type { SandboxTree } from "../../sandbox/tree.ts";
import { ancestorsOf, within } from "../../workspace/paths/roots.ts";
import type { CommandInputs } from "./command-inputs.ts";
import type { DraftView } from "./draft-view.ts";

const HOME = String.raw`(?:~|"?\$\{?HOME\}?"?)`;
const FULL_PATH = new RegExp(String.raw`(?<![\w./$}"])"?(${HOME})?"?(/[\w./-]+)`, "g");
const GOES_HOME = new RegExp(String.raw`(?<![\w./-])cd(\s+${HOME}/?)?\s*(&&|;|$)`, "m");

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

/** What names the workspace by a path that is not turned to the copy: a script, or "the command". */
export function leavesCopy(
  command: string,
  { scripts, programs }: CommandInputs,
  { workspace, root }: DraftView,
  tree: SandboxTree,
  home = os.homedir(),
): string | undefined {
  const leadsBack = (text: string) =>
    (GOES_HOME.test(text) && within(home, root.path) !== undefined) ||
    [...text.matchAll(FULL_PATH)].some(([word, fromHome, rest = ""]) => {
      const real = tree.relocate(word) === word && realPath(fromHome ? home + rest : rest);
      return real && within(root.path, real) !== undefined;
    });
  if (leadsBack(command)) return "the command";
  // The copy has its own version of what installers and CMake wrote.
  const isRelocated = (file: string) =>
    GENERATED_NAME.test(file) || ancestorsOf(file).some((dir) => isGenerated(list(workspace.absolute(dir))));
  // In a program, a path as short as /app is more likely a route than the workspace.
  const isDistinctive = path.dirname(root.path) !== path.parse(root.path).root;
  return [...scripts, ...(isDistinctive ? programs : [])].find(
    ([file, text]) => (tree.relocate(text) !== text || (scripts.has(file) && leadsBack(text))) && !isRelocated(file),
  )?.[0];
}

/**
 * A command that replaces PYTHONPATH, or isolates Python, loses the guard that turns editable installs to the copy.
 * Then the environment itself is asked. Returns why the result cannot be trusted, if it leads to the real workspace.
 */
export async function unguardedPython(
  commands: string,
  view: DraftView,
  tree: SandboxTree,
  options: { env: NodeJS.ProcessEnv; signal: AbortSignal },
): Promise<string | undefined> {
  if (!tree.python || ![...view.overlay.keys()].some((file) => file.endsWith(".py"))) return undefined;
  const neverStarted = STARTS_PYTHON.test(commands) && !tree.python.started();
  if (!SHEDS_GUARD.test(commands) && !neverStarted) return undefined;
  // A folder that the command itself puts first, as in PYTHONPATH=src, is taken from the copy.
  const shadowed = [...commands.matchAll(/PYTHONPATH=["']?([^\s"']+)/g)]
    .flatMap((match) => match[1]?.split(path.delimiter) ?? [])
    .filter((dir) => !path.isAbsolute(dir))
    .map((dir) => path.resolve(view.root.path, dir));

  const fallback = process.platform === "win32" ? "python" : "python3";
  for (const python of new Set(commands.match(INTERPRETER) ?? [fallback])) {
    const signal = AbortSignal.any([options.signal, AbortSignal.timeout(PROBE_MS)]);
    const probe = { command: `${python} -E -`, input: PROBE, cwd: view.root.path, env: options.env, signal };
    const { output } = await tree.start(probe).done;
    const lines = output.split("\n").filter((line) => !/-packages\s*$/.test(line) && !shadowed.includes(line.trim()));
    if (lines.some((line) => tree.relocate(line) !== line)) {
      return "Its Python environment imports the project from the user's files, and the command replaces PYTHONPATH or isolates Python, so that could not be turned to the draft. Add to PYTHONPATH instead, or use a .venv in the project.";
    }
  }
  return undefined;
}
