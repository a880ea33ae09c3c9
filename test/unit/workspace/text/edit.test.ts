import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { applyEdits } from "../../../../src/workspace/text/edit.ts";

const editAll = async (before, edits) => Buffer.from(await applyEdits(Buffer.from(before), edits)).toString();
const edit = (before, oldText, newText, replaceAll = false) => editAll(before, [{ oldText, newText, replaceAll }]);
const failure = (...args) =>
  edit(...args).then(
    (text) => ({ code: "applied", text }),
    (error) => error,
  );
const gives = async (_, before, oldText, newText, after) => expect(await edit(before, oldText, newText)).toBe(after);

describe("line endings", () => {
  test.each([
    ["CRLF", "a\r\nx\r\ny\r\n", "x\ny", "X\nY\nZ", "a\r\nX\r\nY\r\nZ\r\n"],
    ["CR", "a\rx\ry\r", "x\ny", "x\nn\ny", "a\rx\rn\ry\r"],
    ["CRLF in the edit only", "x\ny\n", "x\r\ny", "X\r\nY", "X\nY\n"],
    ["mixed, changed lines", "a\r\nb\nc\r\nd\n", "a\nb\nc", "A\nB\nC", "A\r\nB\nC\r\nd\n"],
    ["mixed, a line added at the end", "a\r\nb\nc\r\n", "a\nb", "a\nb\nn", "a\r\nb\nn\nc\r\n"],
    ["a quote that begins with a break", "a\r\nb\r\n", "\nb", "\nB", "a\r\nB\r\n"],
    ["no final newline", "a\nb", "b\n", "B\nC\n", "a\nB\nC"],
    ["no final newline, last line deleted", "a\r\nb", "b\n", "", "a"],
    ["a BOM", "\ufeffx=1", "x=1", "x=2", "\ufeffx=2"],
    ["a BOM echoed back", "\ufeffx=1\n", "\ufeffx=1", "\ufeffx=2", "\ufeffx=2\n"],
    ["an empty file", "", "", "a\n", "a\n"],
  ])("stay with %s", gives);

  test("do not hide a place from replace_all", async () => {
    expect(await edit("a\nb\n-\na\r\nb\r\n", "a\nb", "c\nd", true)).toBe("c\nd\n-\nc\r\nd\r\n");
  });
});

describe("the ladder", () => {
  test.each([
    ["nothing, when there is an exact match", "a  = 1\na = 1\n", "a = 1", "a = $&", "a  = 1\na = $&\n"],
    ["trailing spaces", "a  \nb\t\nc\n", "a\nb\nc", "a\nB\nc", "a  \nB\t\nc\n"],
    ["spacing within a line", "f( a,b );\n", "f(a, b);", "f(a, c);", "f(a, c);\n"],
    ["a blank line left out", "a\n\nb\n", "a\nb", "A\nb", "A\n\nb\n"],
    ["a blank line too many", "a\nb\n", "a\n\nb", "a\n\nB", "a\nB\n"],
    ["a blank line too many at the end", "a\nb\n", "a\n\n", "a\n\nn\n", "a\nn\nb\n"],
    ["curly quotes", "# —  \nx=“one”\n", 'x="one"', 'x="two"', '# —  \nx="two"\n'],
    ["look-alikes on a line that stays", "it’s\u00a0so\nx\n", "it's so\nx", "it's so\ny", "it’s\u00a0so\ny\n"],
    ["an ellipsis in the file", "<b>Wait…</b>\n", "Wait...", "Go", "<b>Go</b>\n"],
    ["an ellipsis at the end of a line", "Wait…\nnext\n", "Wait...", "Go", "Go\nnext\n"],
    ["an ellipsis in the edit", "Wait... ok\n", "Wait…", "Go", "Go ok\n"],
    ["a decomposed accent in the file", "un cafe\u0301!\n", "un caf\u00e9", "a tea", "a tea!\n"],
    ["a decomposed accent in the edit", "un caf\u00e9!\n", "un cafe\u0301", "a tea", "a tea!\n"],
    ["an invisible line", "a\n\u200b\nb\nc\n", "a\nb\nc", "a\nb\nC", "a\n\u200b\nb\nC\n"],
  ])("forgives %s", gives);

  test.each([
    ["limit = 10\n", "limit=1"],
    ["limit = 1.5\n", "limit=1"],
    ["x = -1;\n", "1 ;"],
    ["max_limit = 1\n", "limit=1"],
    ["n = 1 000\n", "n = 1000"],
    ["f(1, 5)\n", "f(1,5)"],
    ["return x\n", "returnx"],
    ["a + +b\n", "a ++b"],
    ["Total = 1\n", "total = 1"],
    ["café = 1\n", "cafe = 1"],
    ["x² = 1\n", "x2 = 1"],
    ["// a\nb\n", "// a b"],
    ["a\nb\nc\n", "a\nx\nc"],
    ["Wait…\n", "Wait.."],
  ])("does not find in %j the text %j", async (before, oldText) => {
    expect((await failure(before, oldText, "changed")).code).toBe("edit.no_match");
  });
});

describe("new lines are indented", () => {
  const py = "def f():\n    x = 1\n";
  test.each([
    [
      "with the file's tabs",
      "f {\n\tif {\n\t\tx\n\t}\n}\n",
      "    if {\n        x\n    }",
      "    if {\n        a {\n            x\n        }\n    }",
      "f {\n\tif {\n\t\ta {\n\t\t\tx\n\t\t}\n\t}\n}\n",
    ],
    [
      "with the file's step",
      "f {\n  if {\n    x\n  }\n}\n",
      "if {\n    x\n}",
      "if {\n    a {\n        x\n    }\n}",
      "f {\n  if {\n    a {\n      x\n    }\n  }\n}\n",
    ],
    ["with spaces for the model's tabs", py, "\tx = 1", "\tif a:\n\t\tx = 1", "def f():\n    if a:\n        x = 1\n"],
    [
      "as deep as an under-indented quote",
      "def f():\n    if a:\n        x\n    return\n",
      "if a:\n    x\nreturn",
      "if a:\n    x\n    y\nreturn",
      "def f():\n    if a:\n        x\n        y\n    return\n",
    ],
    ["as written, when the model counts from the margin", py, "x = 1", "x = 1\n    y = 2", `${py}    y = 2\n`],
    [
      "as written inside a block that the edit opens",
      py,
      "x = 1",
      "if a:\n        x = 1",
      "def f():\n    if a:\n        x = 1\n",
    ],
    ["as written, for a new function", py, "x = 1", "x = 1\n\ndef g():\n    pass", `${py}\ndef g():\n    pass\n`],
    [
      "as written, when they close the block",
      "f {\n  a;\n}\n",
      "a;",
      "a;\n}\ng {\n  b;",
      "f {\n  a;\n}\ng {\n  b;\n}\n",
    ],
    [
      "as written, when they leave the block",
      "if a:\n    if b:\n        x\n",
      "x",
      "x\n    y",
      "if a:\n    if b:\n        x\n    y\n",
    ],
    [
      "with tabs under an unindented line",
      "all:\n\tcc a\n\nclean:\n",
      "clean:",
      "clean:\n    rm a",
      "all:\n\tcc a\n\nclean:\n\trm a\n",
    ],
    ["as written, when the edit changes the style", "f {\n\tx\n}\n", "\tx", "  x", "f {\n  x\n}\n"],
    [
      "keeping a comment's alignment",
      "f {\n\tx\n}\n",
      "    x",
      "    /*\n     * c\n     */\n    x",
      "f {\n\t/*\n\t * c\n\t */\n\tx\n}\n",
    ],
  ])("%s", gives);

  test("for each place of replace_all", async () => {
    expect(await edit("a\n  x=1\n    x=1\n", "x = 1", "x = 1\ny", true)).toBe("a\n  x=1\n  y\n    x=1\n    y\n");
  });
});

describe("a refusal", () => {
  const code = Array.from({ length: 200 }, (_, i) => `const value${i} = compute(${i});\n`).join("");

  test("shows the nearest lines", async () => {
    const { message } = await failure(
      `${code}function total(items) {\n  return sum(items);\n}\n${code}`,
      "function total(list) {\n  return sum(list);",
      "",
    );
    expect(message).toContain("201: function total(items) {\n202:   return sum(items);");
    expect(message.split("\n").length).toBeLessThan(8);
  });

  test("shows the nearest part of a very long line", async () => {
    const line = code.replaceAll("\n", " ");
    const { message } = await failure(`${line}let timeout = 30; ${line}\n`, "let timeout = 60;", "");
    expect(message).toContain("let timeout = 30;");
    expect(message.length).toBeLessThan(1000);
  });

  test("lists the places of an ambiguous match", async () => {
    expect(await failure("x=1\r\nb\r\n  x=1\r\n", "x=1", "x=2")).toMatchObject({
      code: "edit.ambiguous",
      message: expect.stringMatching(/2 places.*\n1: x=1\n3: {3}x=1$/),
    });
    expect((await failure("aaa", "aa", "b")).code).toBe("edit.ambiguous");
    expect((await failure("a = 1\na  =  1\n", "a=1", "b")).code).toBe("edit.ambiguous");
  });

  test("says when the edit seems made already, or quotes line numbers", async () => {
    expect((await failure("limit = 20\n", "limit = 10", "limit = 20")).message).toMatch(/made already/);
    expect((await failure("a = 1\n", "1: a = 1", "b")).message).toMatch(/Line numbers/);
  });

  test("names the edit that failed, after those before it were tried in order", async () => {
    const edits = [
      { oldText: "a", newText: "b" },
      { oldText: "b", newText: "c" },
    ];
    expect(await editAll("a", edits)).toBe("c");
    await expect(editAll("a", [...edits, edits[0]])).rejects.toThrow(/Edit 3 of 3 failed, so none/);
  });

  test.each([
    ["edit.empty", "a", "", "b"],
    ["edit.no_change", "a\r\n", "a\n", "a\n"],
    ["file.binary", "a\0\0\0b", "a", "b"],
    ["edit.placeholder", "a\nb\nc\n", "b\nc", "// ... existing code ..."],
    ["edit.too_many", "a ".repeat(50_001), "a", "b", true],
  ])("has the code %s", async (expected, ...args) => {
    expect((await failure(...args)).code).toBe(expected);
  });
});

test("huge and repetitive input is edited or refused, without running out of time or stack", async () => {
  const gap = "\n".repeat(200_000);
  expect((await edit(`a${gap}b`, "a\nb", "a\nc")) === `a${gap}c`).toBe(true);
  expect((await edit("f(); ".repeat(20_000), "f();", "a\nb", true)) === "a\nb ".repeat(20_000)).toBe(true);
  expect((await failure("a".repeat(1_000_000), `${"a".repeat(10_000)} `, "b")).code).toBe("edit.no_match");
}, 60_000);

describe("for any file", () => {
  const seeded = { seed: 3, numRuns: 500 };
  const line = fc.record({
    indent: fc.constantFrom("", "  ", "    ", "\t"),
    body: fc.constantFrom("a = 1;", "f(x, y)", "“q” — é", "wait…", "😀 }"),
    trail: fc.constantFrom("", " "),
    ending: fc.constantFrom("\n", "\r\n", "\n\n", "\r\n \r\n"),
  });
  const files = fc.tuple(fc.array(line, { minLength: 1, maxLength: 8 }), fc.nat(), fc.nat(), fc.nat());
  const render = (lines) => lines.map(({ indent, body, trail, ending }) => indent + body + trail + ending).join("");
  const plain = (text) => text.replace(/[“”]/g, '"').replace("—", "-").replace("…", "...");

  test("a sloppy quote changes only the line that the edit changes", async () => {
    const property = fc.asyncProperty(files, fc.constantFrom("", "\n", "\n\n"), async ([given, a, b, c], end) => {
      const lines = given.map((it, index) => ({ ...it, body: `n${index} ${it.body}` }));
      const from = a % lines.length;
      const quoted = lines.slice(from, from + 1 + (b % 4)).map(({ body }) => plain(body));
      const at = c % quoted.length;
      const result = await edit(render(lines), quoted.join("\n") + end, quoted.with(at, "new").join("\n") + end);
      const expected = lines.with(from + at, { ...lines[from + at], body: "new" });
      expect(result).toBe(render(expected));
    });
    await fc.assert(property, seeded);
  });

  test("an exact edit of whole lines is a plain replacement", async () => {
    const lines = fc
      .array(
        line.map((it) => ({ ...it, indent: it.indent.replace("\t", " "), ending: it.ending.replaceAll("\r", "") })),
        { maxLength: 4 },
      )
      .map(render);
    const property = fc.asyncProperty(lines, lines, lines, lines, async (head, old, next, tail) => {
      expect(await edit(`${head}mark\n${old}${tail}`, `mark\n${old}`, next)).toBe(head + next + tail);
    });
    await fc.assert(property, seeded);
  });

  test("whatever is matched, the words change exactly as the edit says", async () => {
    const space = fc.constantFrom(" ", "  ", "\t", "\n", "\r\n", "\n\n  ", " \n\t", "\r");
    const words = (text) => text.match(/\S+/g) ?? [];
    const gaps = fc.array(space, { minLength: 8, maxLength: 8 });
    const spaced = (list, between) => list.map((word, index) => between[index] + word).join("") + between[7];
    const property = fc.asyncProperty(
      gaps,
      gaps,
      gaps,
      fc.subarray(["b", "x", "c", "y"]),
      async (file, old, next, kept) => {
        const result = await failure(
          spaced(["a", "b", "c", "d"], file),
          spaced(["b", "c"], old.with(1, file[2])),
          spaced(kept, next),
        );
        if (result.code === "applied") expect(words(result.text)).toEqual(["a", ...kept, "d"]);
        else expect(result.code).toMatch(/no_match|no_change/);
      },
    );
    await fc.assert(property, { ...seeded, numRuns: 3000 });
  });
});
