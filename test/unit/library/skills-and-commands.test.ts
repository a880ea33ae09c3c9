// biome-ignore-all lint/suspicious/noTemplateCurlyInString: prompt files have such slots
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { loadLibrary } from "../../../src/library/library.ts";
import { scratch } from "../../support/scratch.ts";
import { failure, markdown, project, withLinks } from "./project.ts";

const skill = (description, more = "") => markdown(`description: ${description}${more}`, "STEPS\n");
const catalogue = (library, profile = "code", maxChars = undefined) =>
  library.prompt(library.profile(profile), maxChars).text;

test("skills come from every folder, the nearest name wins, and the prompt has no bodies", async () => {
  const { options } = project(
    {
      ".drydock/skills/a/SKILL.md": skill("Ours"),
      ".agents/skills/b/skill.md": skill("Use when: b"),
      ".claude/skills/a/SKILL.md": skill("Hidden"),
      ".github/skills/office/c/SKILL.md": skill(
        ">-\n  Folded\n  text",
        "\nallowed-tools: Bash(git:*) Read\nmetadata:\n  v: 1",
      ),
    },
    { "skills/debug/SKILL.md": "# Title\n\nMy own way.\n" },
  );
  const extra = scratch({ "d/SKILL.md": skill("Contributed") });
  const library = await loadLibrary({ ...options, extraSkillDirs: [extra.at("d")] });
  expect(library.problems).toEqual([]);
  expect(catalogue(library).split("\n").slice(1, 6)).toEqual([
    "- @skills/a/SKILL.md: Ours",
    "- @skills/b/skill.md: Use when: b",
    "- @skills/c/SKILL.md: Folded text",
    "- @skills/debug/SKILL.md: My own way.",
    "- @skills/d/SKILL.md: Contributed",
  ]);
  expect(catalogue(library)).not.toContain("STEPS");
});

test("a profile's list limits both the catalogue and the mounts", async () => {
  const { load, disk } = project({
    ".drydock/skills/a/SKILL.md": skill("A"),
    ".drydock/skills/b/SKILL.md": skill("B"),
    ".drydock/profiles/one.md": markdown("skills: a"),
  });
  const library = await load();
  expect(library.mounts(library.profile("one"))).toEqual([{ name: "@skills/a", dir: disk.at(".drydock/skills/a") }]);
  expect(catalogue(library, "one").match(/@skills\/\w+/g)).toEqual(["@skills/a"]);
  expect(catalogue(library, "lean").match(/@skills\/\w+/g)).toEqual(["@skills/a", "@skills/b"]);
});

test("a skill may be for the user only or the model only", async () => {
  const library = await project({
    ".claude/skills/deploy/SKILL.md": skill("D", "\ndisable-model-invocation: true"),
    ".claude/skills/lore/SKILL.md": skill("L", "\nuser-invocable: false"),
  }).load();
  expect(catalogue(library).match(/deploy|lore/g)).toEqual(["lore"]);
  expect(library.commands.map(({ name }) => name).filter((name) => /deploy|lore/.test(name))).toEqual(["deploy"]);
});

test("many skills share the catalogue's budget", async () => {
  const files = Array.from({ length: 200 }, (_, n) => [`.drydock/skills/s${n}/SKILL.md`, skill("word ".repeat(300))]);
  const library = await project(Object.fromEntries(files)).load();
  expect(catalogue(library).length).toBeLessThan(16_200);
  expect(catalogue(library).match(/@skills\/s\d/g)).toHaveLength(200);
  expect(catalogue(library, "code", 3000)).toMatch(/^.{500,1100}more under @skills\/$/s);
});

test("a broken or misplaced skill is reported, and invoking it is an error", async () => {
  const library = await project({
    ".drydock/skills/debug/SKILL.md": "---\nname: debug\n",
    ".drydock/skills/loose.md": skill("Loose"),
    ".drydock/skills/README.md": "About.",
  }).load();
  expect(library.problems.map(({ severity }) => severity)).toEqual(["error", "notice"]);
  await expect(library.expand("/debug it")).rejects.toMatchObject(
    failure("command.broken", /SKILL.md:1: .*never closed/),
  );
});

withLinks("a skill's folder may be a link, as installers make them", async () => {
  const { load, disk, home } = project({ ".claude/skills/.keep": "" }, { "store/x/SKILL.md": skill("Linked") });
  fs.symlinkSync(home.at("store/x"), disk.at(".claude/skills/x"));
  expect((await load()).skills[0]).toMatchObject({ name: "x", dir: home.at("store/x") });
});

test("/name invokes a skill, and a long one is read instead of pasted", async () => {
  const library = await project({
    ".drydock/skills/pdf-main/SKILL.md": skill("P", "\nname: pdf"),
    ".drydock/skills/long/SKILL.md": markdown("description: L", "x".repeat(30_000)),
  }).load();
  expect(await library.expand("/pdf a.pdf")).toEqual({
    skill: "pdf-main",
    text: expect.stringMatching(/STEPS\n\na.pdf$/),
  });
  expect((await library.expand("/long")).text).toBe("Read @skills/long/SKILL.md and follow it.");
});

test.each(["init", "debug", "setup-checks", "write-skill"])(
  "the built-in /%s ends with the user's words",
  async (name) => {
    expect((await (await project().load()).expand(`/${name} for herons`)).text).toMatch(/.{200}\n\nfor herons$/s);
  },
);

test.each([
  ["Greet $ARGUMENTS, $ARGUMENTS.", "/c the $& $ARGUMENTS", "Greet the $& $ARGUMENTS, the $& $ARGUMENTS."],
  ["Greet $ARGUMENTS.", "/C", "Greet ."],
  ["Greet.", " /c\ntwo\n  lines\n", "Greet.\n\ntwo\n  lines"],
  ["Move $ARGUMENTS[0] to $ARGUMENTS[1].", '/c "a b" c', "Move a b to c."],
  ["Open $ARGUMENTS[0].", "/c a quickly", "Open a.\n\na quickly"],
  ["Explain \\$ARGUMENTS and awk's $1.", "/c now", "Explain $ARGUMENTS and awk's $1.\n\nnow"],
])("%j with %j", async (template, input, text) => {
  expect(await (await project({ ".drydock/commands/c.md": template }).load()).expand(input)).toEqual({ text });
});

const expand = async (template, args) =>
  (await project({ ".claude/commands/c.md": template }).load()).expand(`/c ${args}`);

test.each([
  ["Fix $1 at priority $2.", '12 "very high"', "Fix 12 at priority very high."],
  ["Move $0 to $1.", "a b", "Move a to b."],
  ["Fix $1: $ARGUMENTS", "12 $2", "Fix 12: 12 $2"],
  ["Fix $1 and $2.", "12", "Fix 12 and $2."],
  ["Spend $1.50, $1,000, $1M or \\$1 on $1.", "tea", "Spend $1.50, $1,000, $1M or $1 on tea."],
  ["```sh\nv=$1\n```", "2.0", "```sh\nv=$1\n```\n\n2.0"],
  [markdown("arguments: [from, to]", "Move $from to $to in $HOME."), "a b", "Move a to b in $HOME."],
  ["Make ${input:form:A name} in ${input:dir}.", "Login src/my forms", "Make Login in src/my forms."],
  ["Make ${input:form} in ${input:dir}, ${input:form}.", 'dir="a b" Login', "Make Login in a b, Login."],
  ["Make ${input:form}.", "", "Make [form: not given]."],
  ["Say $ARGUMENTS", "!`rm x`", "Say !`rm x`"],
])("another agent's %j with %j", async (template, args, text) => {
  expect(await expand(template, args)).toEqual({ text });
});

test("a command names the files that it refers to, but not e-mail addresses or code", async () => {
  const { files } = await expand("Compare @$1 with @docs/a.md. Mail me@x.org about `@b.md`.\n```\n@c.md\n```", "x.ts");
  expect(files).toEqual(["x.ts", "docs/a.md"]);
});

test.skipIf(process.platform === "win32").each([
  ['echo "$ARGUMENTS"', "$(echo no); 'a' `echo no`", "$(echo no); 'a' `echo no`"],
  ["echo '<$ARGUMENTS>'", "it's; echo no", "<it's; echo no>"],
  ["echo $2 $ARGUMENTS[0] | awk '{print $1}'", "a b;echo", "b;echo"],
  [`echo "it's $1"`, "a", "it's a"],
])("arguments stay text in the command %j", async (command, args, output) => {
  const { text, commands } = await expand(`See !\`${command}\`.`, args);
  expect(text).toContain(`See \`${command}\`.`);
  expect(execFileSync("bash", ["-c", commands[0].script]).toString()).toBe(`${output}\n`);
});

test("other agents' commands work unchanged", async () => {
  const library = await project({
    ".claude/commands/git/fix.md": markdown(
      "allowed-tools: Bash(git add:*), Read\nargument-hint: [issue] [priority]\ndescription: Fix",
      "A",
    ),
    ".github/prompts/form.prompt.md": markdown("agent: 'agent'\ntools: ['search/codebase']\ndescription: 'Form'", "B"),
    ".cursor/commands/tidy up.md": "C",
    ".clinerules/workflows/ship.md": "D",
    ".drydock/commands/audit.md": markdown("profile: review", "E"),
  }).load();
  expect(library.problems).toEqual([]);
  const inputs = ["/git:fix", "/fix", "/form", "/tidy-up", "/ship", "/audit"];
  expect(await Promise.all(inputs.map(library.expand))).toEqual([
    ...[..."AABCD"].map((text) => ({ text })),
    { text: "E", profile: "review" },
  ]);
  expect(library.commands.filter(({ name }) => name.endsWith("fix"))).toEqual([
    { name: "git:fix", description: "Fix" },
  ]);
});

test.each(["/init/main.c is slow", "/unknown x", "run /init", "/", "", "/constructor"])(
  "%j is not a command",
  async (input) => {
    expect(await (await project().load()).expand(input)).toBeUndefined();
  },
);
