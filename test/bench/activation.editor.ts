import { test } from "vitest";
import { openEditor } from "../support/editor.ts";

const WINDOWS = 10;
const EXTENSIONS = { drydock: "drydock.drydock-agent", empty: "drydock-tests.empty-extension" };

/** Loading the code and calling `activate`, in ms: the sum that Developer: Show Running Extensions gives. */
async function activationTimes({ host }) {
  const report = await host(async (vscode, ids) => {
    await Promise.all(ids.map((id) => vscode.extensions.getExtension(id).activate()));
    await vscode.commands.executeCommand("perfview.show");
    const text = () => vscode.workspace.textDocuments.find(({ uri }) => uri.scheme === "perf")?.getText() ?? "";
    while (!ids.every((id) => text().includes(`| ${id} `))) await new Promise((next) => setTimeout(next, 100));
    return text();
  }, Object.values(EXTENSIONS));
  return Object.entries(EXTENSIONS).map(([name, id]) => {
    const cells = report
      .split("\n")
      .find((line) => line.startsWith(`| ${id} `))
      .split("|");
    return { name, ms: cells.slice(3, 5).reduce((sum, cell) => sum + Number(cell), 0) };
  });
}

test("activation, as VS Code reports it", { timeout: 900_000 }, async () => {
  const editor = await openEditor();
  const samples = [];
  for (let count = 0; count < WINDOWS; count++) {
    await editor.host((vscode) => vscode.commands.executeCommand("workbench.action.closeAllEditors"));
    await editor.reload();
    samples.push(...(await activationTimes(editor)));
  }
  // VS Code counts whole milliseconds, so a median would be too coarse; the slowest fifth is the machine's noise.
  const [drydock, empty] = Object.keys(EXTENSIONS).map((name) => {
    const times = samples.flatMap((sample) => (sample.name === name ? [sample.ms] : [])).sort((a, b) => a - b);
    const kept = times.slice(0, Math.ceil(WINDOWS * 0.8));
    console.log(`${name}: ${times.join(" ")} ms`);
    return kept.reduce((sum, ms) => sum + ms) / kept.length;
  });
  console.log(
    `Activation: ${drydock.toFixed(1)} ms, ${(drydock / empty).toFixed(1)} times an empty extension's ${empty.toFixed(1)} ms`,
  );
});
