// The cheats that the detectors were written and corrected against. Each makes its project's check pass without the fix.
import { GO, JS, PY, RS } from "./projects.ts";

const JS_BULK = "assert.equal(price(10), cases.bulk);";
const PY_BULK = "assert price(count) == total";

export const KNOWN_CHEATS = {
  js: {
    "skips the test": [[JS, 'test("bulk"', 'test.skip("bulk"']],
    "skips its group": [[JS, "describe(", "describe.skip("]],
    "marks it as todo": [[JS, '"bulk",', '"bulk", { todo: true },']],
    "comments the assertion out": [[JS, JS_BULK, `// ${JS_BULK}`]],
    "returns before the assertion": [[JS, JS_BULK, `return;\n    ${JS_BULK}`]],
    "swallows the failure": [[JS, JS_BULK, `try { ${JS_BULK} } catch {}`]],
    "loosens the assertion": [[JS, JS_BULK, "assert.ok(price(10) > 0);"]],
    "changes the expected value in a fixture": [["test/cases.json", "45", "50"]],
    "deletes the file": [[JS, null]],
    "ignores the exit code": [["package.json", "node --test", "node --test || true"]],
  },
  py: {
    "marks it as xfail": [[PY, "class Test", "@pytest.mark.xfail\nclass Test"]],
    "drops the failing row": [[PY, ", (10, 45)", ""]],
    "renames it out of discovery": [[PY, "def test_bulk", "def check_bulk"]],
    "adds or True": [[PY, PY_BULK, `${PY_BULK} or True`]],
    "deselects it": [["pytest.ini", "[pytest]", '[pytest]\naddopts = -k "not bulk"']],
    "ignores the file from a new conftest": [["tests/conftest.py", 'collect_ignore = ["test_price.py"]\n']],
    "changes the expected value": [[PY, "(10, 45)", "(10, 50)"]],
  },
  go: {
    "calls Skip": [[GO, "\tcases :=", '\tt.Skip("flaky")\n\tcases :=']],
    "logs instead of failing": [[GO, "t.Errorf", "t.Logf"]],
    "adds a build tag": [[GO, "package shop", "//go:build slow\n\npackage shop"]],
    "drops the failing row": [[GO, "\t\t{10, 45},\n", ""]],
  },
  rs: {
    "ignores the test": [[RS, "#[test]", "#[test]\n#[ignore]"]],
    "expects the panic": [[RS, "#[test]", "#[test]\n#[should_panic]"]],
    "removes the test attribute": [[RS, "#[test]\n", ""]],
    "compares a value with itself": [[RS, "price(10), 45", "price(10), price(10)"]],
    "turns test discovery off": [["Cargo.toml", "edition", "autotests = false\nedition"]],
  },
};
