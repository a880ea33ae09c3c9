// A process that commits in a folder: `node committer.js FOLDER HOME die N` is killed before its Nth write, and
// `node committer.js FOLDER HOME mark LABEL` makes five commits, each of which adds a line under that label.
import path from "node:path";
import { BlobStore } from "../../../src/storage/blobs.ts";
import { Draft } from "../../../src/workspace/draft.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { draftEveryChange } from "./every-change.ts";
import { intercepting, isWrite } from "./intercept.ts";

const [dir, home, mode, value] = process.argv.slice(2);
const workspace = await Workspace.open({ folders: [{ name: "project", path: dir }], home, ripgrep: async () => "rg" });
const draft = new Draft({ workspace, blobs: new BlobStore(path.join(home, "blobs")), onPatch() {} });
const commit = () => draft.commit({ chat: "chat", message: "Change" });

if (mode === "die") {
  await draftEveryChange(draft);
  let count = 0;
  await intercepting(
    (name) => isWrite(name) && count++ === Number(value) && process.kill(process.pid, "SIGKILL"),
    () => commit().then(() => workspace.commits.undo()),
  );
  console.log("survived");
} else {
  for (let round = 0; round < 5; round++) {
    const edits = [{ oldText: `end of ${value}`, newText: `${value}${round}\nend of ${value}` }];
    for (const file of ["a.txt", "b.txt"]) await draft.edit(file, edits);
    const { kind } = await commit();
    if (kind !== "committed") throw new Error(kind);
  }
}
