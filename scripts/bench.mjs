import os from "node:os";
import { parseArgs } from "node:util";
import { npm, run, withToolchain } from "./toolchain.mjs";
import { build } from "./vsix.mjs";

/** Each part is a file of test/bench. Those that end in `.editor.ts` drive a real editor. */
const PARTS = {
  start: "start.ts",
  rounds: "rounds.ts",
  requests: "requests.ts",
  search: "search.ts",
  commit: "commit.ts",
  scale: "scale.ts",
  sandbox: "sandbox.ts",
  checks: "checks.ts",
  "command-changes": "command-changes.ts",
  subtasks: "subtasks.ts",
  size: "size.ts",
  activation: "activation.editor.ts",
  stalls: "stalls.editor.ts",
  review: "review.editor.ts",
  panel: "panel.editor.ts",
};

const load = () => os.loadavg()[0].toFixed(1);

function runPart(name) {
  const file = `test/bench/${PARTS[name]}`;
  if (file.endsWith(".editor.ts")) npm(["run", "--silent", "test:editor", "--", "--mode", "bench", file]);
  else run(process.execPath, ["--experimental-transform-types", "--no-warnings", file]);
}

await withToolchain(() => {
  const { positionals, values } = parseArgs({ allowPositionals: true, options: { "no-build": { type: "boolean" } } });
  const unknown = positionals.find((name) => !Object.hasOwn(PARTS, name));
  if (unknown) throw new Error(`There is no benchmark "${unknown}". Name any of: ${Object.keys(PARTS).join(", ")}.`);
  if (!values["no-build"]) build();
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0]?.model}, ${os.type()}, Node ${process.version}`);
  for (const name of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    console.log(`\n# ${name} (load average ${load()})`);
    try {
      runPart(name);
    } catch (error) {
      console.error(error.message);
      process.exitCode = 1;
    }
  }
});
