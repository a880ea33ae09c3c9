import fc from "fast-check";
import { expect, test } from "vitest";
import {
  absentTools,
  allowsTool,
  isListed,
  listsTool,
  reviewModeOf,
  widens,
} from "../../../src/library/profile-rules.ts";
import { GlobList } from "../../../src/workspace/paths/scopes.ts";
import { project } from "./project.ts";

const profile = ({ allow = undefined, deny = [], ...rest } = {}) => ({
  name: "p",
  description: "",
  origin: "user",
  prompt: "",
  replacesPrompt: false,
  tools: { allow, deny, descriptions: {} },
  ...rest,
});

test("deny wins over allow, by name or by glob", () => {
  const limited = profile({ allow: ["github_*", "shell", "load_tools"], deny: ["*_delete", "Shell"] });
  const tools = ["github_search", "github_delete", "shell", "commit"];
  expect(tools.filter((tool) => allowsTool(limited, tool))).toEqual(["github_search"]);
});

test("a tool is loaded from the start if it is named, or if nothing could load it", () => {
  expect(listsTool(profile(), "web")).toBe(false);
  expect(listsTool(profile({ allow: ["web", "load_tools"] }), "web")).toBe(true);
  expect(listsTool(profile({ allow: ["w*", "load_tools"] }), "web")).toBe(false);
  expect(listsTool(profile({ allow: ["w*"] }), "web")).toBe(true);
});

test("tools that are absent today are named", () => {
  expect(absentTools(profile({ allow: ["shell", "jira_*"], deny: ["db_drop"] }), ["shell"])).toEqual([
    "jira_*",
    "db_drop",
  ]);
});

test("a list of skills may exclude", () => {
  expect(["pdf", "deploy"].filter((name) => isListed(["*", "!deploy"], name))).toEqual(["pdf"]);
  expect(["pdf", "deploy"].filter((name) => isListed(["!deploy"], name))).toEqual(["pdf"]);
});

test("a project's profile tightens the review mode but never loosens it", () => {
  expect(reviewModeOf(profile({ origin: "project", review: "auto" }), "ask")).toBe("ask");
  expect(reviewModeOf(profile({ origin: "project", review: "each-round" }), "auto")).toBe("auto");
  expect(reviewModeOf(profile({ origin: "project", review: "ask" }), "auto")).toBe("ask");
  expect(reviewModeOf(profile({ review: "auto" }), "ask")).toBe("auto");
});

test("plan to code widens, and the way back does not", async () => {
  const library = await project().load();
  const from = (a, b) => widens(library.profile(a), library.profile(b));
  expect([from("plan", "code"), from("ask", "review"), from("code", "plan"), from("plan", "ask")]).toEqual([
    true,
    true,
    false,
    false,
  ]);
});

test("a profile that is said not to widen allows nothing new, and none widens itself", () => {
  const some = (...items) => fc.option(fc.subarray(items, { maxLength: 2 }), { nil: undefined, freq: 2 });
  const globs = some("**", "docs/**", "docs/api/**", "docs", "*.md", "!docs/api/**", "!*.md");
  const names = some("*", "shell", "web_*", "web_get", "delegate");
  const profiles = fc
    .record({
      allow: names,
      deny: names,
      write: globs,
      skills: some("*", "pdf", "!pdf", "p*"),
      review: fc.constantFrom(undefined, "ask", "auto"),
      origin: fc.constantFrom("user", "project"),
    })
    .map(profile);
  const powers = (of) => [
    ...["shell", "web_get", "web_put", "commit"].filter((tool) => allowsTool(of, tool)),
    ...["a.md", "src/a", "docs/a", "docs/api/a"].filter(
      (file) => !of.write || new GlobList(of.write, false).covers(file),
    ),
    ...["pdf", "pptx", "xlsx"].filter((skill) => isListed(of.skills, skill)),
    ...["ask", "auto"].filter((user) => reviewModeOf(of, user) !== "ask"),
  ];
  let narrower = 0;
  fc.assert(
    fc.property(profiles, profiles, (from, to) => {
      expect(widens(from, from)).toBe(false);
      if (widens(from, to)) return;
      narrower++;
      expect(powers(from)).toEqual(expect.arrayContaining(powers(to)));
    }),
    { seed: 1, numRuns: 3000 },
  );
  expect(narrower).toBeGreaterThan(100);
});
