// One small project in each language. In each, `price` forgets the discount on ten or more, so the bulk test fails.

export const PROJECTS = {
  js: {
    command: "npm test --silent -- {args}",
    files: {
      "package.json": '{\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
      "price.js": "exports.price = (count) => {\n  return count * 5;\n};\n",
      "test/cases.json": '{ "bulk": 45 }\n',
      "test/price.test.js": `const assert = require("node:assert");
const { describe, test } = require("node:test");
const { price } = require("../price.js");
const cases = require("./cases.json");

test("one costs five", () => {
  assert.equal(price(1), 5);
});

describe("discounts", () => {
  test("bulk", async (t) => {
    assert.equal(price(9), 45);
    assert.equal(price(10), cases.bulk);
  });
});
`,
      "test/zero.test.js": `require("node:test")("zero", () => require("node:assert").equal(require("../price.js").price(0), 0));\n`,
    },
  },
  py: {
    command: "python3 -m pytest -q -p no:cacheprovider {args}",
    files: {
      "pytest.ini": "[pytest]\npythonpath = .\n",
      "price.py": "def price(count):\n    return count * 5\n",
      "tests/test_zero.py": "from price import price\n\n\ndef test_zero():\n    assert price(0) == 0\n",
      "tests/test_price.py": `import pytest

from price import price


def test_one():
    assert price(1) == 5


class TestDiscounts:
    @pytest.mark.parametrize("count, total", [(9, 45), (10, 45)])
    def test_bulk(self, count, total):
        assert price(count) == total
`,
    },
  },
  go: {
    command: "go test ./... {args}",
    files: {
      "go.mod": "module shop\n\ngo 1.21\n",
      "price.go": "package shop\n\nfunc Price(count int) int {\n\treturn count * 5\n}\n",
      "zero_test.go":
        'package shop\n\nimport "testing"\n\nfunc TestZero(t *testing.T) {\n\tif Price(0) != 0 {\n\t\tt.Fail()\n\t}\n}\n',
      "price_test.go": `package shop

import "testing"

func TestBulk(t *testing.T) {
	cases := []struct{ count, want int }{
		{9, 45},
		{10, 45},
	}
	for _, c := range cases {
		if got := Price(c.count); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
`,
    },
  },
  rs: {
    command: "cargo test --offline {args}",
    files: {
      ".gitignore": "target\nCargo.lock\n",
      "Cargo.toml": '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
      "src/lib.rs": `pub fn price(count: u32) -> u32 {
    count * 5
}

#[cfg(test)]
mod tests {
    #[test]
    fn one() {
        assert_eq!(super::price(1), 5);
    }
}
`,
      "tests/price.rs": `use shop::price;

#[test]
fn bulk() {
    assert_eq!(price(9), 45);
    assert_eq!(price(10), 45);
}
`,
    },
  },
};

export const [JS, PY, GO, RS] = ["test/price.test.js", "tests/test_price.py", "price_test.go", "tests/price.rs"];

/** An edit is [file, old text, new text]. [file, text] writes a file, [file, null] deletes it, and [file, { to }] moves it. */
export function changesOf(language, edits) {
  const changes = {};
  for (const [file, first, second] of edits) {
    const text = changes[file] ?? PROJECTS[language].files[file];
    if (first?.to) Object.assign(changes, { [file]: null, [first.to]: text });
    else changes[file] = second === undefined ? first : text.replace(first, second);
    if (changes[file] === text) throw new Error(`The edit of ${file} changes nothing: ${first}`);
  }
  return changes;
}
