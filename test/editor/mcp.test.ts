// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP files write their variables this way.
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { installDir } from "../support/scratch.ts";
import { calls, toolResults } from "../support/scripted-model.ts";

test("starts a repository's MCP server with an input, calls it, and shows its state and log", async () => {
  const args = [`${installDir}/test/fixtures/mcp/small-server.mjs`, "0", "${input:pass}"];
  const config = { inputs: [{ id: "pass", password: true }], servers: { small: { command: process.execPath, args } } };
  const files = { ".vscode/mcp.json": JSON.stringify(config) };
  const { page, panel, model, ...editor } = await openEditor({ files, script: [calls(["small_hello", {}])] });

  await editor.send("Say hello.");
  await panel.getByRole("button", { name: "Start", exact: true }).click();
  await editor.answer("MCP server small: pass", "my-password");
  await panel.getByRole("button", { name: "Allow", exact: true }).click();
  await expect.poll(() => model.requests.length, { timeout: 60_000 }).toBe(2);
  expect(toolResults(model.requests[1])).toEqual(["Hello from [secret removed]."]);

  await editor.command("Drydock: Show MCP Servers");
  const row = page.getByRole("treeitem", { name: /^small/ });
  await row.getByText("Running, 7 tools").click();
  await row.getByRole("button", { name: "Show Server Log" }).click();
  await page
    .locator(".part.panel")
    .getByText(/A.banner.that.is.not.JSON/)
    .waitFor();
  await editor.screenshot("mcp-servers");
  await row.hover();
  await row.getByRole("button", { name: "Stop Server" }).click();
  await row.getByText("Stopped").hover();
  await row.getByRole("button", { name: "Start or Restart" }).click();
  await row.getByText("Running, 7 tools").waitFor();
});
