import path from "node:path";
import { BlobStore } from "../../src/storage/blobs.ts";
import { Draft } from "../../src/workspace/draft.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";
import { Workspace } from "../../src/workspace/workspace.ts";
import { scratch } from "./scratch.ts";

/**
 * A real folder with these files, and an empty draft over it. `editor` holds the unsaved documents. `roots` names
 * subfolders to open as a multi-root workspace. `reopen` gives what a new process would have, from the patches so far.
 */
export async function workspaceWith(files = {}, { roots = undefined, encoding = undefined } = {}) {
  const disk = scratch(files);
  const home = scratch();
  const editor = editorOver(disk, encoding);
  const folders = roots?.map((name) => ({ name: path.basename(name), path: disk.at(name) })) ?? [
    { name: "project", path: disk.dir },
  ];
  const blobs = new BlobStore(home.at("blobs"));
  const patches = [];
  const reopen = async () => {
    const workspace = await Workspace.open({
      folders,
      home: home.dir,
      buffers: editor.buffers,
      ripgrep: () => findRipgrep(),
    });
    const onPatch = (patch) => patches.push(JSON.parse(JSON.stringify(patch)));
    const draft = new Draft({ workspace, blobs, patches: [...patches], onPatch });
    const commit = (message = "Change") => draft.commit({ chat: "chat", message });
    return { workspace, draft, commit };
  };
  return { ...(await reopen()), disk, home, editor, blobs, patches, reopen };
}

function editorOver(disk, encoding) {
  const unsaved = new Map();
  return {
    type: (file, text) => unsaved.set(disk.at(file), text),
    text: (file) => unsaved.get(disk.at(file)),
    close: (file) => unsaved.delete(disk.at(file)),
    save(file) {
      disk.write(file, unsaved.get(disk.at(file)));
      unsaved.delete(disk.at(file));
    },
    buffers: {
      unsaved: () => [...unsaved.keys()],
      text: (file) => unsaved.get(file),
      replace: async (file, expected, text) => unsaved.get(file) === expected && Boolean(unsaved.set(file, text)),
      encoding: () => encoding,
    },
  };
}
