import { BlobStore } from "../../../../src/storage/blobs.ts";
import { Draft } from "../../../../src/workspace/draft.ts";
import { findRipgrep } from "../../../../src/workspace/ripgrep.ts";
import { Workspace } from "../../../../src/workspace/workspace.ts";
import { runFacts } from "../../../support/run-facts.ts";
import { scratch } from "../../../support/scratch.ts";

/** A real workspace and draft, and a way to call a tool on them as the pipeline would. */
export async function rig(files = {}, { profile = {}, mounts = [], review = "auto", folders = undefined } = {}) {
  const disk = scratch(files);
  const home = scratch();
  const unsaved = new Map();
  const buffers = {
    unsaved: () => [...unsaved.keys()],
    text: (file) => unsaved.get(file),
    replace: async (file, expected, text) => unsaved.get(file) === expected && Boolean(unsaved.set(file, text)),
    encoding: () => undefined,
  };
  const workspace = await Workspace.open({
    folders: folders?.map((name) => ({ name, path: disk.at(name) })) ?? [{ name: "project", path: disk.dir }],
    home: home.dir,
    buffers,
    ripgrep: findRipgrep,
  });
  const patches = [];
  const draft = new Draft({ workspace, blobs: new BlobStore(home.at("blobs")), onPatch: (p) => patches.push(p) });
  draft.configure({ scopes: [profile], mounts });

  const save = (file) => {
    disk.write(workspace.relative(file), unsaved.get(file));
    unsaved.delete(file);
  };
  const asked = [];
  const events = [];
  const facts = runFacts(events, { profile: { name: "test", ...profile }, review });

  /** `answer` is the user. A thrown DrydockError becomes a result, as it does for the model. */
  async function call(tool, args, { answer = () => ({ kind: "accept" }), ...more } = {}) {
    const context = {
      chatId: "chat",
      draft,
      signal: new AbortController().signal,
      shield: (work) => work,
      nameOf: (name) => name,
      async ask(_key, request) {
        asked.push(request);
        return answer(request);
      },
      recall: () => undefined,
      checks: { gates: [], sources: {} },
      output() {},
      ...facts,
      editor: { save: async (paths) => paths.forEach(save), watchErrors: async () => async () => [] },
      ...more,
    };
    return tool.run(args, context).catch((error) => {
      if (!error.code?.includes(".")) throw error;
      return { code: error.code, text: error.message };
    });
  }

  return { disk, workspace, draft, patches, unsaved, save, asked, events, call };
}
