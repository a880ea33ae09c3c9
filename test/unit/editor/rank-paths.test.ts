import { expect, test } from "vitest";
import { rankPaths } from "../../../src/editor/context/rank-paths.ts";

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
