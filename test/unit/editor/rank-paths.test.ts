import { expect, test } from "vitest";
import { rankPaths, typedPaths } from "../../../src/editor/context/rank-paths.ts";

const rank = (paths, query, limit = 10) =>
  rankPaths(
    paths.map((path) => ({ path })),
    query,
    limit,
  ).map(({ path }) => path);

test("ranks a name's start over its middle, a folder, and scattered letters", () => {
  const paths = ["src/cache/art.ts", "cart/index.ts", "src/shopping-cart.ts", "src/deep/down/Cart.ts", "readme.md"];
  expect(rank(paths, "cart")).toEqual([
    "src/deep/down/Cart.ts",
    "src/shopping-cart.ts",
    "cart/index.ts",
    "src/cache/art.ts",
  ]);
});

test("takes backslashes as separators, and other signs as they are", () => {
  expect(rank(["app/[id]/page.tsx", "app/i/page.tsx"], "app\\[id]")).toEqual(["app/[id]/page.tsx"]);
});

test("offers the shortest paths before anything is typed", () => {
  expect(rank(["a/b/c.ts", "a.ts", "a/b.ts"], "", 2)).toEqual(["a.ts", "a/b.ts"]);
});

test.each([
  ["Fix @src/a.ts, then (@docs/) and @b.md's title.", ["src/a.ts", "docs/", "b.md"]],
  ['Read @"my notes.txt" and @a.txt and @a.txt', ["my notes.txt", "a.txt"]],
  ["Write to crew@example.com @ noon\n```js\n@inject\n```", []],
])("the paths typed in %j", (text, paths) => {
  expect(typedPaths(text)).toEqual(paths);
});
