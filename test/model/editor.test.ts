import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { runtimeRegistry } from "../support/model-hub.ts";
import { modelFile, PATIENCE_MS } from "./real-model.ts";

const patiently = { timeout: PATIENCE_MS };

test("the installed extension runs the built-in model, and shows its reply and its speed", patiently, async () => {
  const registry = await runtimeRegistry();
  onTestFinished(registry.close);
  const editor = await openEditor({
    settings: { "drydock.model": `local/${modelFile}` },
  });
  const env = { npm_config_registry: registry.url, DRYDOCK_LOCAL_CONTEXT: "8192" };
  const installed = await editor.host((vscode, env) => {
    Object.assign(process.env, env);
    return vscode.extensions.getExtension("drydock.drydock-agent").extensionPath;
  }, env);

  await editor.send("Hello, who are you?");
  // The universal package has to fetch the runtime first; a platform package has it.
  if (!fs.existsSync(`${installed}/runtime`)) {
    await editor.dialog.getByText(/Download the llama.cpp runtime/).waitFor();
    await editor.screenshot("local-model-consent");
    await editor.dialog.getByRole("button", { name: "Download" }).click();
  }
  await editor.panel
    .getByText(/Reading the prompt/)
    .first()
    .waitFor(patiently);
  await editor.screenshot("local-model-reading");
  await editor.panel.getByRole("button", { name: "Stop" }).waitFor({ state: "hidden", ...patiently });
  const [journal] = fs.globSync("**/journal.jsonl", { cwd: editor.home });
  expect(fs.readFileSync(`${editor.home}/${journal}`, "utf8")).toMatch(/"provider":"local".*"status":"completed"/s);
  await editor.screenshot("local-model-answer");
  await editor.command("Drydock: Select Model");
  await editor.page
    .getByText(/8,192-token context · first token in .* tokens\/s/)
    .first()
    .waitFor();
  await editor.screenshot("local-model-speed");
});
