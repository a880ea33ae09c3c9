import fs from "node:fs";
import path from "node:path";

/** Everything in a folder, by path: the mode, and a file's bytes or a link's target. */
export function snapshot(dir) {
  const describe = (name) => {
    const file = path.join(dir, name);
    const stats = fs.lstatSync(file);
    const content = stats.isSymbolicLink()
      ? fs.readlinkSync(file)
      : stats.isFile()
        ? fs.readFileSync(file, "latin1")
        : "";
    return [name, `${stats.mode.toString(8)} ${content}`];
  };
  return Object.fromEntries(fs.readdirSync(dir, { recursive: true }).sort().map(describe));
}
