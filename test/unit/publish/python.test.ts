import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { scratch } from "../../support/scratch.ts";
import { checksWith } from "./checks-setup.ts";

/** The two ways in which installers make a project editable, as files for site-packages. */
const EDITABLE = {
  "a path": (src) => ({ "__editable__.app.pth": `${src}\n` }),
  "an import hook": (src) => ({
    "__editable__.app.pth": "import __editable___app_finder\n",
    "__editable___app_finder.py": `
import sys, importlib.util
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "app":
            return importlib.util.spec_from_file_location(name, '${src}/app/__init__.py')
sys.meta_path.append(Finder)
`,
  }),
};

/** A project whose check prints `app.value`, which the draft changes from "old" to "new". */
async function project({ install, local, prefix = "", backEnd = "copy" }) {
  const w = await checksWith(
    { test: `${prefix}show` },
    { "src/app/__init__.py": "from .core import value", "src/app/core.py": "value = 'old'" },
    { backEnd },
  );
  const venv = local ? w.disk.at(".venv") : scratch().at("env");
  execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
  const packages = path.join(venv, "lib", fs.readdirSync(path.join(venv, "lib"))[0], "site-packages");
  for (const [name, text] of Object.entries(install(w.disk.at("src")))) {
    fs.mkdirSync(path.dirname(path.join(packages, name)), { recursive: true });
    fs.writeFileSync(path.join(packages, name), text);
  }
  fs.writeFileSync(path.join(venv, "bin/show"), `#!${venv}/bin/python\nimport app\nprint(app.value)\n`, {
    mode: 0o755,
  });
  if (!local) w.env.PATH = `${venv}/bin:${w.env.PATH}`;
  await w.put("src/app/core.py", "value = 'new'");
  return w;
}

describe.each(Object.entries(EDITABLE))("an editable install by %s", (_, install) => {
  test.each([true, false])("imports the draft (environment in the project: %s)", async (local) => {
    const w = await project({ install, local });
    expect((await w.run()).text).toBe('Check "test" passed.\nnew');
    await w.draft.remove("src/app/core.py");
    expect([(await w.run()).status, w.disk.has("src/app/__pycache__")]).toEqual(["failed", false]);
  });

  test("in the project imports the draft although PYTHONPATH is replaced", async () => {
    const w = await project({ install, local: true, prefix: "PYTHONPATH=tests " });
    expect((await w.run()).text).toBe('Check "test" passed.\nnew');
  });

  test("elsewhere is unverified when PYTHONPATH is replaced", async () => {
    const w = await project({ install, local: false, prefix: "PYTHONPATH=tests " });
    expect((await w.run()).status).toBe("unverified");
  });
});

test("an installed copy of the project is unverified", async () => {
  const install = () => ({ "app/__init__.py": "from .core import value", "app/core.py": "value = 'old'" });
  const { status, text } = await (await project({ install, local: true })).run();
  expect([status, text]).toEqual(["unverified", expect.stringContaining("installed copy")]);
});

test("a command that puts the sources first on PYTHONPATH needs no help", async () => {
  const w = await project({ install: EDITABLE["a path"], local: false, prefix: "PYTHONPATH=src " });
  expect((await w.run()).text).toBe('Check "test" passed.\nnew');
});

test.each(["overlay", "copy"])("on the %s, a program of the environment may be named by its path", async (backEnd) => {
  const w = await project({ install: EDITABLE["a path"], local: true, prefix: ".venv/bin/", backEnd });
  expect((await w.run()).text).toBe('Check "test" passed.\nnew');
});
