import fs from "node:fs";
import path from "node:path";

/** One file for each way in which a commit writes: swapped, in place, deleted with its folder, and made with one. */
export function plantFiles(dir) {
  fs.mkdirSync(path.join(dir, "old"), { recursive: true });
  for (const file of ["edited.txt", "linked.txt", "old/deleted.txt"])
    fs.writeFileSync(path.join(dir, file), "one\ntwo\n");
  fs.linkSync(path.join(dir, "linked.txt"), path.join(dir, "twin.txt"));
}

export async function draftEveryChange(draft) {
  await draft.edit("edited.txt", [{ oldText: "one", newText: "first" }]);
  await draft.edit("linked.txt", [{ oldText: "one", newText: "1" }]);
  await draft.remove("old/deleted.txt");
  await draft.writeText("new/added.txt", "added\n");
}
