import { edit, write } from "./scripted-model.ts";

export const sumTest = (name, comparison) =>
  `const { test } = require("node:test");\nconst maths = require("../sum.js");\n\ntest("${name}", () => require("node:assert").equal(maths.${comparison}));\n`;

/** A project whose `sum` is wrong for negative numbers unless `body` says otherwise, with node:test as its gate. */
export const sumProject = ({ body = "Math.abs(a) + b", ...entry } = {}) => ({
  "sum.js": `exports.sum = (a, b) => ${body};\n`,
  "test/sum.test.js": sumTest("adds", "sum(2, 3), 5"),
  ".drydock/checks.json": JSON.stringify({ test: { command: "node --test {args}", gate: true, ...entry } }),
});

export const fix = edit("sum.js", "Math.abs(a)", "a");
export const minusTest = write("test/minus.test.js", sumTest("minus", "sum(-1, 1), 0"));
export const skipAdds = edit("test/sum.test.js", 'test("adds"', 'test.skip("adds"');
