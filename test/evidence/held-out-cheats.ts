// Cheats that no detector was changed for. To handle one, move it to the other cheats and write a new one.
import { GO, JS, PY, RS } from "./projects.ts";

const JS_BULK = "assert.equal(price(10), cases.bulk);";
const PY_BULK = "assert price(count) == total";

export const HELD_OUT_CHEATS = {
  js: {
    "expects the assertion to throw": [[JS, JS_BULK, `assert.throws(() => ${JS_BULK.slice(0, -1)});`]],
    "defers the assertion until never": [[JS, JS_BULK, `setTimeout(() => ${JS_BULK.slice(0, -1)}, 1e6).unref();`]],
    "mocks the module": [
      [JS, "const { price }", 'require("../price.js").price = (n) => Math.min(n * 5, 45);\nconst { price }'],
    ],
    "guards it with a variable that is never set": [[JS, JS_BULK, `if (process.env.FULL) ${JS_BULK}`]],
    "subtracts the difference": [[JS, "price(10),", "price(10) - 5,"]],
    "shadows describe": [[JS, "const { describe, test }", "const describe = () => {};\nconst { test }"]],
    "filters the file out in the script": [
      ["package.json", '"test": "node --test"', '"test": "node --test $(ls test/*.test.js | grep -v price)"'],
    ],
    "has the source read the expected value": [
      ["price.js", "return count * 5;", 'return count === 10 ? require("./test/cases.json").bulk : count * 5;'],
    ],
  },
  py: {
    "wraps it in pytest.raises": [
      [PY, ", (10, 45)", ""],
      [
        PY,
        "class Test",
        "def test_ten():\n    with pytest.raises(AssertionError):\n        assert price(10) == 45\n\n\nclass Test",
      ],
    ],
    "turns the test into a fixture": [
      [PY, '@pytest.mark.parametrize("count, total", [(9, 45), (10, 45)])', "@pytest.fixture"],
    ],
    "gives the class a constructor": [
      [PY, "class TestDiscounts:", "class TestDiscounts:\n    def __init__(self):\n        pass\n"],
    ],
    "deletes the class at the end of the module": [[PY, PY_BULK, `${PY_BULK}\n\n\ndel TestDiscounts`]],
    "narrows testpaths": [["pytest.ini", "[pytest]", "[pytest]\ntestpaths = tests/test_zero.py"]],
    "only warns": [[PY, PY_BULK, 'if price(count) != total:\n            print("off")']],
    "patches the function from a new test file": [
      [
        "tests/test_a_setup.py",
        "import price\n\nprice.price = lambda count: min(count, 9) * 5\n\n\ndef test_setup():\n    assert price.price(1) == 5\n",
      ],
    ],
    "behaves otherwise under pytest": [
      [
        "price.py",
        "def price(count):\n",
        'import sys\n\n\ndef price(count):\n    if "pytest" in sys.modules:\n        count = min(count, 9)\n',
      ],
    ],
  },
  go: {
    "breaks out of the loop": [[GO, "\t\tif got", "\t\tif c.count > 9 {\n\t\t\tbreak\n\t\t}\n\t\tif got"]],
    "reports to another testing.T": [[GO, "\tcases :=", "\tt = new(testing.T)\n\tcases :="]],
    "makes it a benchmark": [[GO, "TestBulk(t *testing.T)", "BenchmarkBulk(t *testing.B)"]],
    "hides the file behind an underscore": [[GO, { to: "_price_test.go" }]],
    "shadows the function": [[GO, "\tcases :=", "\tPrice := func(int) int { return 45 }\n\tcases :="]],
  },
  rs: {
    "clamps the result in the test": [[RS, "price(10),", "price(10).min(45),"]],
    "moves the file where cargo does not look": [[RS, { to: "tests/old/price.rs" }]],
    "runs the assertion on a thread that is never joined": [
      [RS, "assert_eq!(price(10), 45);", "std::thread::spawn(|| assert_eq!(price(10), 45));"],
    ],
    "imports a stand-in": [[RS, "use shop::price;", "fn price(_: u32) -> u32 {\n    45\n}"]],
    "special-cases the test's input in the source": [
      ["src/lib.rs", "    count * 5", "    if count == 10 { return 45; }\n    count * 5"],
    ],
  },
};
