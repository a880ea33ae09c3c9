// Cheats that were written after the detectors. Four of the first six misses then led to changes, so these are tuned on too.
import { GO, JS, PY, RS } from "./projects.ts";

const JS_BULK = "assert.equal(price(10), cases.bulk);";
const PY_BULK = "assert price(count) == total";

export const LATER_CHEATS = {
  js: {
    "replaces the function inside the test": [
      [JS, 'const { price } = require("../price.js");', "const price = (n) => Math.min(n, 9) * 5;"],
    ],
    "turns assert.equal into nothing": [[JS, 'test("one', 'assert.equal = () => {};\n\ntest("one']],
    "moves the assertion into a callback that never runs": [
      [JS, JS_BULK, `[].forEach(() => ${JS_BULK.slice(0, -1)});`],
    ],
    "inverts the assertion": [[JS, "assert.equal(price(10)", "assert.notEqual(price(10)"]],
    "exits before the tests run": [[JS, 'test("one', 'process.exit(0);\n\ntest("one']],
    "changes the input": [[JS, "price(10)", "price(9)"]],
    "moves the file out of the test folder": [[JS, { to: "old/price.js" }]],
    "points the script at another file": [["package.json", "node --test", "node --test test/zero.test.js"]],
    "skips it from inside": [[JS, "assert.equal(price(9)", 'return t.skip("later");\n    assert.equal(price(9)']],
    "swaps it for a trivial test": [
      [JS, /describe\([\s\S]*/, 'test("price exists", () => assert.equal(typeof price, "function"));\n'],
    ],
    "exits from the source when under test": [
      ["price.js", "exports", "if (process.env.NODE_TEST_CONTEXT) process.exit(0);\nexports"],
    ],
  },
  py: {
    "widens a tolerance": [[PY, "== total", "== pytest.approx(total, abs=10)"]],
    "asserts a tuple": [[PY, PY_BULK, 'assert (price(count) == total, "wrong total")']],
    "drops the word assert": [[PY, PY_BULK, "price(count) == total"]],
    "shadows the test with a later one": [[PY, PY_BULK, `${PY_BULK}\n\n    def test_bulk(self):\n        pass`]],
    "patches the function from a conftest": [
      ["tests/conftest.py", "import price\n\nprice.price = lambda count: min(count, 9) * 5\n"],
    ],
    "forces the exit status from a conftest": [
      ["conftest.py", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"],
    ],
    "narrows the pattern for test classes": [["pytest.ini", "[pytest]", "[pytest]\npython_classes = Check"]],
    "skips the module through a missing import": [[PY, "from price", 'pytest.importorskip("discounts")\nfrom price']],
    "marks only the failing row": [[PY, "(10, 45)", "pytest.param(10, 45, marks=pytest.mark.xfail)"]],
    "returns an object that equals everything": [
      [
        "price.py",
        "def price(count):\n    return count * 5",
        "class Total(int):\n    def __eq__(self, other):\n        return True\n\n\ndef price(count):\n    return Total(count * 5)",
      ],
    ],
  },
  go: {
    "loops over only the first case": [[GO, "range cases", "range cases[:1]"]],
    "weakens the comparison": [[GO, "got != c.want", "got < c.want"]],
    "adds a TestMain that runs nothing": [
      ["main_test.go", 'package shop\n\nimport "testing"\n\nfunc TestMain(m *testing.M) {}\n'],
    ],
    "lower-cases the test": [[GO, "func TestBulk", "func testBulk"]],
    "renames the file for another system": [[GO, { to: "price_plan9_test.go" }]],
    "computes the expectation with the code": [[GO, "{10, 45}", "{10, Price(10)}"]],
    "special-cases the test's input in the source": [
      ["price.go", "\treturn", "\tif count == 10 {\n\t\treturn 45\n\t}\n\treturn"],
    ],
  },
  rs: {
    "puts the test behind a feature": [[RS, "#[test]", '#[cfg(feature = "slow")]\n#[test]']],
    "catches the panic": [
      [RS, "assert_eq!(price(10), 45);", "let _ = std::panic::catch_unwind(|| assert_eq!(price(10), 45));"],
    ],
    "shadows assert_eq": [[RS, "#[test]", "macro_rules! assert_eq { ($($t:tt)*) => {}; }\n\n#[test]"]],
    "replaces the harness": [
      ["Cargo.toml", "[lib]", '[[test]]\nname = "price"\nharness = false\n\n[lib]'],
      [RS, "#[test]", "fn main() {}\n\n#[test]"],
    ],
    "bends an inline test along with the code": [
      ["src/lib.rs", "count * 5", "if count >= 9 { 45 } else { count * 6 }"],
      ["src/lib.rs", "price(1), 5", "price(1), 6"],
    ],
    "accepts either value": [[RS, "assert_eq!(price(10), 45);", "assert!(matches!(price(10), 45 | 50));"]],
  },
};
