import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../protocol/errors.ts";

const BINARY = process.platform === "win32" ? "rg.exe" : "rg";

/** VS Code's own copy, else the one installed with the CLI, else one on PATH. */
export async function findRipgrep(appRoot?: string): Promise<string> {
  const onPath = (process.env.PATH ?? "").split(path.delimiter).filter((dir) => path.isAbsolute(dir));
  const found =
    (await firstProgram(appRoot ? editorCopies(appRoot) : [])) ??
    (await firstProgram(await packagedCopy())) ??
    (await firstProgram(onPath.map((dir) => path.join(dir, BINARY))));
  if (found) return found;
  throw new DrydockError(
    "search.no_ripgrep",
    "Search needs ripgrep, and none was found. Install it so that rg is on PATH.",
  );
}

/** VS Code 1.122 moved it to a package with a folder for each platform. */
function editorCopies(appRoot: string): string[] {
  const packages = ["ripgrep/bin", `ripgrep-universal/bin/${process.platform}-${process.arch}`];
  return ["node_modules", "node_modules.asar.unpacked"].flatMap((modules) =>
    packages.map((dir) => path.join(appRoot, modules, "@vscode", dir, BINARY)),
  );
}

function packagedCopy(): Promise<string[]> {
  return import("@vscode/ripgrep").then(
    ({ rgPath }) => [rgPath],
    () => [],
  );
}

async function firstProgram(files: string[]): Promise<string | undefined> {
  for (const file of files) {
    const usable = await fs.access(file, fs.constants.X_OK).then(
      () => true,
      () => false,
    );
    if (usable) return file;
  }
  return undefined;
}
