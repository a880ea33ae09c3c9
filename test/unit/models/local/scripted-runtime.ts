import fs from "node:fs";
import path from "node:path";
import { buildSync } from "esbuild";
import { onTestFinished } from "vitest";
import { LocalSource } from "../../../../src/models/local/local-source.ts";
import { packagesFor } from "../../../../src/models/local/runtime-packages.ts";
import { installDir, scratch } from "../../../support/scratch.ts";
import { catalogueOf } from "../mock-server.ts";

const worker = buildSync({
  entryPoints: [path.join(installDir, "src/models/local/llama.worker.ts")],
  bundle: true,
  format: "esm",
  platform: "node",
  write: false,
}).outputFiles[0].text;

/** An installation with the real worker, and a scripted library where node-llama-cpp would be. */
export function localSetup({ env = {}, confirm = async () => true, runtime = true, disk = scratch() } = {}) {
  disk.write("app/package.json", '{"type":"module"}');
  disk.write("app/dist/llama.worker.js", worker);
  disk.write("model.gguf", "GGUF");
  if (runtime) {
    for (const { dir } of packagesFor(`${process.platform}-${process.arch}`)) {
      disk.write(`app/runtime/${dir}/package.json`, '{"type":"module"}');
    }
    const library = fs.readFileSync(path.join(installDir, "test/fixtures/scripted-llama.mjs"));
    disk.write("app/runtime/node_modules/node-llama-cpp/dist/index.js", library);
  }
  const questions = [];
  const source = new LocalSource({
    home: disk.at("home"),
    installDir: disk.at("app"),
    env: { ...env, SCRIPTED_LLAMA_PIDS: disk.at("pids") },
    confirm(question) {
      questions.push(question);
      return confirm();
    },
  });
  const catalogue = catalogueOf({ sources: [source] });
  onTestFinished(() => catalogue.dispose());
  return {
    disk,
    source,
    catalogue,
    questions,
    openFile: (file = "model.gguf") => catalogue.open(`local/${disk.at(file)}`),
    pids: () => disk.read("pids").trim().split("\n").map(Number),
  };
}
