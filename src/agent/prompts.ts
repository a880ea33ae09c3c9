import fs from "node:fs/promises";
import path from "node:path";
import type { Library } from "../library/library.ts";
import { BYTES_PER_TOKEN } from "../models/tokens.ts";
import type { Profile } from "../protocol/profile.ts";
import type { CheckSet } from "../publish/checks/checks.ts";
import type { Toolbox } from "../tools/toolbox.ts";
import type { Folder } from "../workspace/workspace.ts";

/** Instructions from the project may take this much of the window. The model reads the rest on demand. */
const LIBRARY_SHARE = 0.15;
/** Beyond these, a check is only counted, and its command is left out. */
const MAX_CHECKS = 8;
const MAX_COMMAND_CHARS = 120;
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
  checks: CheckSet;
  contextWindow: number;
  /** A subagent's. Its header says where it may write. */
  frame?: { header: string; footer: string };
}): Promise<{ text: string; rules: string[] }> {
  const { installDir, folders, library, profile, toolbox, checks, contextWindow, frame } = options;
  const commits = toolbox.get("commit") && profile.write?.length !== 0;
  const runsCommands = toolbox.get("shell") ?? toolbox.get("run_command");
  const work = commits ? ["draft", ...(toolbox.get("shell") ? ["shell"] : [])] : [];
  const parts = profile.replacesPrompt || frame ? [] : ["base", ...work];
  const facts = [
    folders.length > 1 && `Each path starts with one of these folders: ${folders.map(({ name }) => name).join(", ")}.`,
    runsCommands && `Commands run on ${SYSTEMS[process.platform] ?? process.platform}.`,
    parts.includes("shell") && toolbox.get("run_command") && "Use run_command only for git writes or a deploy.",
    toolbox.get("check") && !profile.replacesPrompt && describeChecks(checks),
    !frame && profile.write?.length && `You may write only to: ${profile.write.join(", ")}.`,
  ];
  const project = library.prompt(profile, Math.floor(contextWindow * LIBRARY_SHARE * BYTES_PER_TOKEN));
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

function describeChecks({ names, gates, commandOf }: CheckSet): string {
  if (names.length === 0) return "The project has no checks.";
  const listed = names.slice(0, MAX_CHECKS).map((name) => {
    const command = commandOf(name)?.replace(/( --)? \{args\}/, "");
    return command && command.length <= MAX_COMMAND_CHARS ? `${name} (${command})` : name;
  });
  const more = names.length > MAX_CHECKS ? ` and ${names.length - MAX_CHECKS} more` : "";
  const gated = gates.length > 0 ? ` A commit runs ${gates.slice(0, MAX_CHECKS).join(", ")} first.` : "";
  return `The project's checks: ${listed.join(", ")}${more}.${gated}`;
}
