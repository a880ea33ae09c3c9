import { BlobStore } from "../../../src/storage/blobs.ts";
import { Draft } from "../../../src/workspace/draft.ts";
import { findRipgrep } from "../../../src/workspace/ripgrep.ts";
import { Workspace } from "../../../src/workspace/workspace.ts";
import { temporaryFolder } from "../../support/temporary-folder.ts";

/** An empty draft over a folder, with a home that is removed when the process ends. */
export async function openDraft(dir) {
  const home = temporaryFolder();
  process.on("exit", home.remove);
  const folders = [{ name: "project", path: dir }];
  const workspace = await Workspace.open({ folders, home: home.dir, ripgrep: () => findRipgrep() });
  return new Draft({ workspace, blobs: new BlobStore(home.at("blobs")), onPatch() {} });
}
