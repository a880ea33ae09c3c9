import fs from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { runtimeRegistry } from "../support/model-hub.ts";
import { modelFile, PATIENCE_MS } from "./real-model.ts";

const patiently = { timeout: PATIENCE_MS };

test("the installed extension answers a question about a file with the built-in model", patiently, async () => {
  const registry = await runtimeRegistry();
  onTestFinished(registry.close);
  const editor = await openEditor({
    files: { "config.js": "export const port = 4711;\n" },
    settings: { "drydock.model": `local/${modelFile}`, "drydock.logProviderEvents": true },
  });
  const env = { npm_config_registry: registry.url, DRYDOCK_LOCAL_CONTEXT: "8192" };
  const installed = await editor.host((vscode, env) => {
    Object.assign(process.env, env);
    return vscode.extensions.getExtension("drydock.drydock-agent").extensionPath;
  }, env);

  await editor.send("Call read_file with only the path config.js. Then tell me the port.");
  // The universal package has to fetch the runtime first; a platform package has it.
  if (!fs.existsSync(`${installed}/runtime`)) {
    await editor.dialog.getByText(/Download the llama.cpp runtime/).waitFor();
    await editor.screenshot("local-model-consent");
    await editor.dialog.getByRole("button", { name: "Download" }).click();
  }
  await editor.panel
    .getByText(/Reading the prompt: [1-9]/)
    .first()
    .waitFor(patiently);
  await editor.screenshot("local-model-reading");
  await expect.poll(() => editor.panel.locator("body").innerText(), patiently).toMatch(/\b4711\b/);
  await editor.screenshot("local-model-answer");
  await editor.command("Drydock: Select Model");
  await editor.page
    .getByText(/8,192-token context · first token in .* tokens\/s/)
    .first()
    .waitFor();
  await editor.screenshot("local-model-speed");
});
