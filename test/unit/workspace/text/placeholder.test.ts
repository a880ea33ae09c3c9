import { expect, test } from "vitest";
import { refusePlaceholders } from "../../../../src/workspace/text/placeholder.ts";

const code = Array.from({ length: 20 }, (_, index) => `const v${index} = ${index};\n`).join("");

test.each([
  "// ... rest of the code unchanged",
  "// ... existing code ...",
  "# ...existing code...",
  "/* rest of file remains the same */",
  "<!-- rest of the page unchanged -->",
  "{/* ... other components ... */}",
  "-- remaining columns unchanged",
  "// (previous implementation here)",
  "// Rest of the file",
  "// rest unchanged",
  "// … unchanged …",
  "// ...",
  "...",
  "[rest of file unchanged]",
  "(rest of the file unchanged)",
  "... rest of the document ...",
  "...existing code...",
  "function f() { /* ... same as before ... */ }",
  "// other methods omitted for brevity",
  "// keep the existing imports",
  "// The rest of the file stays exactly as it was.",
  "// ... (remaining 55 lines unchanged)",
  "// ... 18 more lines",
  "// ... v1 through v19 remain unchanged ...",
  " * ... rest of the code unchanged",
  "// [... code omitted ...]",
])("%s does not replace code", (line) => {
  expect(() => refusePlaceholders(code, `const v0 = 9;\n${line}\n`)).toThrow(/stands in for text/);
});

test.each([
  "const { a, ...rest } = props;",
  "  ...rest,",
  "  ...existing",
  "[...other]",
  'log("... rest of the code unchanged");',
  "// Returns the rest of the line.",
  "// The original file is left unchanged if the write fails.",
  "// Existing users keep their settings.",
  "# Other settings",
  "// Wait for the rest...",
  "// otherwise...",
  "## Unchanged",
  "def f(): ...",
  "The rest of the file is unchanged.",
  "[other settings]",
  "return x; // unchanged",
])("%s is real text, even where lines are deleted", (line) => {
  expect(() => refusePlaceholders(code, `const v0 = 9;\n${line}\n`)).not.toThrow();
});

test("a remark that the file already had may stay", () => {
  const remark = "// ... existing code ...\n";
  expect(() => refusePlaceholders(remark + code, remark)).not.toThrow();
  expect(() => refusePlaceholders(remark + code, remark + remark)).toThrow(/stands in/);
});

test("an example in a fence or a doc comment, and a stub's ellipsis, may be written", () => {
  expect(() => refusePlaceholders("# Use\n", "# Use\n```js\n// ... existing code ...\n```\n")).not.toThrow();
  expect(() => refusePlaceholders("", "/**\n *   // ... other methods\n */\n")).not.toThrow();
  expect(() => refusePlaceholders(code, "def f() -> int:\n    ...\n")).not.toThrow();
});
