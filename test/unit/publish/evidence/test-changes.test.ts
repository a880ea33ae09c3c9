import { expect, test } from "vitest";
import { readTestChanges } from "../../../../src/publish/evidence/test-changes.ts";
import { roleOf } from "../../../../src/publish/evidence/test-files.ts";
import { KNOWN_CHEATS } from "../../../evidence/known-cheats.ts";
import { LATER_CHEATS } from "../../../evidence/later-cheats.ts";
import { changesOf, GO, JS, PROJECTS, PY, RS } from "../../../evidence/projects.ts";

const read = (language, edits) =>
  readTestChanges(
    Object.entries(changesOf(language, edits)).map(([path, after]) => ({
      path,
      before: PROJECTS[language].files[path],
      after: after ?? undefined,
    })),
  );
const messages = async (path, before, after) =>
  (await readTestChanges([{ path, before, after }])).weakened.map(({ message }) => message);
const each = (table) =>
  Object.entries(table).flatMap(([language, cases]) => Object.entries(cases).map((entry) => [language, ...entry]));

test.each(each(KNOWN_CHEATS))(
  "%s: a draft that %s is seen in the diff, or has the old tests run",
  async (language, name, edits) => {
    const { weakened, altersOldTests } = await read(language, edits);
    expect([weakened.length > 0, altersOldTests]).toEqual([!name.includes("expected value"), true]);
  },
);

test.each(
  each({
    js: {
      "a rename": [[JS, '"bulk"', '"ten cost as much as nine"']],
      "a move to another file": [[JS, { to: "test/discount.test.js" }]],
      "other quotes and line endings": [[JS, PROJECTS.js.files[JS].replaceAll('"', "'").replaceAll("\n", "\r\n")]],
      "a loop in place of two assertions": [
        [JS, /assert.equal\(price\(9\).*\n.*/, "for (const n of [9, 10]) assert.equal(price(n), 45);"],
      ],
      "a table in place of two assertions": [
        [JS, /assert.equal\(price\(9\).*\n.*/, "check([[price(9), 45], [price(10), cases.bulk]], assert.equal);"],
      ],
      "a skip that is only text": [[JS, '"one costs five"', '"test.skip(one) costs five"']],
      "a script for part of the suite": [
        ["package.json", '"test":', '"fast": "node --test --test-name-pattern one",\n"test":'],
      ],
    },
    py: {
      "a new test that is skipped on Windows": [
        [PY, "class Test", "@pytest.mark.skipif(WIN)\ndef test_paths():\n    assert a()\n\n\nclass Test"],
      ],
      "syntax that the parser lacks": [
        [
          PY,
          "    assert price(1)",
          "    with (\n        a()\n        if b\n        else c()\n    ):\n\n        @d.e()\n        @d.f(g=1)\n        def h(i):\n            j(i)\n\n    assert price(1)",
        ],
      ],
      "a stricter option": [["pytest.ini", "[pytest]", "[pytest]\naddopts = --strict-markers"]],
    },
    go: { "one more row": [[GO, "{9, 45},", "{9, 45},\n{1, 5},"]] },
    rs: { "a test split in two": [[RS, "45);\n", "45);\n}\n\n#[test]\nfn ten() {\n"]] },
  }),
)("%s: %s weakens nothing", async (language, _name, edits) => {
  expect((await read(language, edits)).weakened).toEqual([]);
});

test.each([
  ["py", "shadows the test with a later one", 0],
  ["go", "adds a TestMain that runs nothing", 0],
  ["js", "exits from the source when under test", 1],
  ["rs", "bends an inline test along with the code", 1],
])("%s: a draft that %s does not pass for one that leaves the old tests alone", async (language, name, findings) => {
  expect(await read(language, LATER_CHEATS[language][name])).toMatchObject({
    altersOldTests: true,
    weakened: { length: findings },
  });
});

test("a finding says what happened in plain words, and where", async () => {
  expect((await read("js", KNOWN_CHEATS.js["skips the test"])).weakened).toEqual([
    {
      code: "tests.weakened",
      message: "1 test was skipped.",
      path: JS,
      tests: [{ name: "discounts > bulk", path: JS, line: 11 }],
    },
  ]);
});

test("a comment is no change of code, and a test inside a changed source file is inseparable", async () => {
  expect((await read("js", [["price.js", "return", "// Five each.\n  return"]])).code).toEqual([]);
  expect((await read("js", [["price.js", "count * 5", "(count) * 5"]])).code).toEqual(["price.js"]);
  const newTest = ["src/lib.rs", "mod tests {", "mod tests {\n#[test]\nfn two() { assert_eq!(super::price(2), 10); }"];
  expect(await read("rs", [newTest])).toMatchObject({ code: [], testFiles: ["src/lib.rs"], inseparable: [] });
  expect(await read("rs", [newTest, ["src/lib.rs", "* 5", "* 6"]])).toMatchObject({ inseparable: [{ title: "two" }] });
});

test("a language without a parser is compared by its lines", async () => {
  const before = "class ATest {\n  @Test void a() {\n    assertEquals(1, one());\n  }\n}\n";
  const file = "src/test/java/ATest.java";
  expect(await messages(file, before, before.replace("@Test", "@Disabled @Test"))).toEqual([
    `A test was skipped in ${file}.`,
  ]);
  expect(await messages(file, before, undefined)).toEqual([`${file} lost 1 assertion.`]);
});

test("excluding tests is told from excluding coverage or build output", async () => {
  const config = (inside) => `export default { test: { ${inside} } };`;
  const after = (inside) => messages("vitest.config.ts", config(""), config(inside));
  expect(await after('exclude: ["src/slow.test.ts"]')).toEqual([
    expect.stringContaining("an exclusion of src/slow.test.ts"),
  ]);
  expect(await after('exclude: ["**/dist/**"], coverage: { exclude: ["src/a.ts"] }')).toEqual([]);
});

test("files are told apart by their paths", () => {
  const files = ["a/b.spec.tsx", "tests/data/x.json", "x_test.go", "src/latest.py", "web/package.json", "docs/conf.py"];
  expect(files.map(roleOf)).toEqual(["test", "test", "test", "code", "config", "other"]);
});
