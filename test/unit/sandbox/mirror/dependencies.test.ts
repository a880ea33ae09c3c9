import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { scratch } from "../../../support/scratch.ts";
import { contents, link, mirrorsWith } from "./mirror-setup.ts";

const required = (cwd, name) =>
  execFileSync(process.execPath, ["-p", `require("${name}")`], { cwd })
    .toString()
    .trim();
const exporting = (text) => Buffer.from(`module.exports = "${text}";`);
const passingOn = (dir, name) => ({
  [`${dir}/package.json`]: JSON.stringify({ peerDependencies: { [name]: "*" } }),
  [`${dir}/index.js`]: `module.exports = require("${name}");`,
});

test("links each package, without the caches", async () => {
  const w = await mirrorsWith({
    "node_modules/a/index.js": exporting("a"),
    "node_modules/@s/b/index.js": exporting("b"),
    "node_modules/.cache/old": "",
    "node_modules/.vite/old": "",
  });
  const mirror = await w.use();
  expect(fs.readdirSync(mirror.at("node_modules"))).toEqual(["@s", "a"]);
  const file = "node_modules/@s/b/index.js";
  expect([fs.realpathSync(mirror.at(file)), fs.statSync(mirror.at(file)).ino]).toEqual([
    mirror.at(file),
    fs.statSync(w.disk.at(file)).ino,
  ]);
  fs.rmSync(mirror.at("node_modules"), { recursive: true });
  expect(required((await w.use()).at(""), "@s/b")).toBe("b");
});

test("what a command adds to a package, replaces or deletes stays in the mirror, and is put right", async () => {
  const w = await mirrorsWith({ "node_modules/a/lib/x": "x", "node_modules/a/lib/y": "y", "node_modules/a/z": "z" });
  await new Promise((resolve) => setTimeout(resolve, 60));
  const mirror = await w.use();
  const original = contents(w.disk.dir);
  for (const name of ["x", "y"]) fs.rmSync(mirror.at(`node_modules/a/lib/${name}`));
  for (const name of ["x", "added"]) fs.writeFileSync(mirror.at(`node_modules/a/lib/${name}`), "generated");
  expect([contents((await w.use()).at("")), contents(w.disk.dir)]).toEqual([original, original]);

  fs.rmSync(w.disk.at("node_modules/a/lib/x"));
  w.disk.write("node_modules/a/lib/x", "upgraded");
  expect((await w.use()).read("node_modules/a/lib/x")).toBe("upgraded");
});

test("a drafted file in a package does not reach the real one", async () => {
  const w = await mirrorsWith({
    "node_modules/a/index.js": 'module.exports = require("./b")',
    "node_modules/a/b.js": "",
  });
  await w.use();
  await w.draft.writeBytes("node_modules/a/b.js", exporting("new"));
  expect([required((await w.use()).at(""), "a"), w.disk.read("node_modules/a/b.js")]).toEqual(["new", ""]);
});

test("in npm workspaces, every way to a package leads to the draft", async () => {
  const w = await mirrorsWith({
    "packages/lib/index.js": exporting("old"),
    ...passingOn("node_modules/a-host", "plugin"),
    ...passingOn("node_modules/plugin", "@s/lib"),
  });
  link("../../packages/lib", w.disk.at("node_modules/@s/lib"));
  await w.draft.writeBytes("packages/lib/index.js", exporting("new"));
  const mirror = await w.use();
  expect(["@s/lib", "plugin", "a-host"].map((name) => required(mirror.at(""), name))).toEqual(["new", "new", "new"]);
});

test("in pnpm workspaces too", async () => {
  const store = "node_modules/.pnpm/plugin@1/node_modules";
  const w = await mirrorsWith({ "packages/lib/index.js": exporting("old"), ...passingOn(`${store}/plugin`, "lib") });
  link("../../../../packages/lib", w.disk.at(`${store}/lib`));
  link("../../lib", w.disk.at("packages/app/node_modules/lib"));
  link(`../../../${store}/plugin`, w.disk.at("packages/app/node_modules/plugin"));
  await w.draft.writeBytes("packages/lib/index.js", exporting("new"));
  const mirror = await w.use();
  expect(["lib", "plugin"].map((name) => required(mirror.at("packages/app"), name))).toEqual(["new", "new"]);
});

test("packages above the folder, or behind a linked node_modules, are found", async () => {
  const w = await mirrorsWith(
    { "app/index.js": exporting("old"), "node_modules/a/index.js": exporting("a") },
    { roots: ["app"] },
  );
  link("../app", w.disk.at("node_modules/app"));
  link(scratch({ "node_modules/b/index.js": exporting("b") }).at("node_modules"), w.disk.at("app/node_modules"));
  await w.draft.writeBytes("index.js", exporting("new"));
  const mirror = await w.use();
  expect(["a", "b", "app"].map((name) => required(mirror.at("app"), name))).toEqual(["a", "b", "new"]);
  expect(fs.lstatSync(mirror.at("app/node_modules")).isDirectory()).toBe(true);
});

test("a package's build is left out once the draft changes its sources", async () => {
  const w = await mirrorsWith({
    ".gitignore": "dist",
    "lib/package.json": '{"main": "./dist/index.js"}',
    "lib/dist/index.js": exporting("old"),
  });
  link("../lib", w.disk.at("node_modules/lib"));
  await w.draft.writeBytes("lib/src/a.test.ts", exporting("test"));
  expect((await w.use()).has("lib/dist")).toBe(true);
  await w.draft.writeBytes("lib/src/index.ts", exporting("new"));
  const mirror = await w.use();
  expect([mirror.has("lib/dist"), mirror.leftOut[0].path]).toEqual([false, w.disk.at("lib/dist")]);
});

test("cargo's builds of published crates stay, and those of the project's own do not", async () => {
  const lock = '[[package]]\nname = "app"\n\n[[package]]\nname = "app-dirs"\nsource = "registry+x"\n';
  const w = await mirrorsWith({ "Cargo.lock": lock });
  const mirror = await w.use();
  const built = ["app", ".fingerprint/app-1f", ".fingerprint/app-dirs-2e", "build/app-1f", "deps/libapp_dirs-2e.rlib"];
  for (const name of built) fs.writeFileSync(mirror.at(`target/debug/${name}`), "");
  await w.use();
  expect(built.filter((name) => mirror.has(`target/debug/${name}`))).toEqual([built[2], built[4]]);
});
