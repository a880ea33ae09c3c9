import fc from "fast-check";
import { expect, test } from "vitest";
import { escapeGlob, Glob } from "../../../src/workspace/paths/glob.ts";
import { GlobList } from "../../../src/workspace/paths/scopes.ts";

test.each([
  ["*.ts", ["a.ts", ".a.ts"], ["src/a.ts", "a.tsx"]],
  ["**/*.{ts,tsx}", ["a.ts", "a/b/c.tsx"], ["a.js"]],
  ["**.env", ["a.env", "a/b.env"], ["a.envy"]],
  ["src/**/test/*", ["src/test/a", "src/x/y/test/a"], ["src/test", "src/test/a/b"]],
  ["{src/**,lib}/?.js", ["src/a/b.js", "lib/😀.js"], ["lib/a/b.js", "lib/ab.js"]],
  ["v{8..10}/[a-c][!0-9][[:digit:]]", ["v9/ax1", "v10/c-0"], ["v7/ax1", "v9/a11"]],
  ["*.(ts|js)", ["a.ts", "a.js"], ["a.tsjs"]],
  ["?(x)+(a|b).@(c|d)", ["abba.c", "xa.d"], [".c", "xxa.c"]],
  ["!(*.test).ts", ["a.ts"], ["a.test.ts"]],
  ["app/(admin)/**", ["app/(admin)/page.tsx"], ["app/admin/page.tsx"]],
  ["app/\\(admin\\)/*", ["app/(admin)/page.tsx"], ["app/admin/page.tsx"]],
  ["app/(*)/[id].*", ["app/(shop)/[id].tsx"], ["app/shop/[id].tsx"]],
  ["**/[[...slug]]/@modal/(.)photo/+page.*", ["a/[[...slug]]/@modal/(.)photo/+page.ts"], ["a/s/@modal/photo/page.ts"]],
  ["{{cookiecutter.name}}/[post-id]/*.{py,md}", ["{{cookiecutter.name}}/[post-id]/a.py"], ["name/p/a.py"]],
  ["*(1).png", ["shot (1).png"], ["shot.png"]],
  ["caf\u00e9/*", ["cafe\u0301/a"], ["CAF\u00c9/a"]],
])("%s", (pattern, matching, others) => {
  const glob = new Glob(pattern);
  expect([...matching, ...others].filter((path) => glob.matches(path))).toEqual(matching);
});

const name = fc.string({ unit: fc.constantFrom(..."ab()[]{}|,!@+*?-^$ é"), minLength: 1, maxLength: 10 });
const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join("/"));

test("a pattern that spells a path matches it, and an escaped one matches no other", () => {
  const property = fc.property(path, path, (own, other) => {
    expect(new Glob(own).matches(own)).toBe(true);
    expect(new Glob(escapeGlob(own)).matches(own)).toBe(true);
    expect(new Glob(escapeGlob(own)).matches(other)).toBe(other === own);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test.each(["*(*).spec.ts", `${"*a".repeat(200)}b`, `${"+(".repeat(15)}a|aa${")".repeat(15)}b`, "!(!(!(*a)*)*)b"])(
  "a pattern that backtracks without end as a regular expression gives its answer (%#)",
  (pattern) => expect(new Glob(`**/**/${pattern}`).matches(`a/a/${"a".repeat(120)}`)).toBe(false),
);

test.each(["a".repeat(1001), "{a,b}".repeat(20), "{1..999999999}", "+(a)".repeat(17)])(
  "a pattern beyond the limits is refused (%#)",
  (pattern) => expect(() => new Glob(pattern)).toThrow(expect.objectContaining({ code: "glob.invalid" })),
);

test("a scope excludes a folder whose name is in parentheses", () => {
  const scope = new GlobList(["app/**", "!app/(admin)/**"], true);
  expect(["app/(shop)/a.tsx", "app/(Admin)/a.tsx", "lib/a.ts"].filter((file) => scope.covers(file))).toEqual([
    "app/(shop)/a.tsx",
  ]);
  expect(["app", "app/(admin)", "lib"].filter((folder) => scope.reaches(folder))).toEqual(["app"]);
});
