import fs from "node:fs/promises";
import path from "node:path";
import type { Library } from "../library/library.ts";
import type { Profile } from "../protocol/profile.ts";
import { CHARS_PER_TOKEN } from "../tools/spill.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Folder } from "../workspace/workspace.ts";

/** Instructions from the project may take this much of the window. The model reads the rest on demand. */
const LIBRARY_SHARE = 0.15;
const SYSTEMS: Partial<Record<NodeJS.Platform, string>> = { win32: "Windows", darwin: "macOS", linux: "Linux" };

/** A file of prompts/system/. */
export async function readPrompt(installDir: string, name: string): Promise<string> {
  return (await fs.readFile(path.join(installDir, "prompts", "system", `${name}.md`), "utf8")).trim();
}

/** Holds nothing that changes by itself, such as the date, so that a provider's cache lasts from run to run. */
export async function systemPrompt(options: {
  installDir: string;
  folders: Folder[];
  library: Library;
  profile: Profile;
  toolbox: Toolbox;
  contextWindow: number;
  /** A subagent's. Its header says where it may write. */
  frame?: { header: string; footer: string };
}): Promise<{ text: string; rules: string[] }> {
  const { installDir, folders, library, profile, toolbox, contextWindow, frame } = options;
  const commits = toolbox.get("commit") && profile.write?.length !== 0;
  const parts = profile.replacesPrompt || frame ? [] : ["base", ...(commits ? ["draft"] : [])];
  const facts = [
    folders.length > 1 && `Each path starts with one of these folders: ${folders.map(({ name }) => name).join(", ")}.`,
    toolbox.get("run_command") && `Commands run on ${SYSTEMS[process.platform] ?? process.platform}.`,
    !frame && profile.write?.length && `You may write only to: ${profile.write.join(", ")}.`,
  ];
  const project = library.prompt(profile, Math.floor(contextWindow * LIBRARY_SHARE * CHARS_PER_TOKEN));
  const sections = [
    frame?.header,
    ...(await Promise.all(parts.map((name) => readPrompt(installDir, name)))),
    profile.prompt.trim(),
    facts.filter(Boolean).join(" "),
    project.text,
    frame?.footer,
  ];
  return { text: sections.filter(Boolean).join("\n\n"), rules: project.rules };
}
