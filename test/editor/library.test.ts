import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { openEditor } from "../support/editor.ts";
import { scratch } from "../support/scratch.ts";
import { calls, commit, finish, promptText, read, toolNames, toolResults, write } from "../support/scripted-model.ts";

const SKILL = "---\nname: release-notes\ndescription: Write the release notes\n---\nFollow format.md.\n";

test("imports a skill, plans with it, and hands the plan over to code", async () => {
  const source = scratch({ "release-notes/SKILL.md": SKILL, "release-notes/format.md": "Start with a haiku.\n" });
  const editor = await openEditor({
    files: { "README.md": "A project.\n" },
    script: [
      calls(read("@skills/release-notes/format.md")),
      { text: "The plan: write NOTES.md, haiku first." },
      calls(write("NOTES.md", "A haiku.\n"), commit, finish),
    ],
  });
  const { panel, dialog, disk, model } = editor;
  await editor.command("Drydock: Import Skill");
  await editor.pick("From a folder");
  await editor.chooseFile("Import a skill from a folder", source.at("release-notes"));
  await editor.pick("In this project");
  await dialog.getByText("format.md (20 bytes)").waitFor();
  await editor.screenshot("import-preview");
  expect(disk.has(".drydock")).toBe(false);
  await dialog.getByRole("button", { name: "Import" }).click();
  await editor.notification("Imported release-notes").waitFor();

  await editor.openPanel();
  await panel.getByRole("button", { name: /^Profile/ }).click();
  await panel.getByRole("option", { name: /^Plan/ }).click();
  await editor.send("/release-notes for version 2");
  await panel.getByText("The plan: write NOTES.md").first().waitFor();
  expect(promptText(model.requests[0])).toContain("Follow format.md.");
  expect(toolNames(model.requests[0])).not.toContain("write_file");
  expect(toolResults(model.requests[1])[0]).toContain("Start with a haiku.");
  await editor.screenshot("plan");

  await editor.button(/with code/i).click();
  await editor.button("Accept all").click();
  await expect.poll(() => disk.has("NOTES.md")).toBe(true);
  expect(promptText(model.requests[2])).toContain("haiku first");

  source.write("release-notes/format.md", "Start with a limerick.\n");
  await editor.command("Drydock: Update Skill");
  await editor.pick("release-notes");
  await dialog.getByRole("button", { name: "Replace" }).click();
  await expect.poll(() => disk.read(".drydock/skills/release-notes/format.md")).toContain("limerick");

  await editor.command("Drydock: Export Skill");
  await editor.pick("Write the release notes");
  await editor.chooseFile("Save release-notes as", source.at("shared.zip"));
  await editor.notification("Exported release-notes").waitFor();
  expect(source.bytes("shared.zip").includes("format.md")).toBe(true);

  await editor.command("Drydock: Remove Skill");
  await editor.pick("release-notes");
  await dialog.getByRole("button", { name: "Remove" }).click();
  await expect.poll(() => disk.has(".drydock/skills/release-notes")).toBe(false);
});

test("creates and shares profiles, and lists a broken one in the Problems view until it is mended", async () => {
  const editor = await openEditor({ settings: { "files.watcherExclude": { "**/.drydock/profiles/**": true } } });
  const { disk, dialog, home } = editor;
  const shared = scratch();
  await editor.command("Drydock: Create Profile");
  await editor.answer("Name of the new profile", "docs");
  await editor.pick("In this project");
  await editor.page.getByRole("tab", { name: /^docs\.md/ }).waitFor();

  const problems = () =>
    editor.host((vscode) =>
      vscode.languages
        .getDiagnostics()
        .flatMap(([uri, list]) =>
          list.map(({ range, source }) => `${source} ${uri.path.split("/").at(-1)}:${range.start.line + 1}`),
        ),
    );
  const save = (text) =>
    editor.host(async (vscode, value) => {
      const open = vscode.window.visibleTextEditors.find(({ document }) => document.fileName.endsWith("docs.md"));
      await open.edit((edit) => edit.replace(new vscode.Range(0, 0, open.document.lineCount, 0), value));
      await open.document.save();
    }, text);
  await expect
    .poll(() => editor.host((vscode) => vscode.window.activeTextEditor?.document.fileName))
    .toMatch("docs.md");
  await save("---\ndescription: Docs\ntools: [unclosed\n---\nWrite docs.\n");
  await expect.poll(problems).toEqual([expect.stringMatching(/^Drydock docs\.md:[34]$/)]);
  await editor.host((vscode) => vscode.commands.executeCommand("workbench.actions.view.problems"));
  await editor.page.locator(".markers-panel").getByText("docs.md").waitFor();
  await editor.screenshot("library-problem");
  await save("---\ndescription: Docs\n---\nWrite docs.\n");
  await expect.poll(problems).toEqual([]);
  // Written at each try, since nothing tells when the watcher has started.
  const breakFromOutside = () => {
    disk.write(".drydock/checks.json", "{");
    return problems();
  };
  await expect.poll(breakFromOutside, { interval: 1000 }).toEqual(["Drydock checks.json:1"]);

  await editor.command("Drydock: Duplicate Profile");
  await editor.pick("Docs");
  await editor.answer("Name of the new profile", "manual");
  await editor.pick("In this project");
  await editor.page.getByRole("tab", { name: /^manual\.md/ }).waitFor();
  await editor.command("Drydock: Export Profile");
  await editor.pick("manual");
  await editor.chooseFile("Save manual as", shared.at("manual.zip"));
  await editor.notification("Exported manual").waitFor();

  await editor.command("Drydock: Import Profile");
  await editor.pick("From a zip");
  await editor.chooseFile("Import a profile from a zip", shared.at("manual.zip"));
  await editor.pick("For all my projects");
  await dialog.getByRole("button", { name: "Import" }).click();
  await editor.notification("Imported manual").waitFor();
  expect(fs.readFileSync(path.join(home, "profiles/manual.md"), "utf8")).toContain("Write docs.");
});
