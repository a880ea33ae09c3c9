import fs from "node:fs";
import { expect, test } from "vitest";
import { mayReadIn } from "../../../../src/sandbox/processes/named-paths.ts";
import { Approvals } from "../../../../src/storage/approvals.ts";
import { COMMAND_RULE, judgeCommand } from "../../../../src/tools/commands/command-rules.ts";
import { commandParts } from "../../../../src/tools/commands/command-words.ts";
import { onlyReads } from "../../../../src/tools/commands/reading-commands.ts";
import { scratch } from "../../../support/scratch.ts";
import { workspaceWith } from "../../../support/workspace.ts";

async function judge(command, rules = [], dialect = "posix") {
  const approvals = new Approvals(scratch().dir);
  for (const rule of rules) await approvals.add(COMMAND_RULE, rule);
  return judgeCommand(command, dialect, approvals);
}

test.each([
  "npm test",
  "npm  test -- --run a.test.js",
  "npm test -- -t 'a; b && c'",
  'npm "test" -- src/*.js',
  "npm test && git status",
  "npm test; git status --short",
  "npm test 2>&1",
  "npm test >/dev/null 2>&1 && git status 2> /dev/null",
  "npm test &>/dev/null </dev/null",
  "CI=1 NODE_ENV=test DEBUG='app:*' npm test",
])("rules for npm test and git status allow %j", async (command) => {
  expect(await judge(command, ["npm test", "git status"])).toEqual({ kind: "allowed" });
});

test.each([
  "npm testing",
  "npm",
  "./npm test",
  "npm t*",
  "npm test && touch x",
  "npm test || touch x",
  "npm test; touch x",
  "npm test | tee x",
  "npm test & touch x",
  "npm test\ntouch x",
  "npm test\rtouch x",
  "npm test # a\ntouch x",
  "npm test > x",
  "npm test >> x",
  "npm test &> x",
  "npm test < x",
  "npm test <<< x",
  "npm test $(touch x)",
  'npm test "$(touch x)"',
  "npm test `touch x`",
  "npm test <(touch x)",
  "npm test $HOME",
  "npm test {a,b}",
  "npm test *(e:x:)",
  "npm test 2>&1 > x",
  "npm test >& x",
  "npm test > /dev/null/../x",
  "PATH=bin npm test",
  "NODE_OPTIONS=--require=x npm test",
  "LD_PRELOAD=x.so npm test",
  "npm_config_script_shell=x npm test",
  "DATABASE_URL=postgres://production/db npm test",
  "CI=1; npm test",
  "npm test --script-shell=x",
  "env CI=1 npm test",
  "(npm test)",
  "npm() { touch x; }; npm test",
  "npm test 'unclosed",
  "npm test &&",
  `npm test ${"a".repeat(5000)}`,
])("a rule for npm test does not allow %j", async (command) => {
  expect((await judge(command, ["npm test"])).kind).toBe("ask");
});

test.each([
  ["npm test -- a.js", ["npm test"]],
  ["npm run build --watch", ["npm run build"]],
  ["npx vitest run a", ["npx vitest"]],
  ["python -m pytest -x", ["python -m pytest"]],
  ["node scripts/gen.js --all", ["node scripts/gen.js"]],
  ["cargo build && cargo test", ["cargo build", "cargo test"]],
  ["git stash list", ["git stash list"]],
  ["git branch -a", ["git branch"]],
  ["gh pr view 12", ["gh pr view"]],
  ["docker image ls", ["docker image ls"]],
  ["git branch -D old", []],
  ["git stash clear", []],
  ["node -e 1", []],
  ["bash -c ls", []],
  ["rm -rf build", []],
  ["sudo npm test", []],
  ["git push origin", []],
  ["git -C x status", []],
  ["npm test && rm x", []],
])("%j offers to always allow %j", async (command, offer) => {
  expect(await judge(command)).toEqual({ kind: "ask", offer });
});

test.each([
  ["git stash", "git stash list", ["git stash clear", "git stash drop", "git stash", "git stash pop"]],
  [
    "git branch",
    "git branch -vv --list 'fix*'",
    ["git branch -D x", "git branch -M x", "git branch -v x", "git branch --del x"],
  ],
  ["git tag", "git tag", ["git tag -d v1", "git tag -f v1"]],
  ["git remote", "git remote -v", ["git remote remove origin", "git remote set-url origin x"]],
  ["git reflog", "git reflog -5", ["git reflog expire --all"]],
  ["git diff", "git diff HEAD -- a.txt", ["git diff --output=a.txt", "git diff --no-index a b"]],
  ["git commit", "git commit -am 'drop it'", ["git commit --amend", "git commit --am"]],
  ["git switch", "git switch main", ["git switch -f main", "git switch --discard-changes main"]],
  ["gh pr view", "gh pr view 2", ["gh pr merge 2"]],
  ["docker compose up", "docker compose up -d", ["docker compose down"]],
  ["cargo test", "cargo test remove", ["cargo publish"]],
  ["go test", "go test ./...", ["go test -exec x"]],
  ["make lint", "make lint", ["make lint deploy"]],
])("a rule for %s allows %j and not %j", async (rule, allowed, others) => {
  const verdicts = await Promise.all([allowed, ...others].map((command) => judge(command, [rule])));
  expect(verdicts.map(({ kind }) => kind)).toEqual(["allowed", ...others.map(() => "ask")]);
});

test("a rule does not let a command read what the file tools would not", async () => {
  const files = { ".env": "A=1", "sub/a.txt": "", "hidden.txt": "", ".drydockignore": "hidden.txt\n" };
  const { draft, disk } = await workspaceWith(files);
  fs.symlinkSync("../.env", disk.at("sub/link"));
  const approvals = new Approvals(scratch().dir);
  for (const rule of ["grep", "head", "git show", "npm test"]) await approvals.add(COMMAND_RULE, rule);
  const kindOf = async (command) => (await judgeCommand(command, "posix", approvals, mayReadIn(draft, "sub"))).kind;
  for (const command of ["grep -n /api/ a.txt", "npm test | grep -i fail | head -5", "git show HEAD:sub/a.txt"]) {
    expect([command, await kindOf(command)]).toEqual([command, "allowed"]);
  }
  const outside = scratch({ "notes.txt": "" }).at("notes.txt");
  for (const words of ["../.env", "link", "../hidden.txt", "-rn ..", "--recursive", "../.e*", outside, "-f../.env"]) {
    expect([words, await kindOf(`grep A ${words}`)]).toEqual([words, "ask"]);
  }
  expect([await kindOf("git show HEAD:.env"), await kindOf("npm test --env-file=../.env")]).toEqual(["ask", "ask"]);
});

test.each([
  ["git status --short && git --no-pager diff HEAD | head -50", true],
  ["ls -la src; cat a.txt 2>/dev/null | wc -l", true],
  ["git stash list", true],
  ["git diff --output=x", false],
  ["git branch new", false],
  ["git status && npm test", false],
  ["sort -o a a", false],
  ["find . -name x -delete", false],
  ["tail -f log", false],
])("%j only reads: %s", async (command, expected) => {
  expect((await commandParts(command, "posix")).every(onlyReads)).toBe(expected);
});

test.each(["powershell", "fish"])("in %s only plain words can match a rule", async (dialect) => {
  expect((await judge("npm test --silent", ["npm test"], dialect)).kind).toBe("allowed");
  expect((await judge("npm test 2>&1", ["npm test"], dialect)).kind).toBe("allowed");
  expect((await judge("npm test (touch x)", ["npm test"], dialect)).kind).toBe("ask");
  expect((await judge("npm test; npm test", ["npm test"], dialect)).kind).toBe("ask");
});

test("a rule is shared by windows, and revoking it holds in all of them", async () => {
  const { dir } = scratch();
  const [one, two] = [new Approvals(dir), new Approvals(dir)];
  await one.add(COMMAND_RULE, "npm test");
  expect(await two.list()).toEqual([{ kind: COMMAND_RULE, value: "npm test", label: "npm test" }]);
  await two.revoke(COMMAND_RULE, "npm test");
  expect((await judgeCommand("npm test", "posix", one)).kind).toBe("ask");
});

test("a damaged rule allows nothing", async () => {
  const folder = scratch();
  const approvals = new Approvals(folder.dir);
  await approvals.add(COMMAND_RULE, "npm test");
  for (const name of fs.readdirSync(folder.at("approvals"))) folder.write(`approvals/${name}`, '{"kind":"comm');
  expect(await approvals.list()).toEqual([]);
});
