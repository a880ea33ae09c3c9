import { posix } from "node:path";

/**
 * QuickJS loads an ES module through the file system. Under this folder it finds every file again, with what it lacks
 * filled in. A relative import stays under the folder, and no other program sees the changed text.
 */
export const MODULE_VIEW = "/dev/module";

const FILLED_IN = /(\b(?:from|import)[\s(]*)(["'])(?:node:)?(fs\/promises|url)\2/g;
const FILLERS = new Map([
  [
    `${MODULE_VIEW}/node:fs/promises`,
    `export default fs.promises;
    export const { access, appendFile, chmod, copyFile, lstat, mkdir, readdir, readFile, realpath, rename, rm, rmdir,
      stat, unlink, writeFile } = fs.promises;`,
  ],
  [
    `${MODULE_VIEW}/node:url`,
    `export const fileURLToPath = (url) => decodeURI(String(url).replace("file://", ""));
    export const pathToFileURL = (file) => new URL("file://" + encodeURI(require("path").resolve(file)));
    export const { URL, URLSearchParams, parse, format } = require("url");
    export default { ...require("url"), fileURLToPath, pathToFileURL };`,
  ],
]);

/** The source at a path under MODULE_VIEW. */
export async function moduleSource(path: string, read: (file: string) => Promise<string>): Promise<string> {
  const filler = FILLERS.get(path);
  if (filler) return filler;
  const filename = path.slice(MODULE_VIEW.length);
  const meta = { filename, dirname: posix.dirname(filename), url: `file://${encodeURI(filename)}` };
  return adaptModule(await read(filename)).replace(
    /\bimport\.meta\.(filename|dirname|url)\b/g,
    (_, name: keyof typeof meta) => JSON.stringify(meta[name]),
  );
}

export function adaptModule(source: string): string {
  return source.replace(FILLED_IN, `$1$2${MODULE_VIEW}/node:$3$2`);
}
