import fs from "node:fs/promises";
import path from "node:path";
import { hashOf } from "../storage/blobs.ts";
import { lstat, readState, readText, removeAll } from "./disk.ts";

/**
 * Python runs this at start-up, in whichever environment a command picks. An editable install names the real
 * workspace, in a .pth file or in an import hook; both are turned to the copy. What cannot be turned is reported,
 * such as a project that was installed by copying its files.
 */
const SITE_CUSTOMIZE = `
import os, sys

def _drydock():
    here = os.path.dirname(os.path.abspath(__file__))
    def lines(name):
        with open(os.path.join(here, name), "rb") as file:
            return file.read().decode("utf-8").splitlines()
    def note(name, text):
        with open(os.path.join(here, name), "ab") as file:
            file.write((text + "\\n").encode("utf-8"))
    def digest(name):
        import hashlib
        with open(name, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest()
    def below(folder, name):
        return (os.path.normcase(name) + os.sep).startswith(os.path.normcase(folder) + os.sep)
    def installed(name):
        return "site-packages" in name or "dist-packages" in name
    roots = [line.split("\\t") for line in lines("roots")]
    drafted = [line.split("\\t") for line in lines("drafted")]
    note("started", "")

    def moved(name):
        if not isinstance(name, str) or not os.path.isabs(name):
            return name
        real = os.path.realpath(name)
        if installed(real) or below(os.path.dirname(here), real):
            return name
        for root, copy in roots:
            is_python_itself = below(root, sys.base_prefix) and below(sys.base_prefix, real)
            if below(root, real) and not is_python_itself:
                return copy + real[len(root):]
        return name

    def report_copy(origin):
        tail = origin.rpartition("-packages")[2]
        for name, old in drafted:
            if name.endswith(tail) and not installed(name) and digest(origin) == old:
                note("doubts", "Python imported an installed copy of %s instead of the draft. Install the project with pip install -e." % name)

    class Finder:
        @staticmethod
        def find_spec(name, path=None, target=None):
            spec = None
            for finder in sys.meta_path[sys.meta_path.index(Finder) + 1:]:
                spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
                if spec:
                    break
            if not spec or not spec.has_location:
                places = list(spec.submodule_search_locations or []) if spec else []
                if places != [moved(place) for place in places]:
                    spec.submodule_search_locations = [moved(place) for place in places]
                return spec
            if installed(spec.origin):
                report_copy(spec.origin)
                return spec
            origin = moved(spec.origin)
            if origin == spec.origin:
                return spec
            if not os.path.exists(origin):
                raise ModuleNotFoundError("No module named %r" % name, name=name)
            from importlib.util import spec_from_file_location
            return spec_from_file_location(name, origin)

    sys.path[:] = [moved(entry) for entry in sys.path if os.path.abspath(entry) != here]
    # The environment may have a module of this name too.
    this = sys.modules.pop("sitecustomize")
    try:
        import sitecustomize
    except ImportError:
        sys.modules["sitecustomize"] = this
    finally:
        sys.meta_path.insert(0, Finder)

if sys.version_info >= (3, 6):
    _drydock()
`;

/** An installed copy of a drafted file is known by holding what the disk does. */
function withOldHash(file: string): string[] {
  const stats = file.endsWith(".py") ? lstat(file) : undefined;
  return stats?.isFile() && stats.size > 0 ? [`${file}\t${hashOf(readState(file, stats).bytes)}`] : [];
}

/** Keeps the Python processes of one tree on the draft. */
export class PythonGuard {
  constructor(readonly dir: string) {}

  /** `roots` and `drafted` are absolute paths in the workspace. */
  async install(relocate: (file: string) => string, roots: string[], drafted: string[]): Promise<void> {
    await removeAll(this.dir);
    await fs.mkdir(this.dir);
    const files = {
      "sitecustomize.py": SITE_CUSTOMIZE,
      roots: roots.map((root) => `${root}\t${relocate(root)}`).join("\n"),
      drafted: drafted.flatMap(withOldHash).join("\n"),
    };
    for (const [name, text] of Object.entries(files)) await fs.writeFile(path.join(this.dir, name), text);
  }

  env(base: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
    return { PYTHONPATH: [this.dir, base.PYTHONPATH].filter(Boolean).join(path.delimiter) };
  }

  /** Whether any Python process has run under the guard. */
  started(): boolean {
    return this.read("started") !== "";
  }

  doubts(): string[] {
    return [...new Set(this.read("doubts").split("\n").filter(Boolean))];
  }

  private read(name: string): string {
    // Commands can write here, and could leave a link to a file that they may not read.
    const file = path.join(this.dir, name);
    return (lstat(file)?.isFile() && readText(file)) || "";
  }
}
