import fs from "node:fs";
import { Value } from "@sinclair/typebox/value";
import iconv from "iconv-lite";
import { describe, expect, test } from "vitest";
import { allowsTool } from "../../../src/library/profile-rules.ts";
import { Profile } from "../../../src/protocol/profile.ts";
import { failure, markdown, project, withLinks } from "./project.ts";

const FILE = ".drydock/profiles/plan.md";
const DOCS = markdown('description: Docs only\ntools:\n  deny: [run_command]\nwrite: ["docs/**"]', "Écris.\n");
const loadAsPlan = (content) => project({ [FILE]: content }).load();
const broken = (message?) => expect.objectContaining(failure("profile.broken", message));

test("the built-in library loads without a problem, and only those that make things may write", async () => {
  const { profiles, problems } = await project().load();
  expect(problems).toEqual([]);
  const writers = profiles.filter(({ write }) => write?.length !== 0).map(({ name }) => name);
  expect(writers).toEqual(["code", "demo-builder", "guided", "lean", "visual-maker"]);
  expect(profiles.every((profile) => Value.Check(Profile, profile))).toBe(true);
  expect(profiles.filter((profile) => allowsTool(profile, "run_command")).map(({ name }) => name)).toEqual([
    "code",
    "review",
  ]);
});

test("every field is read", async () => {
  const library = await loadAsPlan(
    markdown(`schema: 1
description: All of it
model: local/qwen3:8b
thinking: High
replace_prompt: yes
tools:
  allow: [read_file, "github_*"]
  deny: github_delete
  descriptions:
    read_file: Reads, slowly.
read: [./src/, docs\\api]
write: []
skills: pdf, xlsx
review: ask
delegates: [ask]
acceptance: { checks: test, maxRepairs: "2", schema: { type: object } }
next: code`),
  );
  expect(library.problems).toEqual([]);
  expect(library.profile("PLAN")).toStrictEqual({
    name: "plan",
    origin: "project",
    description: "All of it",
    prompt: "Body.",
    replacesPrompt: true,
    model: "local/qwen3:8b",
    thinking: "high",
    tools: { allow: ["read_file", "github_*"], deny: ["github_delete"], descriptions: { read_file: "Reads, slowly." } },
    read: ["src/**", "docs/api"],
    write: [],
    skills: ["pdf", "xlsx"],
    review: "ask",
    delegates: ["ask"],
    acceptance: { checks: ["test"], max_repairs: 2, schema: { type: "object" } },
    next: "code",
  });
});

test("the nearest name wins, and a change applies at the next load", async () => {
  const { load, disk } = project({}, { "profiles/code.md": "Mine.\n" });
  expect((await load()).profile("code")).toMatchObject({ origin: "user", prompt: "Mine." });
  disk.write(".drydock/profiles/Code.md", "Ours.\n");
  expect((await load()).profile("code")).toMatchObject({ origin: "project", prompt: "Ours." });
});

describe("a profile keeps its limits when it has", () => {
  const limits = 'tools:\n  deny: [run_command]\nwrite: ["docs/**"]';
  const withLimits = (frontMatter) => markdown(frontMatter, "Écris.\n");
  test.each(
    Object.entries({
      "a BOM": `\uFEFF${DOCS}`,
      "two BOMs": `\uFEFF\uFEFF${DOCS}`,
      CRLF: DOCS.replaceAll("\n", "\r\n"),
      CR: DOCS.replaceAll("\n", "\r"),
      "UTF-16LE": iconv.encode(DOCS.replaceAll("\n", "\r\n"), "utf16le", { addBOM: true }),
      "UTF-16BE": iconv.encode(DOCS, "utf16be", { addBOM: true }),
      "UTF-16LE with no BOM": iconv.encode(DOCS, "utf16le"),
      "UTF-16BE with no BOM": iconv.encode(DOCS, "utf16be"),
      "blank lines above": `\n \t\n${DOCS}`,
      "trailing spaces": DOCS.replaceAll("\n", "  \n"),
      "an indent throughout": DOCS.replace(/^/gm, "  "),
      "a colon in its description": withLimits(`description: Use when: docs change\n${limits}`),
      "a description that starts with a quote": withLimits(`description: "Docs" only, it's fine\n${limits}`),
      "a description over two lines": withLimits(`description: Note: docs\n  and more: this\n${limits}`),
      "a description that names limits": withLimits(
        `description: "Docs review: read, then write: carefully"\n${limits}`,
      ),
      "strings for lists": withLimits("tools:\n  deny: run_command\nwrite: docs/**"),
      "block lists": withLimits("tools:\n  deny:\n  - run_command\nwrite:\n  - docs/**"),
      "Markdown bullets": withLimits("tools:\n  deny:\n    * run_command\nwrite:\n  * docs/**"),
      tabs: DOCS.replace("  deny", "\tdeny"),
      "no-break spaces": DOCS.replace("  deny: ", "\u00a0\u00a0deny:\u00a0"),
      "curly quotes": DOCS.replace('"docs/**"', "“docs/**”"),
      "no space after a key": withLimits('tools:\n  deny:[run_command]\nwrite:["docs/**"]'),
      "keys in capitals": withLimits("Tools:\n  Deny: [run_command]\nWRITE: [docs/**]"),
      "Windows paths": withLimits("tools: {deny: [run_command,]}\nwrite: .\\docs\\"),
      "JSON with comments and trailing commas": withLimits(
        '{\n  // no commands\n  "tools": { "deny": ["run_command",], }, /* docs */\n  "write": "docs/**",\n}',
      ),
    }),
  )("%s", async (_, content) => {
    const library = await loadAsPlan(content);
    expect(library.problems).toEqual([]);
    expect(library.profile("plan")).toMatchObject({
      prompt: "Écris.",
      write: ["docs/**"],
      tools: { deny: ["run_command"] },
    });
  });
});

describe("a broken profile is an error with its line, never the built-in one or a wider one", () => {
  test.each([
    ["an unclosed bracket", markdown('description: x\nwrite: ["docs/**"\nread: []'), 3, /never closed/],
    ["an unclosed quote", markdown('description: "x\nwrite: []'), 2, /never closed/],
    ["unclosed front matter", "\n---\nwrite: []\nBody.\n", 2, /never closed/],
    ["no opening fence", "write: []\n---\nBody.\n", 1, /outside the front matter/],
    ["a title above", `# Docs\n${markdown("Write: [docs]")}`, 3, /outside the front matter/],
    ["TOML fences", '+++\nwrite = ["docs"]\n+++\n', 2, /outside the front matter/],
    ["a code block for fences", "\n```yaml\nwrite: []\n```\n", 3, /outside the front matter/],
    ["JSON with no fences", '{ "write": [] }', 1, /outside the front matter/],
    ["a limit indented into the description", markdown("description: x\n  write: [docs]"), 2, /not valid YAML/],
    ["tools indented into the description", markdown("description: x\n  tools:\n    deny: shell"), 2, /not valid YAML/],
    ["limits in an unknown section", markdown("limits:\n  write: [docs]"), 2, /`write` in it/],
    ["a misspelt limit", markdown("description: x\nwirte: [docs]"), 3, /Did you mean `write`/],
    ["a limit in full-width letters", markdown("ｗｒｉｔｅ: [docs]"), 2, /Did you mean `write`/],
    ["a limit in bold", markdown('"**write**": [docs]'), 2, /Did you mean `write`/],
    ["a misspelt deny", markdown("tools:\n  denny: [shell]"), 3, /not a field/],
    ["an unindented deny", markdown("tools:\ndeny: [shell]"), 2, /no value/],
    ["another agent's limit", markdown("disallowedTools: Bash"), 2, /looks like a limit/],
    ["another agent's tool", markdown("tools: {deny: [Bash]}"), 2, /`run_command`/],
    ["a misspelt tool", markdown("tools: {deny: [run_comand]}"), 2, /`run_command`/],
    ["a space in a tool's name", markdown("tools: {deny: [run command]}"), 2, /`run_command`/],
    ["a flag for a list", markdown("write: false"), 2, /\[\] for none/],
    ["a field twice", markdown("write: []\nwrite: ['**']"), 3, /unique/],
    ["a field twice in JSON", markdown('{"write": [],\n"write": ["**"]}'), 3, /unique/],
    ["a field twice in two cases", markdown("write: []\nWrite: ['**']"), 3, /twice/],
    ["a bad value in JSON", markdown('{\n"schema": 1,\n"review": "never"\n}'), 4, /ask, auto, each-round/],
    ["a newer schema", markdown("schema: 2"), 2, /Update Drydock/],
    ["merge markers", markdown("<<<<<<< HEAD\nwrite: []\n=======\nwrite: ['**']\n>>>>>>> main"), 2, /YAML/],
    ["no content", "", 1, /empty/],
    ["binary content", Buffer.from([0x50, 0x4b, 3, 4, 0, 0, 0, 0, 8, 0, 0xff, 1]), 1, /not text/],
    ["over 1 MB", "x".repeat(1024 * 1024 + 1), 1, /over 1 MB/],
    ["huge front matter", markdown("\n".repeat(600)), 1, /500 lines/],
  ])("%s", async (_, content, line, message) => {
    const { load, disk } = project({ [FILE]: content, ".drydock/profiles/docs.md": DOCS });
    const library = await load();
    expect(library.problems).toEqual([
      { file: disk.at(FILE), line, severity: "error", message: expect.stringMatching(message) },
    ]);
    expect(() => library.profile("plan")).toThrow(broken(new RegExp(`plan.md:${line}: `)));
    const names = library.profiles.map(({ name }) => name);
    expect(names).toEqual(expect.arrayContaining(["code", "review", "docs"]));
    expect(names).not.toContain("plan");
  });

  test.each(["code.yaml", "code.md.txt"])("saved as %s", async (name) => {
    const library = await project({ [`.drydock/profiles/${name}`]: DOCS }).load();
    expect(() => library.profile("code")).toThrow(broken(/Save this as code\.md/));
    expect(library.profile("ask").origin).toBe("built-in");
  });

  withLinks.each([".drydock/profiles/code.md", ".drydock/profiles"])("%s as a link to nothing", async (link) => {
    const { load, disk } = project({ [link.replace(/[^/]+$/, ".keep")]: "" });
    fs.symlinkSync(disk.at("gone"), disk.at(link));
    const library = await load();
    expect(() => library.profile("code")).toThrow(broken(/does not exist/));
  });
});

test("an unknown profile is an error that lists the others", async () => {
  const library = await project().load();
  expect(() => library.profile("../plan")).toThrow(
    expect.objectContaining(failure("profile.unknown", /ask, code, .*lean/)),
  );
});

test("an older schema and unknown fields give notices and change nothing else", async () => {
  const old = await loadAsPlan(DOCS.replace("---\n", "---\nschema: 0\ncolor: blue\nmetadata: &m {team: *m}\n"));
  expect(old.profile("plan")).toEqual((await loadAsPlan(DOCS)).profile("plan"));
  expect(old.problems.map(({ line, severity }) => `${line} ${severity}`)).toEqual(["2 notice", "3 notice", "4 notice"]);
});

test("a list with no value allows nothing, and says so", async () => {
  const library = await loadAsPlan(markdown("write:"));
  expect(library.profile("plan").write).toEqual([]);
  expect(library.problems).toMatchObject([{ line: 2, severity: "notice" }]);
});

test.each([
  "Review: look at everything.\nwrite: only what is asked\n```yaml\nwrite: []\n```\n",
  "Before you start:\n\nRead: docs/style.md\n",
  "Read: docs/style.md\nTools: [grep, sed]\nwrite: docs\n",
  "# Checker\n\nRead: docs/style.md\n\n---\n\nSkills: */SKILL.md\n",
])("the prose %j is never taken for a limit", async (body) => {
  for (const content of [markdown('description: "Use for code review: TypeScript/React"', body), body]) {
    expect((await loadAsPlan(content)).profile("plan").prompt).toBe(body.trim());
  }
});
