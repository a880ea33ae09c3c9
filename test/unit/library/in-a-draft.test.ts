import { expect, test } from "vitest";
import { loadLibrary } from "../../../src/library/library.ts";
import { installDir } from "../../support/scratch.ts";
import { workspaceWith } from "../../support/workspace.ts";
import { markdown } from "./project.ts";

async function draftUnder(frontMatter) {
  const { draft, workspace, home } = await workspaceWith({
    ".drydock/profiles/p.md": markdown(frontMatter),
    ".claude/skills/release/SKILL.md": "Cut it.\n",
    ".claude/skills/release/ref/steps.md": "one\nquokka\nthree\n",
    ".cursor/rules/ui/react.mdc": markdown("globs: *.tsx", "Hooks.\n"),
  });
  const library = await loadLibrary({ folders: workspace.folders, home: home.dir, installDir });
  const profile = library.profile("p");
  draft.configure({ scopes: [profile], mounts: library.mounts(profile) });
  return draft;
}

test("skills and rules are read and searched through their mounts, but not written", async () => {
  const draft = await draftUnder("read: src\nskills: release");
  const read = async (file, range = {}) => (await draft.readText(file, range, 1000)).text;
  expect(await read("@skills/release/ref/steps.md", { startLine: 2, lineCount: 1 })).toMatch(/^quokka\n?$/);
  expect(await read("@rules/ui/react.mdc")).toContain("Hooks.");
  const { signal } = new AbortController();
  expect((await draft.search({ query: "quokka", path: "@skills", limit: 5, signal })).lines).toMatchObject([
    { path: "@skills/release/ref/steps.md", line: 2 },
  ]);
  const { entries } = await draft.list({ path: "@rules", depth: 3, limit: 5, signal });
  expect(entries.map(({ path }) => path)).toContain("@rules/ui/react.mdc");
  await expect(read("@skills/debug/SKILL.md")).rejects.toThrow();
  await expect(draft.writeText("@skills/release/new.md", "x")).rejects.toThrow(/read-only/);
});

test("globs as people type them limit the draft as they meant", async () => {
  const draft = await draftUnder("write: [.\\docs\\, !docs/generated/, /README.md]");
  const files = ["docs/a.md", "README.md", "docs/generated/a.md", "src/README.md"];
  for (const file of files) await draft.writeText(file, "x").catch(() => {});
  expect(draft.changes.map(({ path }) => path).sort()).toEqual(["README.md", "docs/a.md"]);
});
