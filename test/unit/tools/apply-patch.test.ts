import fs from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { applyPatchTool } from "../../../src/tools/built-in/apply-patch.ts";
import { applyEdits } from "../../../src/workspace/text/edit.ts";
import { parsePatch } from "../../../src/workspace/text/patch.ts";
import { workspaceWith } from "../../support/workspace.ts";

const patch = (...lines) => ["*** Begin Patch", ...lines, "*** End Patch", ""].join("\n");
const update = (...lines) => patch("*** Update File: f", ...lines);
const patched = async (text, input) =>
  Buffer.from(await applyEdits(Buffer.from(text), parsePatch(input)[0].hunks)).toString();

async function toolOn(files, { mayWrite = true } = {}) {
  const workspace = await workspaceWith(files);
  const context = { draft: workspace.draft, toolbox: { get: () => mayWrite }, nameOf: (name) => name };
  return { ...workspace, apply: (input) => applyPatchTool.run({ input }, context) };
}

const TWINS = "def a():\n    x = 1\n    return x\n\ndef b():\n    x = 1\n    return x\n";

test.each([
  [
    "CRLF and a byte order mark",
    "\ufeffone\r\ntwo\r\n",
    ["@@", " one", "-two", "+TWO", "+3"],
    "\ufeffone\r\nTWO\r\n3\r\n",
  ],
  ["no final newline", "one\ntwo", ["@@", "-two", "+TWO"], "one\nTWO"],
  ["a last line removed", "one\ntwo", [" one", "-two"], "one"],
  ["an anchor", TWINS, ["@@ def b():", "-    x = 1", "+    x = 2"], TWINS.replace(/1(?=[^1]*$)/, "2")],
  ["the start of a line as anchor", TWINS, ["@@ def a", "-    x = 1", "+    x = 2"], TWINS.replace("1", "2")],
  ["an anchor that is also context", "a\nb\n", ["@@ a", " a", "-b", "+c"], "a\nc\n"],
  ["nested anchors", "A\n f\n  1\nB\n f\n  1\n", ["@@ B", "@@ f", "-  1", "+  2"], "A\n f\n  1\nB\n f\n  2\n"],
  ["the end of the file", "}\nx\n}\n", [" }", "+y", "*** End of File"], "}\nx\n}\ny\n"],
  ["whole lines only", "max = 1\nx = 1\n", ["-x = 1", "+x = 2"], "max = 1\nx = 2\n"],
  ["the quoted indentation first", "  end\nend\n", ["-end", "+fin"], "  end\nfin\n"],
  ["spaces for tabs", "if a:\n\tb()\n", [" if a:", "-    b()", "+    c()"], "if a:\n\tc()\n"],
  ["a later hunk below the first", "x\na\nx\n", ["-a", "+b", "@@", "-x", "+y"], "x\nb\ny\n"],
  ["hunks out of order", "a\nb\n", ["-b", "+B", "", "@@", "-a", "+A"], "A\nB\n"],
  ["a bare empty line of context", "a\n\nb\n", [" a", "", "-b", "+c"], "a\n\nc\n"],
  ["unified diff numbers", "a\nb\n", ["@@ -1,2 +1,2 @@", " a", "-b", "+c"], "a\nc\n"],
  ["only additions", "a\r\nb", ["@@", "+c"], "a\r\nb\r\nc"],
  ["only additions, under an anchor", "a\nb\n", ["@@ a", "+c"], "a\nc\nb\n"],
  ["an empty file", "", ["+a"], "a\n"],
])("applies a hunk with %s", async (_, before, lines, after) => {
  expect(await patched(before, update(...lines))).toBe(after);
});

test.each([
  [["-    x = 1", "+    x = 2"], "edit.ambiguous", /2 places[\s\S]*\n2: /],
  [["@@ def c():", "-    x = 1", "+    x = 2"], "edit.ambiguous", /2 places/],
  [["@@ def b():", "-def a():", "+def c():"], "edit.no_match", /not at that place/],
  [["-    return y", "+    return z"], "edit.no_match", /nearest lines:\n\d: /],
  [["@@ def c():", "+    pass"], "edit.no_match", /nearest/],
  [[" def a():"], "edit.no_change", /change nothing/],
])("refuses %j", async (lines, code, message) => {
  await expect(patched(TWINS, update(...lines))).rejects.toMatchObject({
    code,
    message: expect.stringMatching(message),
  });
});

test.each([
  ["--- a/f\n+++ b/f\n", /must start with/],
  ["*** Begin Patch\n*** Add File: f\n+half", /cut off/],
  [patch(), /names no file/],
  [update("no prefix"), /should start with .*no prefix/],
  [patch("*** Add File: f", "+a", "b"), /should start with "\+"/],
  [`${patch("*** Delete File: f")}*** Delete File: g`, /outside the patch/],
])("explains what is wrong with %j", (input, message) => {
  expect(() => parsePatch(input)).toThrow(message);
});

test("reads a patch in a here-document, with CRLF", () => {
  const input = `apply_patch <<'EOF'\n${patch("*** Add File: a b.txt", "+x")}EOF\n`.replaceAll("\n", "\r\n");
  expect(parsePatch(input)).toEqual([{ kind: "add", path: "a b.txt", content: "x\n" }]);
});

test("any set of replaced lines gives the file that was meant, in its own line endings", async () => {
  const lines = fc.array(fc.tuple(fc.boolean(), fc.constantFrom("", "  ", "\t")), { minLength: 1, maxLength: 12 });
  const property = fc.asyncProperty(lines, fc.constantFrom("\n", "\r\n"), fc.boolean(), async (marks, eol, closed) => {
    fc.pre(marks.some(([changed]) => changed));
    const old = marks.map(([, indent], n) => `${indent}line ${n}`);
    const next = old.map((line, n) => (marks[n][0] ? `${line}!` : line));
    const hunks = old.flatMap((line, n) =>
      marks[n][0] ? ["@@", `-${line}`, `+${next[n]}`, ...old.slice(n + 1, n + 2).map((after) => ` ${after}`)] : [],
    );
    const file = (all) => all.join(eol) + (closed ? eol : "");
    expect(await patched(file(old), update(...hunks))).toBe(file(next));
  });
  await fc.assert(property, { seed: 20, numRuns: 200 });
});

test("adds, edits, moves and deletes in one step, keeping a moved file's encoding and mode", async () => {
  const latin = Buffer.from("echo caf\xe9 cr\xe8me br\xfbl\xe9e\r\nexit 1\r\n", "latin1");
  const { apply, disk, commit, draft } = await toolOn({ "a.txt": "one\n", "old.txt": "x\n", "run.sh": latin });
  fs.chmodSync(disk.at("run.sh"), 0o755);
  const { text } = await apply(
    patch(
      ...["*** Update File: a.txt", "-one", "+two", "*** Add File: new/b.txt", "+new", "*** Delete File: old.txt"],
      ...["*** Update File: run.sh", "*** Move to: bin/run.sh", "@@", "-exit 1", "+exit 0"],
    ),
  );
  expect(text.split("\n")).toEqual([
    "Edited a.txt in the draft (+1 -1).",
    "Created new/b.txt in the draft (+1 -0).",
    "Deleted old.txt in the draft (+0 -1).",
    "Moved run.sh to bin/run.sh in the draft (+1 -1).",
  ]);
  // The model knows the file that it added, so it may replace it without reading it.
  await draft.writeText("new/b.txt", "newer\n");
  await commit();
  expect(fs.readdirSync(disk.dir).sort()).toEqual(["a.txt", "bin", "new"]);
  expect(fs.readFileSync(disk.at("bin/run.sh"), "latin1")).toBe(latin.toString("latin1").replace("1", "0"));
  expect(fs.statSync(disk.at("bin/run.sh")).mode & 0o777).toBe(0o755);
});

test.each([
  [["*** Update File: b.txt", "-absent", "+x"], "edit.no_match"],
  [["*** Add File: b.txt", "+over"], "write.unread"],
  [["*** Update File: a.txt", "*** Move to: b.txt"], "path.exists"],
  [["*** Add File: ../outside.txt", "+x"], "path.outside"],
  [["*** Delete File: missing.txt"], "file.not_found"],
])("applies nothing when %j fails", async (lines, code) => {
  const { apply, draft, patches } = await toolOn({ "a.txt": "one\n", "b.txt": "b\n" });
  await expect(apply(patch("*** Update File: a.txt", "-one", "+two", ...lines))).rejects.toMatchObject({ code });
  expect([draft.changes, patches]).toEqual([[], []]);
});

test("gives a profile that may only edit no way to add or delete", async () => {
  const { apply } = await toolOn({ "a.txt": "one\n" }, { mayWrite: false });
  await expect(apply(patch("*** Delete File: a.txt"))).rejects.toMatchObject({ code: "patch.denied" });
  expect((await apply(patch("*** Update File: a.txt", "-one", "+two"))).detail.kind).toBe("diff");
});
