import { expect, test } from "vitest";
import { allowsTool } from "../../../src/library/profile-rules.ts";
import { markdown, project } from "./project.ts";

const TOOLS =
  "read_file search_files list_files edit_file write_file shell run_command web_fetch delegate github_issue";
const CLAUDE = ".claude/agents/a.md";
const COPILOT = ".github/agents/a.agent.md";
const notesOn = (library) =>
  library
    .inventory()
    .find(({ kind }) => kind === "agent")
    .notes.join(" ");

test.each([
  [CLAUDE, "description: x", TOOLS, true],
  [CLAUDE, "tools: Read, Grep, Glob", "read_file search_files list_files", false],
  [CLAUDE, "tools: Read Edit", "read_file edit_file", true],
  [CLAUDE, "tools:\n  - Write\n  - Bash", "write_file shell run_command", true],
  [CLAUDE, "tools: Read, Bash(git diff:*), Edit(docs/**)", "read_file", false],
  [CLAUDE, "tools: Mystery", "", false],
  [CLAUDE, "tools: mcp__github__issue, WebFetch", "web_fetch github_issue", false],
  [CLAUDE, "tools: mcp__github, mcp__write, mcp__run__command, mcp__web__*", "github_issue", false],
  [
    CLAUDE,
    "disallowedTools: Write, Edit, Bash(rm:*), mcp__github",
    "read_file search_files list_files web_fetch delegate",
    false,
  ],
  [CLAUDE, "tools: Read, Bash\npermissionMode: plan", "read_file shell", false],
  [COPILOT, "tools: []", "", false],
  [COPILOT, "tools: ['*']", TOOLS, true],
  [
    COPILOT,
    "tools: ['read/readFile', 'search/textSearch', 'vscodeAPI', 'github/*']",
    "read_file search_files github_issue",
    false,
  ],
  [COPILOT, "tools: [edit, execute/runInTerminal, agent]", "edit_file write_file shell run_command delegate", true],
  [COPILOT, "tools: [execute/getTerminalOutput, read/terminalSelection, edit/createDirectory]", "", false],
])("%s with %j", async (file, frontMatter, allowed, writes) => {
  const library = await project({ [file]: markdown(frontMatter) }).load();
  expect(library.problems).toEqual([]);
  const profile = library.profile("a");
  expect(
    TOOLS.split(" ")
      .filter((tool) => allowsTool(profile, tool))
      .join(" "),
  ).toBe(allowed);
  expect(profile.write).toEqual(writes ? undefined : []);
});

test("an agent keeps its name, prompt and subagents, and what has no effect is noted", async () => {
  const frontMatter = `name: Table Checker
description: Use when: tables change. Examples:\\n<example>user: "go"</example>
tools: Task(ask, plan), Telepathy
model: sonnet
color: blue`;
  const library = await project({ ".claude/agents/data/x.md": markdown(frontMatter, "Read: a/b.md") }).load();
  expect(library.profile("table-checker")).toMatchObject({
    description: "Use when: tables change. Examples:",
    prompt: "Read: a/b.md",
    delegates: ["ask", "plan"],
  });
  expect(library.profile("table-checker").model).toBeUndefined();
  expect(notesOn(library)).toMatch(/Telepathy.*sonnet.*color/);
});

test("an agent never replaces a profile, and the nearer of two agents wins", async () => {
  const agent = markdown("tools: [edit]");
  const library = await project(
    { ".github/agents/plan.agent.md": agent, [CLAUDE]: "Ours." },
    {},
    { [CLAUDE]: "Mine." },
  ).load();
  expect(library.profile("plan").origin).toBe("built-in");
  expect(library.profile("plan-agent").origin).toBe("project");
  expect(library.profile("a").prompt).toBe("Ours.");
  expect(library.inventory().filter(({ status }) => status === "skipped")).toMatchObject([
    { name: "a", origin: "user" },
  ]);
});

test.each([
  "tool: Read",
  "disalowedTools: Bash",
  "tools: [Read",
  "description: x\n  tools: Read",
  "tools: {write: false}",
])("an agent with %j is broken, not unlimited", async (frontMatter) => {
  const library = await project({ [CLAUDE]: markdown(frontMatter) }).load();
  expect(() => library.profile("a")).toThrow(/cannot be used/);
});
