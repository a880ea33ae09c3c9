import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { strToU8, unzipSync, zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import { LibraryManager } from "../../../src/features/sharing/library-manager.ts";
import { scratch } from "../../support/scratch.ts";
import { failure, markdown, project, withLinks } from "./project.ts";

const SKILL = markdown("name: release\ndescription: Cut a release");
const FILES = { "SKILL.md": SKILL, "ref/é.txt": "notes\r\n" };
const INSTALLED = ".drydock/skills/release";

function setup(files = {}, homeFiles = {}) {
  const made = project(files, homeFiles);
  const manager = new LibraryManager(made.options);
  const preview = (source) => manager.previewImport(source, made.folder);
  return { ...made, manager, preview, add: async (source) => (await preview(source)).apply() };
}

const link = (target) => [strToU8(target), { os: 3, attrs: 0o120777 << 16 }];

function zipOf(entries, patch = (bytes) => bytes) {
  const encoded = Object.entries(entries).map(([name, data]) => [
    name,
    typeof data === "string" ? strToU8(data) : data,
  ]);
  return scratch({ "in.zip": patch(Buffer.from(zipSync(Object.fromEntries(encoded)))) }).at("in.zip");
}

/** Changes the unpacked size that the index gives for the last entry. */
const claiming = (size) => (bytes) => {
  bytes.writeUInt32LE(size, bytes.lastIndexOf("PK\x01\x02") + 24);
  return bytes;
};

const many = (count) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`f${n}`, ""]));
const changes = ({ items }) => items[0].files.map(({ path, change }) => `${change} ${path}`);

test.each([
  ["a folder", () => scratch({ ...FILES, ".git/HEAD": "x" }).dir],
  ["its SKILL.md", () => scratch(FILES).at("SKILL.md")],
  ["a flat zip", () => zipOf(FILES)],
  [
    "a Finder zip",
    () =>
      zipOf({
        "r-main/": "",
        "r-main/SKILL.md": SKILL,
        "r-main/ref/é.txt": "notes\r\n",
        "__MACOSX/r-main/._SKILL.md": "x",
      }),
  ],
  ["a zip with backslashes", () => zipOf({ "r\\SKILL.md": SKILL, "r\\ref\\é.txt": "notes\r\n" })],
])("a skill is previewed and imported from %s", async (_, make) => {
  const { preview, disk, load, manager, folder } = setup();
  const source = make();
  const plan = await preview(source);
  expect(plan.items).toMatchObject([
    { kind: "skill", name: "release", description: "Cut a release", status: "new", warnings: [] },
  ]);
  expect(changes(plan)).toEqual(["added SKILL.md", "added ref/é.txt"]);
  expect(fs.readdirSync(disk.dir)).toEqual([]);
  await plan.apply();
  expect(disk.read(`${INSTALLED}/ref/é.txt`)).toBe("notes\r\n");
  expect(fs.readdirSync(disk.at(".drydock"))).toEqual(["skills"]);
  expect((await (await load()).expand("/release")).skill).toBe("release");
  expect(await manager.importedSkills()).toEqual([
    { name: "release", dir: disk.at(INSTALLED), source, destination: folder },
  ]);
});

test("the same content again is a no-op, from whatever source", async () => {
  const { add, preview, disk } = setup();
  await add(scratch(FILES).dir);
  const before = fs.statSync(disk.at(INSTALLED));
  const plan = await preview(zipOf(FILES));
  expect(plan.items[0].status).toBe("same");
  expect(await plan.apply(plan.items)).toEqual([]);
  expect(fs.statSync(disk.at(INSTALLED))).toMatchObject({ ino: before.ino, mtimeMs: before.mtimeMs });
});

test("different content is skipped unless it is to be replaced, whatever the case of its name", async () => {
  const { preview, disk } = setup({ ".drydock/skills/Release/SKILL.md": "Mine.", ".drydock/skills/Release/old": "x" });
  const plan = await preview(zipOf(FILES));
  expect(changes(plan)).toEqual(["changed SKILL.md", "added ref/é.txt", "removed old"]);
  expect(plan.items[0].warnings).toEqual([expect.stringContaining("loses")]);
  expect(await plan.apply()).toEqual([]);
  expect(disk.read(".drydock/skills/Release/SKILL.md")).toBe("Mine.");
  await plan.apply(plan.items);
  expect(fs.readdirSync(disk.at(".drydock/skills/Release")).sort()).toEqual([
    ".drydock-source.json",
    "SKILL.md",
    "ref",
  ]);
});

test("an import writes what was previewed, and spares what was put there since", async () => {
  const { preview, disk } = setup();
  const source = scratch(FILES);
  const [first, second] = [await preview(source.dir), await preview(source.dir)];
  source.write("SKILL.md", "Swapped.");
  await first.apply();
  await expect(second.apply()).rejects.toMatchObject(failure("library.stale"));
  expect(disk.read(`${INSTALLED}/SKILL.md`)).toBe(SKILL);
});

test("a failure part-way puts back what was replaced", async () => {
  const { preview, disk } = setup({ ".drydock/profiles/p.md": "Mine.", ".drydock/skills": "in the way" });
  const plan = await preview(zipOf({ "profiles/p.md": "Theirs.", "skills/release/SKILL.md": SKILL }));
  await expect(plan.apply(plan.items)).rejects.toMatchObject(failure("library.unwritable", /skills/));
  expect(disk.read(".drydock/profiles/p.md")).toBe("Mine.");
  expect(fs.readdirSync(disk.at(".drydock")).sort()).toEqual(["profiles", "skills"]);
});

test("an imported skill is updated from its source, then removed", async () => {
  const { manager, home } = setup();
  const source = scratch({ "skills/a/SKILL.md": "One.", "skills/b/SKILL.md": "Other." });
  await (await manager.previewImport(source.dir, "user")).apply();
  const [skill] = await manager.importedSkills();
  expect((await manager.previewUpdate(skill)).items).toMatchObject([{ name: "a", status: "same" }]);
  source.write("skills/a/SKILL.md", "Two.");
  const plan = await manager.previewUpdate(skill);
  expect(plan.items).toMatchObject([{ status: "different", warnings: [] }]);
  await plan.apply(plan.items);
  expect(home.read("skills/a/SKILL.md")).toBe("Two.");

  home.write("skills/a/SKILL.md", "Edited.");
  expect((await manager.previewUpdate(skill)).items[0].warnings).toHaveLength(1);
  fs.rmSync(source.at("skills/a"), { recursive: true });
  await expect(manager.previewUpdate(skill)).rejects.toMatchObject(failure("skill.unknown", /no longer/));
  await manager.removeSkill(skill);
  expect(fs.readdirSync(home.at("skills"))).toEqual(["b"]);
});

test("a skill that was not imported is not removed", async () => {
  const { manager, home } = setup({}, { "skills/a/SKILL.md": "Mine." });
  expect(await manager.importedSkills()).toEqual([]);
  const removal = manager.removeSkill({ name: "a", dir: home.at("skills/a"), source: "", destination: "user" });
  await expect(removal).rejects.toMatchObject(failure("skill.unknown"));
  expect(home.has("skills/a/SKILL.md")).toBe(true);
});

describe("an import is refused, with nothing written, for", () => {
  const zipWith = (entries, patch?) => () => zipOf({ "SKILL.md": SKILL, ...entries }, patch);
  const folderWith = (prepare) => () => {
    const source = scratch(FILES);
    prepare(source);
    return source.dir;
  };
  const refuses = async (_, make, code, message) => {
    const { add, disk, home } = setup();
    await expect(add(make())).rejects.toMatchObject(failure(`library.${code}`, message));
    expect([...fs.readdirSync(disk.dir), ...fs.readdirSync(home.dir)]).toEqual([]);
  };
  test.each([
    ...["../x", "a/../../x", "..\\x", "/x", "C:\\x"].map((name) => [
      name,
      zipWith({ [name]: "x" }),
      "unsafe_path",
      /outside/,
    ]),
    ...["ab:c", "NUL.txt", "a./b"].map((name) => [name, zipWith({ [name]: "x" }), "unsafe_path", /every system/]),
    ["a link out", zipWith({ l: link("../x") }), "unsafe_path", /link "l"/],
    ["an absolute link", zipWith({ l: link("/SKILL.md") }), "unsafe_path", /link "l"/],
    ["links in a loop", zipWith({ a: link("b"), b: link("a") }), "unsafe_path", /link/],
    ["a path through a link", zipWith({ l: link("SKILL.md"), "l/x": "x" }), "unsafe_path", /Two entries/],
    ["names that differ in case", zipWith({ a: "1", A: "2" }), "unsafe_path", /Two entries/],
    ["1,001 files in a zip", zipWith(many(1000)), "too_large", /1,000 files/],
    ["1,001 files in a folder", () => scratch({ ...FILES, ...many(999) }).dir, "too_large", /1,000 files/],
    ["over 256 MB in a zip", zipWith({ big: "x" }, claiming(257 * 2 ** 20)), "too_large", /256 MB/],
    [
      "over 256 MB in a folder",
      folderWith(({ at }) => fs.truncateSync(at("ref/é.txt"), 2 ** 28)),
      "too_large",
      /256 MB/,
    ],
    ["a ratio over 100", zipWith({ zeros: new Uint8Array(500_000) }), "too_large", /100 times/],
    [
      "a ratio hidden by padding",
      zipWith({ pad: randomBytes(50_000), zeros: new Uint8Array(2e6) }),
      "too_large",
      /100 times/,
    ],
    ["an understated size", zipWith({ zeros: new Uint8Array(2e6) }, claiming(10)), "unreadable", /too many bytes/],
    [
      "a wrong checksum",
      zipWith({ a: [strToU8("intact"), { level: 0 }] }, (zip) =>
        zip.fill("x", zip.indexOf("intact"), zip.indexOf("intact") + 1),
      ),
      "unreadable",
      /damaged/,
    ],
    ["a cut-off zip", zipWith({}, (zip) => zip.subarray(0, 60)), "unreadable", /not a zip/],
    ["a missing source", () => scratch().at("gone"), "unreadable", /no file or folder/],
    ["no skill", () => zipOf({ "a.txt": "x" }), "empty", /SKILL.md/],
    ["a broken skill", zipWith({ "SKILL.md": markdown("name: a\ndescription: [x") }), "broken", /SKILL.md:3/],
    ["a broken profile", () => zipOf({ "profiles/p.md": markdown("wirte: []") }), "broken", /p.md:2/],
    ["two skills of one name", () => zipOf({ "a/SKILL.md": SKILL, "b/SKILL.md": SKILL }), "broken", /more than one/],
  ])("%s", refuses);

  withLinks.each([
    [
      "a link out of a folder",
      folderWith(({ at }) => fs.symlinkSync(scratch().dir, at("l"))),
      "unsafe_path",
      /outside/,
    ],
    ["a link to its own folder", folderWith(({ at }) => fs.symlinkSync("..", at("ref/l"))), "unsafe_path", /holds it/],
  ])("%s", refuses);
});

test("exactly 1,000 files are accepted", async () => {
  expect((await setup().preview(zipOf({ "SKILL.md": SKILL, ...many(999) }))).items[0].files).toHaveLength(1000);
});

test("a declared name cannot choose where the skill goes", async () => {
  const { add, disk } = setup();
  expect(await add(zipOf({ "SKILL.md": markdown("name: ../../x") }))).toMatchObject([
    { target: disk.at(".drydock/skills/in") },
  ]);
});

test("links within a zip become copies", async () => {
  const { add, disk } = setup();
  await add(zipOf({ ...FILES, alias: link("ref") }));
  expect(fs.lstatSync(disk.at(`${INSTALLED}/alias`)).isDirectory()).toBe(true);
  expect(disk.read(`${INSTALLED}/alias/é.txt`)).toBe("notes\r\n");
});

withLinks("nothing is written through a link in the project", async () => {
  const { add, preview, disk } = setup({ ".drydock/.keep": "" });
  const elsewhere = scratch({ "SKILL.md": "Theirs." });
  fs.symlinkSync(elsewhere.dir, disk.at(".drydock/skills"));
  await expect(add(zipOf(FILES))).rejects.toMatchObject(failure("library.unsafe_path"));
  fs.unlinkSync(disk.at(".drydock/skills"));
  fs.mkdirSync(disk.at(".drydock/skills"));
  fs.symlinkSync(elsewhere.dir, disk.at(INSTALLED));
  const plan = await preview(zipOf(FILES));
  await plan.apply(plan.items);
  expect([disk.read(`${INSTALLED}/SKILL.md`), elsewhere.read("SKILL.md")]).toEqual([SKILL, "Theirs."]);
});

test("an exported skill imports as it was, without its record or secrets", async () => {
  const from = setup();
  const source = scratch({ ...FILES, "run.sh": "true\n", zeros: Buffer.alloc(2e6) });
  fs.chmodSync(source.at("run.sh"), 0o755);
  await from.add(source.dir);
  from.disk.write(`${INSTALLED}/.env`, "KEY=1");
  const zip = scratch({ "out.zip": "old" }).at("out.zip");
  await from.manager.exportSkill("release", zip);
  expect(Object.keys(unzipSync(fs.readFileSync(zip)))).toEqual(
    ["SKILL.md", "ref/é.txt", "run.sh", "zeros"].map((name) => `release/${name}`),
  );
  const to = setup();
  await to.add(zip);
  expect((await to.preview(source.dir)).items[0].status).toBe("same");
  expect(fs.statSync(to.disk.at(`${INSTALLED}/run.sh`)).mode & 0o100).toBe(
    fs.statSync(source.at("run.sh")).mode & 0o100,
  );
});

test("a profile travels with its skills, and the preview warns of a looser review", async () => {
  const text = markdown("# ours\nskills: [cut, debug]\nreview: auto");
  const from = setup({
    ".drydock/profiles/ship.md": text,
    ".claude/skills/cut/SKILL.md": SKILL,
    ".claude/skills/other/SKILL.md": "x",
  });
  const zip = scratch().at("ship.zip");
  expect(await from.manager.exportProfile("ship", zip)).toEqual(["cut"]);
  const to = setup();
  const plan = await to.manager.previewImport(zip, "user");
  expect(plan.items).toMatchObject([
    { name: "ship", warnings: [expect.stringContaining("review: auto")] },
    { name: "cut" },
  ]);
  await plan.apply();
  expect(to.home.read("profiles/ship.md")).toBe(text);
  const library = await to.load();
  expect(library.mounts(library.profile("ship")).map(({ name }) => name)).toEqual(["@skills/cut", "@skills/debug"]);
});

test("a profile's own file imports, with a warning if it takes a built-in name", async () => {
  const { items } = await setup().preview(scratch({ "plan.md": "Anything goes." }).at("plan.md"));
  expect(items).toMatchObject([{ kind: "profile", name: "plan", warnings: [expect.stringContaining("built-in")] }]);
});

test("a new profile loads cleanly, and never overwrites one", async () => {
  const { manager, folder, load, disk } = setup();
  expect(await manager.createProfile("docs", folder)).toBe(disk.at(".drydock/profiles/docs.md"));
  expect(await load()).toMatchObject({ problems: [] });
  expect((await load()).profile("docs").prompt).toBe("");
  await expect(manager.createProfile("DOCS", folder)).rejects.toMatchObject(failure("profile.exists"));
  for (const name of ["", "../x", "a b", ".x", "con", "README"]) {
    await expect(manager.createProfile(name, "user")).rejects.toMatchObject(failure("profile.bad_name"));
  }
});

test.each(["code", "plan", "ask", "review", "lean"])(
  "a duplicate of %s is the same profile in ordinary YAML",
  async (name) => {
    const { manager, load, home } = setup();
    await manager.duplicateProfile(name, "mine", "user");
    const library = await load();
    expect(library.profile("mine")).toEqual({ ...library.profile(name), name: "mine", origin: "user" });
    expect(home.read("profiles/mine.md")).toMatch(/^---\nschema: 1\n/);
  },
);
