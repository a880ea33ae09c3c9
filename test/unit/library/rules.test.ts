import fs from "node:fs";
import { expect, test } from "vitest";
import { loadLibrary } from "../../../src/library/library.ts";
import { scratch } from "../../support/scratch.ts";
import { markdown, project, withLinks } from "./project.ts";

const promptOf = (library, maxChars?) => library.prompt(library.profile("code"), maxChars);
const activated = async (library, activation) =>
  (await library.activate({ known: new Set(), ...activation })).map(({ name }) => name);

test("the always-on files of each agent are in the prompt, each text once", async () => {
  const library = await project(
    {
      "AGENTS.md": "Herons.",
      "CLAUDE.md": "@AGENTS.md\n",
      ".claude/CLAUDE.md": "Herons.\r\n",
      ".cursorrules": "Egrets.",
      ".clinerules": "Ibises.",
      ".github/copilot-instructions.md": "Storks.",
      ".cursor/rules/base.mdc": markdown("description: \nglobs: \nalwaysApply: true", "Cranes."),
      ".github/instructions/all.instructions.md": markdown('applyTo: "**"', "Rails."),
      ".claude/rules/style.md": "Coots.",
    },
    { "AGENTS.md": "Grebes." },
  ).load();
  expect(library.problems).toEqual([]);
  const { text, rules } = promptOf(library);
  expect(text.match(/^\w+\.$/gm)).toEqual("Herons. Egrets. Ibises. Storks. Cranes. Rails. Coots. Grebes.".split(" "));
  expect(rules).toHaveLength(8);
});

test.each([
  [".cursor/rules/r.mdc", "description:\nglobs: *.tsx,*.css\nalwaysApply: false"],
  [".cursor/rules/r.mdc", "description: UI: components\nglobs: **/*.{ts,tsx}  # both\ntags: [ui]"],
  [".cursor/rules/r.mdc", 'globs: "lib/**", "src/**/*.tsx"'],
  [".cursor/rules/r.mdc", "globs: [*.tsx, *.css]"],
  [".cursor/rules/r.mdc", "globs: /src/ui/**/*,/lib/**/*"],
  [".cursor/rules/ui/RULE.md", "globs:\n- **/*.tsx\n- !**/*.py"],
  [".github/instructions/r.instructions.md", "applyTo: '**/*.ts, **/*.tsx'\nexcludeAgent: code-review"],
  [".claude/rules/r.md", 'paths:\n  - "src/**/*.{ts,tsx}"'],
  [".clinerules/r.md", "paths: [src/ui]\nauthor: team"],
  [".drydock/rules/r.md", 'globs: ["**", "!*.py"]'],
])("%s with %j comes in by reference for a matching path only", async (file, frontMatter) => {
  const library = await project({ [file]: markdown(frontMatter, "WHOLE TEXT") }).load();
  expect(library.problems).toEqual([]);
  expect(promptOf(library).text).not.toContain("WHOLE TEXT");
  expect(await activated(library, { paths: ["tools/a.py"] })).toEqual([]);
  const [rule] = await library.activate({ paths: ["src/ui/a.tsx"], known: new Set() });
  expect(rule.text).toContain(rule.name);
  expect(rule.text).not.toContain("WHOLE TEXT");
  const mount = library.mounts(library.profile("code")).find(({ name }) => name === rule.name);
  expect(fs.readFileSync(mount.dir, "utf8")).toContain("WHOLE TEXT");
  expect(await activated(library, { paths: ["src/ui/a.tsx"], known: new Set([rule.name]) })).toEqual([]);
});

test("keywords match whole words, and a path in the message counts", async () => {
  const library = await project({
    ".drydock/rules/db.md": markdown("keywords: migration, C++, 数据库\nglobs: '*.sql'"),
  }).load();
  for (const text of ["Add MIGRATIONS.", "port it to c++", "修改数据库表", "see `db\\init.sql`."]) {
    expect(await activated(library, { text }), text).toEqual(["@rules/db.md"]);
  }
  expect(await activated(library, { text: "immigration in C" })).toEqual([]);
});

test("a rule with only a description is listed, and a manual one is not", async () => {
  const library = await project({
    ".cursor/rules/rpc.mdc": markdown("description: RPC services\nglobs:\nalwaysApply: false", "WHOLE"),
    ".cursor/rules/manual.mdc": markdown("description:\nglobs:\nalwaysApply: false", "WHOLE"),
    ".clinerules/workflows/ship.md": "WHOLE",
  }).load();
  expect(promptOf(library).text).toContain("- @rules/rpc.mdc: RPC services");
  expect(promptOf(library).text).not.toMatch(/WHOLE|manual/);
});

test("a nested AGENTS.md comes in whole, outer first, when work enters its folder", async () => {
  const library = await project({
    "a/AGENTS.md": "Same.",
    "a/CLAUDE.md": "Same.",
    "a/b/agents.md": "Inner.",
    "c/AGENTS.md": "Same.",
    "node_modules/x/AGENTS.md": "Theirs.",
  }).load();
  expect(await library.activate({ paths: ["a/b/new/f.ts"], known: new Set(["a/AGENTS.md"]) })).toEqual([
    { name: "a/b/agents.md", text: "Instructions from a/b/agents.md:\nInner." },
  ]);
  const paths = ["a/b/f", "c", "node_modules/x/f", "../a/f"];
  expect(await activated(library, { paths })).toEqual(["a/AGENTS.md", "a/b/agents.md", "c/AGENTS.md"]);
});

test("with several folders, a rule applies to its own", async () => {
  const { options } = project({ "AGENTS.md": "App.", ".drydock/rules/ts.md": markdown("globs: src/*.ts") });
  const other = { name: "lib", path: scratch({ "src/AGENTS.md": "Lib." }).dir };
  const library = await loadLibrary({ ...options, folders: [...options.folders, other] });
  expect(promptOf(library).rules).toEqual(["app/AGENTS.md"]);
  expect(await activated(library, { paths: ["app/src/a.ts"] })).toEqual(["@rules/app/ts.md"]);
  expect(await activated(library, { paths: ["lib/src/a.ts"] })).toEqual(["lib/src/AGENTS.md"]);
});

test("the prompt fits a small window and says where the rest is", async () => {
  const rules = Array.from({ length: 100 }, (_, n) => [
    `.drydock/rules/r${n}.md`,
    markdown(`description: ${"word ".repeat(50)}`),
  ]);
  const library = await project({ "AGENTS.md": "Long. ".repeat(10_000), ...Object.fromEntries(rules) }).load();
  const { text } = promptOf(library, 3000);
  expect(text.length).toBeLessThan(3800);
  expect(text).toMatch(/Read AGENTS.md for the rest.*more under @rules\//s);
  expect(library.problems).toMatchObject([{ severity: "notice", message: expect.stringContaining("32,000") }]);
});

test("a broken rule is reported and the others load", async () => {
  const library = await project({
    ".drydock/rules/bad.md": markdown("description: x\nglobs: [a"),
    ".drydock/rules/good.md": "Fine.",
  }).load();
  expect(library.problems).toMatchObject([{ line: 3, severity: "error" }]);
  expect(promptOf(library).rules).toEqual(["@rules/good.md"]);
});

withLinks("a project's links bring in neither outside files nor secrets", async () => {
  const { load, disk, home } = project({ ".env": "SECRET", "docs/guide.md": "Guide." }, { key: "SECRET" });
  fs.symlinkSync(home.at("key"), disk.at("AGENTS.md"));
  fs.symlinkSync(".env", disk.at("CLAUDE.md"));
  fs.symlinkSync("docs/guide.md", disk.at(".cursorrules"));
  const library = await load();
  expect(promptOf(library).rules).toEqual([".cursorrules"]);
  expect(library.problems.map(({ message }) => message).join()).toMatch(/out of the workspace.*secrets/);
});

const words = (library) => promptOf(library).text.match(/^\w+\.$/gm) ?? [];
const statusOf = (library, name) => library.inventory().find((item) => item.file.endsWith(name));

test("the rarer places are read too, the user's own among them", async () => {
  const library = await project(
    {
      "AGENTS.md": "Overridden.",
      "AGENTS.override.md": "Herons.",
      "CLAUDE.local.md": "Egrets.",
      "GEMINI.md": "Ibises.",
      ".windsurfrules": "Storks.",
      ".cursor/rules/style.mdc": markdown("globs: *\nalwaysApply: false", "Cranes."),
      ".cursor/rules/notes.txt": "Unread.",
      ".clinerules/style.mdc": markdown("alwaysApply: true", "Rails."),
      ".clinerules/tests": "Coots.",
      ".clinerules/tests.bak": "Stale.",
      ".roo/rules/01.txt": "Grebes.",
    },
    {},
    { ".claude/rules/mine.md": "Loons.", ".claude/CLAUDE.md": "Terns.", ".agents/AGENTS.md": "Gulls." },
  ).load();
  expect(library.problems).toEqual([]);
  expect(words(library).join(" ")).toBe(
    "Herons. Egrets. Ibises. Storks. Cranes. Rails. Coots. Grebes. Loons. Terns. Gulls.",
  );
  expect(statusOf(library, "notes.txt")).toMatchObject({
    status: "skipped",
    notes: [expect.stringMatching(/Markdown/)],
  });
  expect(library.inventory().find(({ name }) => name === "AGENTS.md").notes[0]).toMatch(/override/);
  const mounted = library.mounts(library.profile("code")).map(({ name }) => name);
  expect(mounted).toContain("@rules/home/.claude/CLAUDE.md");
});

test("imports are followed from each file, once, and not in code or comments", async () => {
  const library = await project(
    {
      "CLAUDE.md":
        "See @README, (@docs/my\\ style.md#top) and @types/node. Ask me@x.md.\n`@no.md`\n```\n@no.md\n```\n<!-- @no.md -->\n@gone.md",
      README: "Herons.",
      "docs/my style.md": "Egrets.\r\n@deep/more.md @../CLAUDE.md",
      "docs/deep/more.md": "\uFEFFIbises.\n@../../README",
      "no.md": "Unwanted.",
    },
    {},
    { ".claude/CLAUDE.md": "@~/notes/me.md", "notes/me.md": "Terns." },
  ).load();
  expect(words(library)).toEqual(["Herons.", "Egrets.", "Ibises.", "Terns."]);
  expect(library.problems).toMatchObject([{ line: 7, message: "@gone.md does not exist, so it is not imported." }]);
});

test("imports are bounded in depth and number, and say so", async () => {
  const chain = Array.from({ length: 8 }, (_, n) => [`c${n}.md`, `Level${n}.\n@c${n + 1}.md`]);
  const deep = await project({ "CLAUDE.md": "@c0.md", ...Object.fromEntries(chain) }).load();
  expect(words(deep)).toHaveLength(5);
  expect(deep.problems[0].message).toMatch(/@c5.md is more than 5 imports deep/);
  const many = Array.from({ length: 101 }, (_, n) => [`m${n}.md`, `File${n}.`]);
  const wide = await project({
    "CLAUDE.md": many.map(([name]) => `@${name}`).join("\n"),
    ...Object.fromEntries(many),
  }).load();
  expect(words(wide)).toHaveLength(100);
  expect(wide.problems[0].message).toMatch(/after 100 other/);
});

withLinks("a project's imports bring in nothing secret, hidden or outside", async () => {
  const { load, disk, user } = project(
    {
      ...{ ".env": "Secret.", ".git/config": "Secret.", "private/a.md": "Secret.", ".drydockignore": "private/\n" },
      ...{ "docs/a.md": "Scoped.", ".drydock/profiles/src.md": markdown("read: src") },
    },
    {},
    { "notes.md": "Secret.", ".claude/CLAUDE.md": "@~/.env", ".env": "Secret." },
  );
  fs.symlinkSync(user.at("notes.md"), disk.at("out.md"));
  fs.symlinkSync("private", disk.at("public"));
  const refused = [".env", ".git/config", "private/a.md", "public/a.md", "out.md", "~/notes.md", user.at("notes.md")];
  disk.write("CLAUDE.md", [...refused, "docs/a.md"].map((file) => `@${file}`).join("\n"));
  const library = await load();
  expect(words(library)).toEqual(["Scoped."]);
  expect(library.problems).toHaveLength(refused.length + 1);
  expect(library.prompt(library.profile("src")).text).toMatch(/^(?!.*Scoped).*may not read it/s);
});

test("the set-up above the open folder applies, up to the repository's root", async () => {
  const { options, disk } = project({
    "AGENTS.md": "Outside.",
    "shop/.git/HEAD": "",
    "shop/CLAUDE.md": "Herons.\n@docs/a.md",
    "shop/docs/a.md": "Egrets.",
    "shop/.cursor/rules/web.mdc": markdown("globs: packages/web/*.ts"),
    "shop/.cursor/skills/tides/SKILL.md": "Reads tides.",
    "shop/packages/AGENTS.md": "Ibises.",
    "shop/packages/web/AGENTS.md": "Storks.",
  });
  const folders = [{ name: "web", path: disk.at("shop/packages/web") }];
  const library = await loadLibrary({ ...options, folders });
  expect(words(library)).toEqual(["Storks.", "Ibises.", "Herons.", "Egrets."]);
  expect(promptOf(library).text).toMatch(/@rules\/shop\/CLAUDE.md.*@skills\/tides/s);
  expect(await activated(library, { paths: ["a.ts"] })).toEqual(["@rules/web.mdc"]);
  expect(words(await loadLibrary({ ...options, folders, userHome: disk.at("shop") }))).toEqual(["Storks."]);
});

test("a subfolder's Cursor rules apply in it", async () => {
  const library = await project({
    "web/.cursor/rules/always.mdc": markdown("alwaysApply: true", "Herons."),
    "web/.cursor/rules/css.mdc": markdown("globs: styles/*.css"),
    "web/.cursor/rules/rpc.mdc": markdown("description: RPC"),
  }).load();
  const names = async (file) => (await activated(library, { paths: [file] })).map((name) => name.split("/").at(-1));
  expect(await names("styles/a.css")).toEqual([]);
  expect(await names("web/a.ts")).toEqual(["always.mdc", "rpc.mdc"]);
  expect(await names("web/styles/a.css")).toEqual(["always.mdc", "css.mdc", "rpc.mdc"]);
});
