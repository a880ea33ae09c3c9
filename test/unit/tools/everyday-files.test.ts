import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { editFileTool } from "../../../src/tools/built-in/edit-file.ts";
import { listFilesTool } from "../../../src/tools/built-in/list-files.ts";
import { readFileTool } from "../../../src/tools/built-in/read-file.ts";
import { searchFilesTool } from "../../../src/tools/built-in/search-files.ts";
import { writeFileTool } from "../../../src/tools/built-in/write-file.ts";
import { parsePatch } from "../../../src/workspace/text/patch.ts";
import { workspaceWith } from "../../support/workspace.ts";

async function toolsOn(files) {
  const { draft, disk } = await workspaceWith(files);
  const { signal } = new AbortController();
  const context = { draft, signal, contextWindow: 128_000, resultChars: 20_000, nameOf: (name) => name };
  const call = async (tool, args) => (await tool.run(args, context)).text;
  return {
    draft,
    disk,
    list: (args = {}) => call(listFilesTool, args),
    search: (query, more) => call(searchFilesTool, { query, ...more }),
    read: (path, more) => call(readFileTool, { path, ...more }),
    write: (path, content, append) => call(writeFileTool, { path, content, append }),
    edit: (path, ...pairs) =>
      call(editFileTool, {
        path,
        edits: pairs.map(([old_text, new_text, replace_all]) => ({ old_text, new_text, replace_all })),
      }),
    text: async (path) => Buffer.from((await draft.readBytes(path)).bytes).toString(),
  };
}

describe("search and listing", () => {
  test("a miss names what was not looked at, whatever that holds", async () => {
    const { search, list, disk } = await toolsOn({
      ".gitignore": "dist/\n*.log\n",
      ".drydockignore": "private/\n",
      "dist/app.js": "fig\n",
      "src/a.log": "fig\n",
      "src/b.log": "",
      "private/plan.txt": "fig\n",
      ".env": "fig\n",
      "manual.pdf": "\0fig",
    });
    fs.symlinkSync("dist", disk.at("latest"), "junction");
    expect((await search("fig")).split("\n")).toEqual([
      "No matches.",
      '[Ignored: dist/ ("dist/" in .gitignore), src/a.log and 1 more ("*.log" in .gitignore). Give one as path to look at it.]',
      "[Links are not followed: latest. Give one as path to follow it.]",
      "[.drydockignore or the profile hides some files here.]",
      "[Not searched, as they may hold secrets: .env.]",
      "[Binary files are not searched: manual.pdf.]",
    ]);
    expect(await search("absent")).toBe(await search("fig"));
    expect(await search("fig", { path: "src/a.log" })).toBe("src/a.log:1:fig");
    expect(await list({ glob: "src/*.log" })).toMatch(
      /^No files match.*\n\[Ignored: src\/a.log and 1 more \("\*.log"[^\n]*$/,
    );
    expect(await list({ glob: "*.js", depth: 1 })).toContain("[Deeper than depth allows: src.]");
    expect(await search("fig", { glob: "src/*.py" })).toBe("No matches.\n[No file matches the glob src/*.py.]");
  });

  test("a folder that the path or the glob names is looked into, though ignored or linked", async () => {
    const { search, list, disk } = await toolsOn({
      ".gitignore": "reports/*\nout\n",
      "reports/make.py": "fig\n",
      ".venv/.gitignore": "*\n",
      ".venv/lib/x.py": "fig\n",
      "out/a.js": "fig\n",
      "common/util.js": "fig\n",
      "app/main.js": "",
    });
    fs.symlinkSync(disk.at("common"), disk.at("app/lib"), "junction");
    expect(await list({ path: "reports" })).toBe("reports/make.py");
    expect(await search("fig", { path: "reports" })).toBe("reports/make.py:1:fig");
    expect(await search("fig", { path: ".venv" })).toBe(".venv/lib/x.py:1:fig");
    expect(await search("fig", { glob: "out/*.js" })).toBe("out/a.js:1:fig");
    expect(await list({ glob: "app/lib/*.js" })).toBe("common/util.js");
    expect(await search("fig", { path: "app", glob: "lib/**" })).toBe("common/util.js:1:fig");
    expect(await list({ glob: "app/**/util.js" })).toContain("[Links are not followed: app/lib.");
  });

  test("a tracked file is found under an ignore rule, and its untracked neighbour is not", async () => {
    const { search, list, disk } = await toolsOn({
      ".gitignore": "lib\n",
      "lib/kept.py": "fig\n",
      "lib/built.py": "fig\n",
    });
    for (const args of [
      ["init", "-q"],
      ["add", "-f", "lib/kept.py"],
    ])
      execFileSync("git", args, { cwd: disk.dir });
    expect(await search("fig")).toBe("lib/kept.py:1:fig");
    expect(await list({ glob: "*.py" })).toMatch(/^lib\/kept.py\n\[Ignored: lib\/built.py/);
  });

  test("shows the match in a long line, either form of an accent, and lines that end in CR", async () => {
    const long = `${"é".repeat(900)}quince${"b".repeat(900)}`;
    const { search, write } = await toolsOn({
      "min.js": long,
      "nfd.txt": "cafe\u0301 한\n".normalize("NFD"),
      "nfc.txt": "caf\u00e9\ncafe\n",
      "mac.txt": "one\rtwo\rthree\r",
    });
    await write("drafted.js", long);
    for (const line of (await search("quince")).split("\n"))
      expect(line).toMatch(/:1:\[850 characters\] …é+quinceb+… \[line cut\]$/);
    for (const query of ["caf\u00e9", "cafe\u0301"])
      expect((await search(query)).match(/^\w+.txt:\d/gm)).toEqual(["nfc.txt:1", "nfd.txt:1"]);
    expect(await search("f\u00e9+ 한", { regex: true })).toMatch(/^nfd.txt:1:/);
    expect(await search("^three", { regex: true })).toBe("mac.txt:3:three");
    expect(await search("one\ntwo")).toBe("mac.txt:1:one\nmac.txt:2:two");
  });
});

describe("write_file", () => {
  test.each([
    ["a\nb", "a\nb\n", "a\nb\n", /^Replaced f in the draft \(\+1 -1\)\.$/],
    ["a\r\nb", "a\nb\n", "a\r\nb\r\n", /^Replaced.*\n.*keeps its CRLF/],
    ["a\n", "a", "a", /^Replaced.*\)\.$/],
    ["a\nb\n", "a\r\nb\r\n", "a\r\nb\r\n", /^Replaced.*\)\.$/],
    ["a\r\nb\r\n", "a\nb\n", "a\r\nb\r\n", /^f is unchanged.*\nThe file keeps its CRLF line endings/],
    ["a\nb", "A\nb\n", "A\nb", /still has no final newline/],
    ["\ufeffa\n", "a\n", "\ufeffa\n", /^f is unchanged: it already holds this text\.$/],
  ])("%j written as %j", async (before, content, after, said) => {
    const { read, write, text } = await toolsOn({ f: before });
    await read("f");
    expect(await write("f", content)).toMatch(said);
    expect(await text("f")).toBe(after);
  });

  test("a new file follows .editorconfig and .gitattributes", async () => {
    const { write, text } = await toolsOn({
      ".editorconfig":
        "\ufeffroot = true\r\n[*]\r\nEnd_Of_Line = CRLF\r\n[*.{cs,vb}]\r\ncharset = utf-8-bom\r\ninsert_final_newline = true\r\n[lib/**.js]\r\nend_of_line = lf\r\n",
      "own/.editorconfig": "root = true\n",
      ".gitattributes": "*.txt text eol=lf\n/own/*.bat eol=crlf\n",
    });
    const expected = {
      "src/A.cs": "\ufeffa\r\nb\r\n",
      "b.md": "a\r\nb",
      "lib/deep/c.js": "a\nb",
      "d.txt": "a\nb",
      "own/e.md": "a\nb",
      "own/f.bat": "a\r\nb",
    };
    for (const [path, bytes] of Object.entries(expected)) {
      await write(path, "a\nb");
      expect([path, await text(path)]).toEqual([path, bytes]);
    }
    await write("run", "#!/bin/sh\ntrue\n");
    expect(await text("run")).toBe("#!/bin/sh\ntrue\n");
  });

  test("a look-alike name finds the real file and makes no twin", async () => {
    const [shot, folder] = ["Shot 9.15\u202fAM.txt", "re\u0301sume\u0301"];
    const { read, write, edit, draft } = await toolsOn({
      [shot]: "one\n",
      [`${folder}/a.txt`]: "",
      "x\u00a0y": "",
      "x\u2009y": "",
    });
    expect(await read("Shot 9.15 AM.txt")).toBe("one\n");
    await write("Shot 9.15 AM.txt", "two\n");
    await edit("Shot 9.15 AM.txt", ["two", "three"]);
    await write("r\u00e9sum\u00e9/new.txt", "x");
    expect(draft.changes.map(({ path }) => path)).toEqual([shot, `${folder}/new.txt`]);
    await expect(write("x y", "x")).rejects.toThrow('"x\\u00a0y" and "x\\u2009y"');
  });

  test("an example in a fence inside a fence is no placeholder", async () => {
    const { write } = await toolsOn({});
    expect(await write("a.md", "````md\n```js\n// ... rest of function\n```\n````\n")).toMatch(/^Created/);
  });
});

describe("notebooks", () => {
  const code = (id, source, outputs = []) => ({
    cell_type: "code",
    execution_count: 1,
    id,
    metadata: {},
    outputs,
    source,
  });
  const log = { output_type: "stream", text: Array.from({ length: 40 }, (_, n) => `rate ${n}\n`) };
  const plot = { output_type: "display_data", data: { "image/png": "A".repeat(50_000) } };
  const cells = [code("a", ["rate = 1\n", 'print("é", rate)'], [log, plot]), code("b", "total = 2")];
  const value = { cells, metadata: { kernel: "old" }, nbformat: 4, nbformat_minor: 5 };
  const json = `${JSON.stringify(value, null, 1).replace("é", "\\u00e9")}\n`;
  const sources = (text) =>
    JSON.parse(text).cells.map(({ cell_type, source }) => [cell_type, [source].flat().join("")]);

  test("are read and searched as cells, with short outputs", async () => {
    const { read, search } = await toolsOn({ "n.ipynb": json });
    const text = await read("n.ipynb");
    expect(text).toContain('# %% cell 1 (code)\nrate = 1\nprint("é", rate)\n# %%> rate 0\n');
    expect(text).toContain(
      "# %%> [29 more lines]\n# %%> rate 37\n# %%> rate 38\n# %%> rate 39\n# %%> [image/png]\n# %% cell 2",
    );
    expect(await read("n.ipynb", { start_char: 0, max_chars: 11 })).toContain('{\n "cells":');
    expect(await search('print("é"')).toBe('n.ipynb:3:print("é", rate)');
    expect(await search("total")).toBe("n.ipynb:18:total = 2");
  });

  test.each([
    ["as Jupyter saves it", json],
    ["with CRLF", json.replaceAll("\n", "\r\n")],
    ["on one line", JSON.stringify(value)],
    ["with a byte order mark and tabs", `\ufeff${JSON.stringify(value, null, "\t")}`],
  ])("an edit changes only its cell's source: %s", async (_, saved) => {
    const { edit, text } = await toolsOn({ "n.ipynb": saved });
    await edit("n.ipynb", ["1", "7", true], ["= 2", "= 8"]);
    expect(await text("n.ipynb")).toBe(saved.replace("rate = 1", "rate = 7").replace("total = 2", "total = 8"));
  });

  test("headings add and remove cells, and each cell is a hunk that can be dropped alone", async () => {
    const { edit, text, draft } = await toolsOn({ "n.ipynb": json });
    await edit(
      "n.ipynb",
      ["# %% cell 1 (code)\nrate = 1", '# %% cell 1 (markdown)\n# "Rates"\n\n# %% cell 2 (code)\nrate = 1'],
      ["# %% cell 2 (code)\ntotal = 2\n", ""],
    );
    expect(sources(await text("n.ipynb"))).toEqual([
      ["markdown", '# "Rates"'],
      ["code", cells[0].source.join("")],
    ]);
    expect(JSON.parse(await text("n.ipynb")).cells[1]).toEqual(cells[0]);
    const hunks = await draft.hunks("n.ipynb");
    expect(hunks.map(({ lines }) => lines)).toEqual([
      ["+# %% cell 1 (markdown)", '+# "Rates"'],
      ["-# %% cell 2 (code)", "-total = 2"],
    ]);
    await draft.reject([{ path: "n.ipynb", hunks: [hunks[0].id] }]);
    expect(JSON.parse(await text("n.ipynb")).cells).toEqual([cells[0]]);
    await draft.reject([{ path: "n.ipynb", hunks: [hunks[1].id] }]);
    expect(await text("n.ipynb")).toBe(json);
  });

  test("an edit of whole lines finds the first line of a cell", async () => {
    const { draft, text } = await toolsOn({ "n.ipynb": json });
    await draft.edit(
      "n.ipynb",
      parsePatch("*** Begin Patch\n*** Update File: n\n@@\n-total = 2\n+total = 8\n*** End Patch")[0].hunks,
    );
    expect(await text("n.ipynb")).toBe(json.replace("total = 2", "total = 8"));
  });

  test("no write leaves broken JSON, and the JSON can still be edited", async () => {
    const { edit, write, text, draft } = await toolsOn({ "n.ipynb": json });
    const broken = { code: "notebook.broken" };
    await expect(edit("n.ipynb", ['"kernel": "old"', '"kernel": old'])).rejects.toMatchObject(broken);
    await expect(write("n.ipynb", "x", true)).rejects.toMatchObject(broken);
    await expect(write("m.ipynb", "print(1)")).rejects.toMatchObject(broken);
    await expect(draft.writeBytes("n.ipynb", Buffer.from(json.slice(0, 99)))).rejects.toMatchObject(broken);
    await edit("n.ipynb", ['"kernel": "old"', '"kernel": "new"']);
    expect((await draft.hunks("n.ipynb"))[0].lines).toContain('+  "kernel": "new"');
    await write("m.ipynb", "# %% cell (markdown)\nHello\n\n# %% cell (code)\nx = 1\n");
    await write("m.ipynb", "# %% cell (code)\nx\n", true);
    expect(sources(await text("m.ipynb"))).toEqual([
      ["markdown", "Hello"],
      ["code", "x = 1"],
      ["code", "x"],
    ]);
  });

  test("the user's change to another cell is merged", async () => {
    const { edit, draft, disk } = await toolsOn({ "n.ipynb": json });
    await edit("n.ipynb", ["rate = 1", "rate = 2\nmore = 3"]);
    fs.writeFileSync(disk.at("n.ipynb"), json.replace("total = 2", "total = 9"));
    await draft.commit({ chat: "c", message: "m" });
    expect(sources(fs.readFileSync(disk.at("n.ipynb"), "utf8")).map(([, source]) => source)).toEqual([
      'rate = 2\nmore = 3\nprint("é", rate)',
      "total = 9",
    ]);
  });
});
