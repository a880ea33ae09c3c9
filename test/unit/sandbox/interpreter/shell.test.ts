import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { scratch } from "../../../support/scratch.ts";
import { shellWith } from "../../tools/shell/shell-rig.ts";

/** Without confinement, a profile that denies run_command has only the interpreter. */
const project = (files, { profile = {}, ...options } = {}) =>
  shellWith("copy", files, { ...options, profile: { ...profile, tools: { deny: ["run_command"] } } });

const EVERY_BYTE = Buffer.from(Array.from({ length: 256 }, (_, byte) => byte));
const posix = process.platform !== "win32";

describe("reading and writing", () => {
  test("sees the draft and unsaved documents, and writes only to the draft", async () => {
    const { sh, draft, disk, unsaved, drafted, changed } = await project({ "a.json": '{"n":1}\n', "b.txt": "saved\n" });
    await draft.edit("a.json", [{ oldText: "1", newText: "20" }]);
    unsaved.set(disk.at("b.txt"), "typed é\n");
    const result = await sh("jq '.n + 1' a.json > n.txt 2>/dev/null && cat b.txt");
    expect(result).toMatchObject({ code: undefined, text: "typed é\nIn the draft: added n.txt." });
    expect([`${await drafted("n.txt")}`, disk.has("n.txt")]).toEqual(["21\n", false]);
    expect(changed()).toEqual(["added n.txt", "modified a.json"]);
  });

  test.each([
    ["find . -name '*.txt' | sort", "./d/b.txt\n./d/e/c.txt"],
    ["grep -rn two .", "d/b.txt:1:two"],
    ["rg three", "d/e/c.txt:1:three"],
    ["cd d && ls && cat e/*.txt", "b.txt\ne\nthree"],
    ["diff <(echo a) <(echo a) && echo same", "same"],
    ["printf '%s\\n' 'a\n    b'", "a\n    b"],
    ["cat <<'END'\n  kept $x\nEND", "  kept $x"],
    ['cat "$PWD/d/b.txt" | tr a-z A-Z', "TWO"],
    ["t=$(mktemp); echo x > $t; cat $t; rm $t", "x"],
    ["tar czf /tmp/d.tgz d && tar tzf /tmp/d.tgz | grep c.txt", "d/e/c.txt"],
    ["which jq", "/usr/bin/jq"],
    ["true", "(no output)"],
  ])("%j", async (command, text) => {
    const { sh } = await project({ "d/b.txt": "two\n", "d/e/c.txt": "three\n" });
    expect(await sh(command)).toEqual({ code: undefined, text, paths: [] });
  });

  test("a non-zero exit is a failure, and a host program is named", async () => {
    const { sh, changed } = await project({ "a.txt": "kept\n" });
    expect(await sh("echo out; echo err >&2; exit 4")).toMatchObject({
      code: "shell.failed",
      text: "out\nerr\nExit code 4.",
    });
    expect((await sh("if then")).code).toBe("shell.failed");
    for (const command of ["git status", "python3 x.py > a.txt", "npm test 2>/dev/null | head", "node --test"]) {
      expect((await sh(command)).text).toMatch(/may not run|QuickJS/);
    }
    expect(changed()).toEqual([]);
  });

  test.runIf(posix)("grep -r follows no link, and sees the draft and the script's own writes", async () => {
    const { sh, disk, draft } = await project({ "lib/a": "word", "lib/b": "word", "lib/c": "", "x.pem": "word" });
    fs.symlinkSync("lib", disk.at("link"));
    await draft.edit("lib/b", [{ oldText: "word", newText: "other" }]);
    expect((await sh("echo word >lib/c; grep -rl word . 2>/dev/null")).text).toMatch(
      /^lib\/a\nlib\/c\nExit code 2.\nx.pem may hold secrets/,
    );
    expect((await sh("grep -rl word link")).text).toBe("link/a\nlink/c");
  });

  test("many appends are one step in the journal", async () => {
    const { sh, patches, drafted } = await project({ "log.txt": "0\n" });
    await sh("for i in $(seq 200); do echo $i >> log.txt; done");
    expect(`${await drafted("log.txt")}`.split("\n")).toHaveLength(202);
    expect(patches.filter((patch) => patch.set?.length)).toHaveLength(1);
  });

  test("/tmp and empty folders last from one call to the next, outside the draft", async () => {
    const { sh, changed } = await project();
    await sh("mkdir -p a/b; echo note > /tmp/note");
    expect((await sh("cd a/b && cat /tmp/note")).text).toBe("note");
    expect(changed()).toEqual([]);
  });

  test("an empty folder from an earlier call gives way to a file of that name", async () => {
    const { sh, disk, changed } = await project();
    await sh("mkdir notes");
    disk.write("notes", "mine");
    expect([(await sh("cat notes")).text, changed()]).toEqual(["mine", []]);
  });

  test("works across the folders of a multi-root workspace", async () => {
    const { sh, changed } = await project({ "api/a.txt": "a", "web/b.txt": "b" }, { folders: ["api", "web"] });
    expect((await sh("ls; mv api/a.txt web/")).text).toMatch(/^api\nweb\n/);
    expect(changed()).toEqual(["added web/a.txt", "deleted api/a.txt"]);
  });
});

describe("bytes", () => {
  test.each([
    "cp in out",
    "mv in out",
    "cat in > out",
    "cat < in | cat | tee out > /dev/null",
    "head -c 100 in > out; tail -c 156 in >> out",
    "{ head -c 200 in; cat in | tail -c +201; } > out",
    "split -b 100 in part; for p in part*; do cat $p; done > out",
    "cat in | base64 | base64 -d > out",
    "gzip -c in | gunzip > out",
    "node -e \"const fs = require('fs'); fs.writeFileSync('out', fs.readFileSync('in'))\"",
  ])("%j keeps every byte", async (command) => {
    const { sh, drafted } = await project({ in: EVERY_BYTE });
    expect((await sh(command)).code).toBeUndefined();
    expect(await drafted("out")).toEqual(EVERY_BYTE);
  });

  test("counts, searches and prints bytes as they are", async () => {
    const { sh, drafted } = await project({ in: EVERY_BYTE, "a.txt": "word\n" });
    expect((await sh("cat in | wc -c; rg -l word")).text).toBe("256\na.txt");
    await sh(String.raw`printf '\xff\303\251' > out`);
    expect([...(await drafted("out"))]).toEqual([0xff, 0xc3, 0xa9]);
  });

  describe.each([
    ["Latin-1", (word) => Buffer.from(`caf\xe9\n${word}\n`, "latin1")],
    ["a BOM and CRLF", (word) => Buffer.from(`\ufeffcafé 😀\r\n${word}\r\n`)],
  ])("in a file with %s", (_, content) => {
    test.each([
      "sed -i s/old/new/ f",
      "sed s/old/new/ f > t && mv t f",
      "cat f | sed s/old/new/ > t && mv t f",
      "sed s/old/new/ < f > t && mv t f",
      'while IFS= read -r line; do echo "$line" | sed s/old/new/; done < f > t; mv t f',
      `mapfile lines < f; printf %s "\${lines[@]/old/new}" > f`,
      'text=$(sed s/old/new/ f); echo "$text" > f',
      "awk '{ sub(/old/, \"new\"); print }' f > t && mv t f",
    ])("%j changes only the word", async (command) => {
      const { sh, drafted } = await project({ f: content("old") });
      await sh(command);
      expect(await drafted("f")).toEqual(content("new"));
    });
  });
});

describe.runIf(posix)("moving and deleting", () => {
  test("a moved folder keeps its files' bytes and modes", async () => {
    const { sh, disk, commit } = await project({ "old/run.sh": "echo\n", "old/deep/data": EVERY_BYTE });
    fs.chmodSync(disk.at("old/run.sh"), 0o750);
    await sh("mv old new");
    await commit();
    expect([disk.has("old"), disk.bytes("new/deep/data")]).toEqual([false, EVERY_BYTE]);
    expect(fs.statSync(disk.at("new/run.sh")).mode & 0o777).toBe(0o750);
  });

  test("chmod is drafted, and replacing a script through a temporary file keeps its mode", async () => {
    const { sh, disk, commit } = await project({ "a.sh": "a\n", "b.sh": "b\n" });
    fs.chmodSync(disk.at("b.sh"), 0o755);
    await sh("chmod 755 a.sh; t=$(mktemp); sed s/b/B/ b.sh > $t && mv $t b.sh");
    await commit();
    expect(["a.sh", "b.sh"].map((file) => fs.statSync(disk.at(file)).mode & 0o777)).toEqual([0o755, 0o755]);
  });

  test("a file and a folder can take each other's place", async () => {
    const { sh, disk, commit } = await project({ a: "file\n", "b/c": "inner\n" });
    expect((await sh("mv a t; mv b a; mv t b")).code).toBeUndefined();
    await commit();
    expect([disk.read("a/c"), disk.read("b")]).toEqual(["inner\n", "file\n"]);
  });

  test("deleting a link leaves its target, and moving one is refused", async () => {
    const { sh, disk, commit, changed } = await project({ "real/a.txt": "a\n", "d/b.txt": "b\n" });
    fs.symlinkSync("../real", disk.at("d/link"));
    expect([(await sh("mv d e")).code, changed()]).toEqual(["shell.link", []]);
    await sh("rm -r d");
    await commit();
    expect([disk.has("d"), disk.read("real/a.txt")]).toEqual([false, "a\n"]);
  });

  test("a file with unsaved changes is not moved", async () => {
    const { sh, disk, unsaved, changed } = await project({ "a.txt": "saved" });
    unsaved.set(disk.at("a.txt"), "typed");
    expect([(await sh("mv a.txt b.txt")).text, changed()]).toEqual([expect.stringContaining("unsaved"), []]);
  });

  test("a move that cannot be made whole changes nothing", async () => {
    const { sh, changed } = await project({ "app/a.txt": "a", "app/.env": "KEY=1" });
    expect((await sh("mv app web")).code).toBeDefined();
    expect((await sh("mv app/a.txt app/a.txt; mv app app/in")).code).toBeDefined();
    expect(changed()).toEqual([]);
  });
});

describe("node", () => {
  test.each([
    ["node -p '1 + 1'", "2"],
    [`echo é | node -e 'process.stdout.write(require("fs").readFileSync(0, "utf8").trim()); console.log("!")'`, "é!"],
    [`echo hi | node -e 'let s = ""; process.stdin.on("data", (d) => s += d).on("end", () => console.log(s))'`, "hi"],
    [`node -e 'const fs = require("fs"); try { fs.statSync("no") } catch (e) { console.log(e.code) }'`, "ENOENT"],
    [`node -e 'console.log(fs.readdirSync("lib", { withFileTypes: true })[0].isFile())'`, "true"],
    ["node -e 'process.exitCode = 3'", "Exit code 3."],
    ["node main.js one", "7 one"],
    ["node typed.ts", "1"],
    ["node lib/own.mjs", '{"n":7}'],
  ])("%j", async (command, text) => {
    const { sh } = await project({
      "main.js": '#!/usr/bin/env node\nif (require.main === module) console.log(require("./lib").n, process.argv[2]);',
      "lib/index.js": 'exports.n = require("./data.json").n;',
      "lib/data.json": '{"n":7}',
      "lib/own.mjs": `import { readFile } from "node:fs/promises"; import path from "node:path";
        import { fileURLToPath } from "node:url";
        console.log(await readFile(path.join(path.dirname(fileURLToPath(import.meta.url)), "data.json"), "utf8"));`,
      "typed.ts": "const n: number = 1; console.log(n);",
    });
    expect((await sh(command)).text.split("\n")[0]).toBe(text);
  });
});

describe("path rules", () => {
  test.each([
    ["echo x > b.js", "path.out_of_scope"],
    ["echo x 2>/dev/null > b.js; true", "path.out_of_scope"],
    ["rm -f a.js", "path.out_of_scope"],
    ["mv a.js docs/", "path.out_of_scope"],
    ["sed -i s/a/b/ a.js", "path.out_of_scope"],
    ["node -e \"require('fs').writeFileSync('b.js', 'x')\"", "path.out_of_scope"],
    ["echo x > docs/new.md 2> b.js", "path.out_of_scope"],
    ["echo x > .git/config", "path.git"],
    ["echo x > /elsewhere/x", "path.outside"],
  ])("%j is refused, with the reason", async (command, code) => {
    const { sh, changed } = await project({ "a.js": "a", "docs/a.md": "" }, { profile: { write: ["docs/**"] } });
    expect([(await sh(command)).code, changed()]).toEqual([code, []]);
  });

  test("secrets, hidden files and files outside stay unread", async () => {
    const outside = scratch({ "o.txt": "TOKEN outside" });
    const files = { ".env": "TOKEN env", ".drydockignore": "private/\n", "private/p": "TOKEN p", "a.txt": "TOKEN a" };
    const { sh, disk } = await project(files);
    if (posix) fs.symlinkSync(outside.dir, disk.at("link"));
    const { text } = await sh(
      `grep -r TOKEN .; cat .env private/p link/o.txt ${outside.at("o.txt")}; cp .env e; cat e`,
    );
    expect(text.match(/TOKEN \w+/g)).toEqual(["TOKEN a"]);
    expect(text).toMatch(/\.env may hold secrets.*hidden by \.drydockignore/s);
  });

  test("runs a skill's scripts from any folder, and writes only to the writable mount", async () => {
    const skill = scratch({
      "count.sh": '#!/usr/bin/env bash\n. "$(dirname "$0")/lib.sh"\ncount "$1"\n',
      "lib.sh": 'count() { wc -l < "$1"; }\n',
      "shout.mjs": `import fs from "node:fs"; import { shout } from "./lib.mjs";
        console.log(shout(fs.readFileSync(process.argv[2], "utf8")));`,
      "lib.mjs": "export const shout = (text) => text.trim().toUpperCase();",
    });
    const artifacts = scratch();
    const mounts = [
      { name: "@skills/demo", dir: skill.dir },
      { name: "@artifacts", dir: artifacts.dir, writable: true },
    ];
    const { sh, changed } = await project({ "src/a.txt": "é\n" }, { mounts, profile: { write: [] } });
    const result = await sh(
      "cd src; bash @skills/demo/count.sh a.txt; node @skills/demo/shout.mjs a.txt | tee @artifacts/out",
    );
    expect(result.text).toMatch(/^1\nÉ\n/);
    expect([artifacts.read("out"), changed()]).toEqual(["É\n", []]);
    expect((await sh("ls @skills; find @skills/demo -name '*.sh' | wc -l")).text).toBe("demo\n2");
    expect((await sh("rm @skills/demo/lib.sh")).code).toBe("path.read_only");
  });
});

describe("limits", () => {
  test.each(["node -e 'for (;;) {}'", "sleep 600"])("%j ends at the time limit", async (command) => {
    const { sh } = await project();
    expect((await sh({ command, timeout_s: 1 })).code).toBe("shell.timeout");
  });

  test("Stop keeps finished writes, leaves no file cut short, and the next script runs", async () => {
    const { sh, draft, changed } = await project({ "kept.txt": "kept\n", marker: "" });
    const stop = new AbortController();
    const { readBytes } = draft;
    draft.readBytes = (file) => {
      if (file === "marker") stop.abort();
      return readBytes.call(draft, file);
    };
    const result = await sh("echo done > a.txt; { cat marker; sleep 600; } > kept.txt", { signal: stop.signal });
    expect([result.code, changed()]).toEqual(["shell.stopped", ["added a.txt"]]);
    expect((await sh("cat kept.txt")).text).toBe("kept");
  });

  test("does not write over what the user typed while the script ran", async () => {
    const { sh, draft, disk, changed } = await project({ "a.txt": "old\n", marker: "" });
    const { readBytes } = draft;
    draft.readBytes = (file) => {
      if (file === "marker") disk.write("a.txt", "old\ntyped\n");
      return readBytes.call(draft, file);
    };
    expect([(await sh("sed -i s/old/new/ a.txt; cat marker")).code, changed()]).toEqual(["shell.raced", []]);
  });

  test.each([
    "s=x; while true; do s=$s$s; done",
    "f() { f; }; f",
    "node -e 'const a = []; for (;;) a.push(new Array(1e6).fill(1))'",
    "cat big big big > out",
  ])("%j fails rather than taking all memory", async (command) => {
    const { sh } = await project({ big: Buffer.alloc(8 * 2 ** 20, "x") });
    expect((await sh(command)).code).toBeDefined();
  });

  test("long output keeps its start and its end", async () => {
    const { sh } = await project({ big: `start\n${"line\n".repeat(600_000)}end\n` });
    const { text } = await sh("cat big");
    expect(text.length).toBeLessThan(1_100_000);
    expect([text.slice(0, 5), text.slice(-3)]).toEqual(["start", "end"]);
  });
});
