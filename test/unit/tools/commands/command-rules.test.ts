import fs from "node:fs";
import { expect, test } from "vitest";
import { Approvals } from "../../../../src/storage/approvals.ts";
import { COMMAND_RULE, judgeCommand } from "../../../../src/tools/commands/command-rules.ts";
import { scratch } from "../../../support/scratch.ts";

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
  "CI=1 npm test",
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

test.each(["powershell", "fish"])("in %s only plain words can match a rule", async (dialect) => {
  expect((await judge("npm test --silent", ["npm test"], dialect)).kind).toBe("allowed");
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
