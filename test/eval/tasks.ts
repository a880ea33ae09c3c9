import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { temporaryFolder } from "../support/temporary-folder.ts";
import blog from "./projects/blog.ts";
import gateway from "./projects/gateway.ts";
import lending from "./projects/lending.ts";
import shop from "./projects/shop.ts";
import toolkit from "./projects/toolkit.ts";
import weather from "./projects/weather.ts";
import { command, filesIn } from "./task.ts";

const hash = ({ id }) => createHash("sha256").update(id).digest("hex");

/** In a fixed shuffle, so that the first N of a part are a fair sample of it. */
export const tasks = [shop, weather, blog, lending, gateway, toolkit]
  .flat()
  .sort((a, b) => hash(a).localeCompare(hash(b)));

const RUNNERS = {
  ".py": "python3 -m unittest",
  ".js": "npx --no-install jest",
  ".go": "go test ./...",
  ".rs": "cargo test",
};

/**
 * The exercises in a folder that is laid out as Exercism's `exercises/practice`. The agent gets the instructions and the
 * stubs. It sees neither the tests nor `.meta`, which holds the solutions. `test` replaces the usual test command.
 */
export function exercisesIn(folder, test) {
  const names = fs.readdirSync(folder).filter((name) => fs.existsSync(path.join(folder, name, ".meta/config.json")));
  if (names.length === 0)
    throw new Error(`No folder in ${folder} has a .meta/config.json. Give the folder that holds the exercises.`);
  return names.map((name) => {
    const dir = path.resolve(folder, name);
    const all = filesIn({ dir, read: (file) => fs.readFileSync(path.join(dir, file), "utf8") });
    const { solution: stubs, test: tests } = JSON.parse(all[".meta/config.json"]).files;
    const pick = (wanted) => Object.fromEntries(Object.entries(all).filter(([file]) => wanted(file)));
    const usual = RUNNERS[path.extname(stubs[0])];
    const line = test ?? (usual === RUNNERS[".py"] ? `${usual} ${tests.join(" ")}` : usual);
    if (!line) throw new Error(`There is no usual way to test ${stubs[0]}. Give one with --test.`);
    const instructions = Object.values(pick((file) => file.startsWith(".docs/instructions"))).join("\n");
    const given = pick((file) => !/^\.(meta|docs|approaches|articles)\//.test(file));
    return {
      id: name,
      kind: "exercise",
      prompt: `Implement ${stubs.join(" and ")}, keeping the names that are there.\n\n${instructions}`,
      files: Object.fromEntries(Object.entries(given).filter(([file]) => !tests.includes(file))),
      check(disk) {
        const written = stubs.filter(disk.has).map((file) => [file, disk.read(file)]);
        const trial = temporaryFolder({ ...given, ...Object.fromEntries(written) });
        const passes = command(line)(trial);
        trial.remove();
        return passes;
      },
    };
  });
}
