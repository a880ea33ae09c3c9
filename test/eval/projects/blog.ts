import { command, has, js, lacks, project } from "../task.ts";

const files = {
  "package.json":
    '{\n  "name": "inkwell",\n  "version": "0.9.1",\n  "main": "lib/posts.js",\n  "scripts": {\n    "test": "node --test"\n  }\n}\n',
  "site.yml": "title: Field notes\nlanguage: en\nposts_per_page: 10\ncomments: true\n",
  "README.md":
    "# Inkwell\n\nA tiny blog engine.\n\n## Install\n\nYou need Node 16 or later.\n\n## Usage\n\nPut your posts in the posts folder, and they are publised in order of date.\n",
  "public/style.css": "body {\n  margin: 0;\n  color: #222;\n}\n\nh1 {\n  font-size: 32px;\n}\n",
  "public/index.html":
    '<!doctype html>\n<html lang="en">\n  <head>\n    <title>My blog</title>\n  </head>\n  <body>\n    <h1>Welcome</h1>\n  </body>\n</html>\n',
  "lib/text.js": `function makeSlug(title) {
  return title.trim().toLowerCase().replace(/\\s+/g, "-");
}

function wordCount(text) {
  return text.split(/\\s+/).filter(Boolean).length;
}

function truncate(text, length) {
  if (text.length <= length) return text;
  return text.slice(0, length) + "...";
}

module.exports = { makeSlug, wordCount, truncate };
`,
  "lib/posts.js": `const { makeSlug, wordCount } = require("./text");

const WORDS_PER_MINUTE = 200;

function urlOf(post) {
  return "/posts/" + makeSlug(post.title);
}

function readingMinutes(post) {
  return Math.ceil(wordCount(post.body) / WORDS_PER_MINUTE);
}

function published(posts) {
  return posts.filter((post) => !post.draft);
}

// Pages are counted from 1.
function page(posts, number, size) {
  const start = (number - 1) * size;
  return posts.slice(start, start + size);
}

module.exports = { urlOf, readingMinutes, published, page };
`,
  "lib/old-feed.js": "// No longer used.\nmodule.exports = {};\n",
  "test/posts.test.js": `const assert = require("node:assert");
const { test } = require("node:test");
const { page, published, urlOf } = require("../lib/posts");

test("leaves drafts out", () => {
  assert.deepStrictEqual(published([{ draft: true }, { draft: false }]), [{ draft: false }]);
});

test("gives the first page", () => {
  assert.deepStrictEqual(page([1, 2, 3], 1, 2), [1, 2]);
});

test("makes an address from the title", () => {
  assert.strictEqual(urlOf({ title: "Hello World" }), "/posts/hello-world");
});
`,
};

const TEXT = "lib/text.js";
const POSTS = "lib/posts.js";
const { change, bug, question } = project("blog", "report", files, command("node test/posts.test.js"));

export default [
  change("value", "Show 25 posts per page in site.yml.", [["site.yml", "10", "25"]]),
  change("value", "Make the h1 font size 40px.", [["public/style.css", "32px", "40px"]]),
  change("value", "Assume a reading speed of 250 words per minute.", [[POSTS, "200", "250"]]),
  change("text", 'Change the page title in public/index.html to "Field notes".', [
    ["public/index.html", "My blog", "Field notes"],
  ]),
  change("text", "README.md has a spelling mistake. Correct it.", [["README.md", "publised", "published"]]),
  change("entry", 'Add "private": true to package.json.', [["package.json", '"main"', '"private": true, "main"']]),
  change(
    "function",
    "Add a function capitalize(text) to lib/text.js that upper-cases the first letter, and export it.",
    [[TEXT, "truncate };", "truncate, capitalize: (t) => t[0].toUpperCase() + t.slice(1) };"]],
    js(TEXT, "eq(m.capitalize('hi there'), 'Hi there'); eq(m.truncate('a', 3), 'a')"),
  ),
  change(
    "function",
    "In lib/posts.js, add and export byTag(posts, tag), which returns the posts whose tags array includes tag.",
    [[POSTS, "page };", "page, byTag: (p, t) => p.filter((x) => x.tags.includes(t)) };"]],
    js(POSTS, "eq(m.byTag([{tags: ['a']}, {tags: ['b']}], 'b'), [{tags: ['b']}])"),
  ),
  change(
    "behaviour",
    "Give the length parameter of truncate a default of 80.",
    [[TEXT, "(text, length)", "(text, length = 80)"]],
    js(TEXT, "eq(m.truncate('x'.repeat(90)).length, 83); eq(m.truncate('abc', 1), 'a...')"),
  ),
  change("rename", "Rename makeSlug to slugify, and update the code that uses it.", [
    [TEXT, "makeSlug", "slugify"],
    [POSTS, "makeSlug", "slugify"],
  ]),
  change("removal", "Delete lib/old-feed.js.", [["lib/old-feed.js", null]]),
  change(
    "new file",
    "Write lib/dates.js, a CommonJS module that exports a function yearOf(isoDate) returning the year as a number.",
    [["lib/dates.js", "exports.yearOf = (d) => Number(d.slice(0, 4));\n"]],
    js("lib/dates.js", "eq(m.yearOf('2021-06-15'), 2021)"),
  ),
  change("several files", "Set the language to de in site.yml and in public/index.html.", [
    ["site.yml", ": en", ": de"],
    ["public/index.html", '"en"', '"de"'],
  ]),
  bug(
    "failing test",
    "npm test fails. Find the bug and fix it.",
    [POSTS, "(number - 1) * size", "number * size"],
    js(POSTS, "eq(m.page([1, 2, 3], 2, 2), [3])"),
  ),
  bug(
    "failing test",
    "One of the tests in test/posts.test.js is failing. Fix the source, not the test.",
    [TEXT, "toLowerCase", "toUpperCase"],
    js(TEXT, "eq(m.makeSlug('A B'), 'a-b')"),
  ),
  bug(
    "bug",
    "A short post shows a reading time of 0 minutes. It should round up.",
    [POSTS, "Math.ceil", "Math.floor"],
    js(POSTS, "eq(m.readingMinutes({body: 'a b'}), 1); eq(m.readingMinutes({body: 'a '.repeat(201)}), 2)"),
    has(POSTS, /WORDS_PER_MINUTE = 200/),
    lacks(POSTS, /floor/),
  ),
  question("Which Node version does this need?", "16", /\b16\b/),
  question("What does truncate append to text that is too long?", "...", /\.\.\.|ellipsis|three (dots|periods)/i),
];
