import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { Destination, ImportItem, ImportPlan, LibraryManager } from "../../features/sharing/library-manager.ts";
import { userHomeIn } from "../../library/places.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Commands, EditorHost } from "../host.ts";
import { confirm, notify } from "../notify.ts";

/** A dialog does not scroll on every platform. */
const FILES_PREVIEWED = 15;

/** The commands that create, share and remove profiles and skills. */
export function libraryCommands(app: EditorHost): Commands {
  async function manager(): Promise<LibraryManager> {
    const { LibraryManager } = await import("../../features/sharing/library-manager.ts");
    const { folders } = (await app.engine()).workspace;
    return new LibraryManager({
      folders,
      home: app.home,
      installDir: app.installDir,
      userHome: userHomeIn(process.env),
    });
  }

  async function pickDestination(): Promise<Destination | undefined> {
    const { folders } = (await app.engine()).workspace;
    const items: (vscode.QuickPickItem & { to: Destination })[] = [
      ...folders.map((to) => ({
        label: folders.length > 1 ? `In ${to.name}` : "In this project",
        description: ".drydock, shared through git",
        to,
      })),
      { label: "For all my projects", description: app.home, to: "user" },
    ];
    return (await vscode.window.showQuickPick(items, { title: "Where should it go?" }))?.to;
  }

  async function pickFrom(kind: "profiles" | "skills", title: string): Promise<string | undefined> {
    const entries = (await (await app.engine()).library())[kind];
    const ownFirst = [...entries].sort((a, b) => Number(a.origin === "built-in") - Number(b.origin === "built-in"));
    const items = ownFirst.map(({ name, origin, description }) => ({
      label: name,
      description: origin,
      detail: description,
    }));
    return (await vscode.window.showQuickPick(items, { title }))?.label;
  }

  async function pickImported(title: string) {
    const skills = await (await manager()).importedSkills();
    if (skills.length === 0)
      throw new DrydockError("skill.none", "No skill has been imported. Use Drydock: Import Skill first.");
    const items = skills.map((skill) => ({
      label: skill.name,
      description: skill.dir,
      detail: `From ${skill.source}`,
      skill,
    }));
    return (await vscode.window.showQuickPick(items, { title }))?.skill;
  }

  async function newProfile(from?: string): Promise<void> {
    const name = await vscode.window.showInputBox({ title: "Name of the new profile", value: from && `${from}-copy` });
    const to = name?.trim() && (await pickDestination());
    if (!name || !to) return;
    const library = await manager();
    const file = await (from
      ? library.duplicateProfile(from, name.trim(), to)
      : library.createProfile(name.trim(), to));
    await vscode.window.showTextDocument(vscode.Uri.file(file));
  }

  async function importFrom(title: string): Promise<void> {
    // On Windows and Linux one dialog cannot offer both.
    const kind = await vscode.window.showQuickPick(["From a folder", "From a zip or Markdown file"], { title });
    if (!kind) return;
    const canSelectFolders = kind === "From a folder";
    const options = {
      title: `${title} ${kind.replace("From", "from")}`,
      canSelectFolders,
      canSelectFiles: !canSelectFolders,
    };
    const [source] = (await vscode.window.showOpenDialog({ ...options, openLabel: "Preview" })) ?? [];
    const to = source && (await pickDestination());
    if (source && to) await applyPlan(await (await manager()).previewImport(source.fsPath, to));
  }

  async function exportFrom(kind: "profiles" | "skills", title: string): Promise<void> {
    const name = await pickFrom(kind, title);
    const defaultUri = vscode.Uri.file(path.join(os.homedir(), `${name}.zip`));
    const target =
      name && (await vscode.window.showSaveDialog({ title: `Save ${name} as`, defaultUri, filters: { Zip: ["zip"] } }));
    if (!name || !target) return;
    const library = await manager();
    const skills = await (kind === "profiles"
      ? library.exportProfile(name, target.fsPath)
      : library.exportSkill(name, target.fsPath));
    notify("info", `Exported ${name}${skills?.length ? `, with ${skills.join(", ")},` : ""} to ${target.fsPath}.`);
  }

  return {
    createProfile: () => newProfile(),
    importProfile: () => importFrom("Import a profile"),
    importSkill: () => importFrom("Import a skill"),
    exportProfile: () => exportFrom("profiles", "Export which profile?"),
    exportSkill: () => exportFrom("skills", "Export which skill?"),

    async duplicateProfile() {
      const from = await pickFrom("profiles", "Duplicate which profile?");
      if (from) await newProfile(from);
    },

    async updateSkill() {
      const skill = await pickImported("Update which skill?");
      if (skill) await applyPlan(await (await manager()).previewUpdate(skill));
    },

    async removeSkill() {
      const skill = await pickImported("Remove which skill?");
      if (!skill || !(await confirm(`Remove the skill ${skill.name}?`, "Remove", `${skill.dir} is deleted for good.`)))
        return;
      await (await manager()).removeSkill(skill);
      notify("info", `Removed ${skill.name}.`);
    },
  };
}

/** Shows what would be written, and asks. Closing any of the dialogs imports nothing. */
async function applyPlan(plan: ImportPlan): Promise<void> {
  const names = (items: ImportItem[]) => items.map(({ name }) => name).join(", ");
  const { new: fresh = [], different = [] } = Object.groupBy(plan.items, ({ status }) => status);
  if (fresh.length + different.length === 0)
    return notify("info", `${names(plan.items)}: already here, and up to date.`);
  const detail = fresh.map((item) => preview(item, Math.floor(FILES_PREVIEWED / fresh.length))).join("\n\n");
  if (fresh.length > 0 && !(await confirm(`Import ${names(fresh)}?`, "Import", detail))) return;

  const replace: ImportItem[] = [];
  for (const item of different) {
    const question = `The ${item.kind} ${item.name} is already here, with different content.`;
    const options = { modal: true, detail: preview(item, FILES_PREVIEWED) };
    const answer = await vscode.window.showWarningMessage(question, options, "Skip", "Replace");
    if (!answer) return;
    if (answer === "Replace") replace.push(item);
  }
  const written = await plan.apply(replace);
  notify("info", written.length > 0 ? `Imported ${names(written)}.` : "Nothing was imported.");
}

function preview({ kind, name, description, target, warnings, files }: ImportItem, limit: number): string {
  const changed = files.filter(({ change }) => change !== "unchanged");
  const lines = changed.slice(0, limit).map(({ path: file, bytes, executable, change }) => {
    const facts = [
      change !== "added" && change,
      change !== "removed" && `${bytes.length} bytes`,
      executable && "executable",
    ];
    return `${file} (${facts.filter(Boolean).join(", ")})`;
  });
  if (changed.length > limit) lines.push(`${changed.length - limit} ${limit > 0 ? "more " : ""}files`);
  return [`The ${kind} ${name}: ${description.slice(0, 200)}`, ...warnings, `Goes to ${target}`, ...lines].join("\n");
}
