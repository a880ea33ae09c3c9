// biome-ignore-all lint/suspicious/noTemplateCurlyInString: MCP files write their variables this way.
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { installDir } from "../support/scratch.ts";
import { calls, commit, edit, finish, promptText, read, toolResults } from "../support/scripted-model.ts";
import { behindOAuth, everythingOverHttp } from "../unit/tools/providers/mcp/servers.ts";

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

test("adds a server and signs in, uses its prompts and resources, shows the set-up, and edits an unsaved notebook", async () => {
  const inner = await everythingOverHttp();
  const { url } = await behindOAuth(async (request) => {
    const body = request.method === "POST" ? await request.text() : undefined;
    return body
      ? fetch(inner.url, { method: "POST", headers: request.headers, body })
      : new Response(null, { status: 405 });
  });
  const cell = (id, source) => ({
    cell_type: "code",
    execution_count: null,
    id,
    metadata: {},
    outputs: [],
    source: [source],
  });
  const saved = JSON.stringify(
    { cells: [cell("a", "rate = 1"), cell("b", "total = 2")], metadata: {}, nbformat: 4, nbformat_minor: 5 },
    null,
    1,
  );
  const files = {
    "CLAUDE.md": "Be brief.\n",
    ".claude/settings.json": '{\n"hooks": oops\n}',
    ".claude/commands/ship.md": "Ship it.\n",
    "n.ipynb": saved,
  };
  const change = edit("n.ipynb", "rate = 1\n", "rate = 5\n# %% cell (markdown)\nThe total:\n");
  const script = [{ text: "Sunny." }, calls(read("n.ipynb")), calls(change, commit, finish)];
  const { page, panel, model, message, disk, host, ...editor } = await openEditor({ files, script });

  await editor.command("Drydock: Add MCP Server");
  await editor.answer("The server's address", url);
  await editor.answer("A short name", "ref");
  await editor.pick("For me");
  await fetch(await page.getByRole("link", { name: "this link" }).first().getAttribute("href"));
  await page.bringToFront();
  const row = page.getByRole("treeitem", { name: /^ref/ });
  await row.getByText(/Running/).waitFor();

  await editor.openPanel();
  await message.fill("/ref:args");
  await panel.getByRole("option", { name: /ref:args-prompt/ }).waitFor();
  await message.fill("/ref:args-prompt Oslo ");
  await message.pressSequentially("@ref:architecture");
  await panel.getByRole("option", { name: /architecture/ }).click();
  await editor.screenshot("mcp-resource");
  await message.press("Enter");
  await panel.getByText("Sunny.").waitFor();
  expect(promptText(model.requests[0])).toMatch(/weather in Oslo.*\[Resource demo:.*architecture/s);

  await editor.command("Drydock: Hide MCP Servers");
  await editor.command("Drydock: Show Loaded Files");
  const broken = page.getByRole("treeitem", { name: ".claude/settings.json: broken" });
  await broken.hover();
  await broken.getByRole("button", { name: "Open File" }).click();
  await expect.poll(() => host((vscode) => vscode.window.activeTextEditor?.selection.start.line)).toBe(1);
  await editor.screenshot("loaded-files");
  await editor.command("Drydock: Hide Loaded Files");

  await host(async (vscode, file) => {
    const notebook = await vscode.workspace.openNotebookDocument(vscode.Uri.file(file));
    await vscode.window.showNotebookDocument(notebook);
    const typing = new vscode.WorkspaceEdit();
    typing.insert(notebook.cellAt(1).document.uri, new vscode.Position(0, 9), "00");
    await vscode.workspace.applyEdit(typing);
  }, disk.at("n.ipynb"));
  await expect.poll(() => host((vscode) => vscode.workspace.notebookDocuments[0].isDirty)).toBe(true);
  await editor.send("Raise the rate.");
  const accept = editor.button(/^Accept/).first();
  await accept.waitFor();
  expect(toolResults(model.requests[2])[0]).toContain("total = 200");
  await editor.screenshot("notebook-review");
  await accept.click();
  await expect
    .poll(() => host((vscode) => vscode.workspace.notebookDocuments[0].getCells().map((one) => one.document.getText())))
    .toEqual(["rate = 5", "The total:", "total = 200"]);
  await panel.getByText("All done.").waitFor();
  expect(disk.read("n.ipynb")).toBe(saved);
});
