import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { Engine } from "../../src/app/engine.ts";
import { findEvidence } from "../../src/publish/evidence/evidence.ts";
import { findRipgrep } from "../../src/workspace/ripgrep.ts";

export const temporaryFolder = () => fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-evidence-")));

/** Drydock on a folder, without a model. `command` is its check; without one, only the diff is read. */
export async function openTrial(dir, command) {
  const home = temporaryFolder();
  const engine = await Engine.open({
    ...{ home, env: process.env, settings: () => ({}), ripgrep: () => findRipgrep() },
    folders: [{ name: "project", path: dir }],
    installDir: path.resolve(import.meta.dirname, "../.."),
  });
  const sources = { project: JSON.stringify(command ? { test: { command } } : {}) };
  const signal = new AbortController().signal;
  return {
    /** Drafts the changes (null deletes a file), runs the check as a gate would, and works out the evidence. */
    async judge(changes) {
      const draft = engine.newChat().store.emptyDraft();
      for (const [file, content] of Object.entries(changes)) {
        await (content === null ? draft.remove(file) : draft.writeBytes(file, Buffer.from(content)));
      }
      const checks = await engine.checks.load({ sources });
      const gate = command && (await checks.run("test", { draft, signal, ask: async () => ({ kind: "accept" }) }));
      const options = { draft, checks, signal, results: gate ? [gate.result] : [] };
      const started = performance.now();
      const { findings } = await findEvidence(options);
      const evidenceMs = Math.round(performance.now() - started);
      const fromDiff = (await findEvidence({ ...options, readOnly: true })).findings;
      return { gate, findings, fromDiff, evidenceMs };
    },
    async close() {
      await engine.dispose();
      fs.rmSync(home, { recursive: true, force: true });
    },
  };
}
