import { expect, test } from "vitest";
import { unknownUsage } from "../../../src/protocol/usage.ts";
import { commitTool } from "../../../src/tools/built-in/commit.ts";
import { editFileTool } from "../../../src/tools/built-in/edit-file.ts";
import { readFileTool } from "../../../src/tools/built-in/read-file.ts";
import { searchFilesTool } from "../../../src/tools/built-in/search-files.ts";
import { changedParts } from "../../../webview/cards/changed-part.ts";
import { describeCall, unfinishedAs } from "../../../webview/cards/describe-call.ts";
import { projectPages, unshownPages } from "../../../webview/cards/made-pages.ts";
import { meantMention, triggerAt } from "../../../webview/composer/trigger.ts";
import { cost, usageLine } from "../../../webview/format.ts";
import { readPartialCall } from "../../../webview/transcript/partial-call.ts";
import { rowsOf as rowsWith } from "../../../webview/transcript/rows.ts";

const tools = [readFileTool, searchFilesTool, editFileTool, commitTool];
const labels = Object.fromEntries(tools.map(({ name, label }) => [name, label]));
const rowsOf = (items) => rowsWith(items, labels);
const call = (key, name, code) => ({ kind: "call", key, call: { name, args: {} }, result: { text: "", code } });
const thought = (key) => ({ kind: "reply", key, text: "", thinking: "Hmm" });

test("reads fold into one row, with the thinking between them but never a failure", () => {
  const rows = rowsOf([
    call("a", "read_file"),
    thought("b"),
    call("c", "search_files"),
    thought("d"),
    call("e", "read_file", "file.missing"),
    call("f", "read_file"),
  ]);
  expect(rows.map((row) => row.items?.map(({ key }) => key) ?? row.key)).toEqual([["a", "b", "c"], "d", "e", "f"]);
});

test("a commit call has a row only if it failed", () => {
  expect(rowsOf([call("a", "commit"), call("b", "commit", "gate.failed")]).map(({ key }) => key)).toEqual(["b"]);
});

test("a call that failed is not told as done", () => {
  expect(describeCall(labels, { name: "edit_file", args: { path: "a.ts" } }, false).verb).toBe("Editing");
  expect(
    describeCall(labels, { name: "read_file", args: { path: "a.ts", start_line: 5, line_count: 3 } }, true).subject,
  ).toBe("a.ts:5-7");
});

test("an edit can be read wherever its arguments break off", () => {
  const json = JSON.stringify({
    path: "a.ts",
    edits: [{ old_text: 'say "path": "b"\n', new_text: "one\\\n\u0001two" }],
  });
  for (let end = 0; end <= json.length; end++) {
    const { path, lines } = readPartialCall(json.slice(0, end));
    expect([undefined, "a.ts"]).toContain(path);
    expect('-say "path": "b"\n+one\\\n+\u0001two'.startsWith(lines.join("\n"))).toBe(true);
  }
  expect(readPartialCall(json).lines).toHaveLength(3);
});

test("the changed words of a line are marked, unless the line is a different one", () => {
  const lines = [" same", "-let total = 1;", "-nothing alike", "+let totals = 1;", "+x + y"];
  const marked = [...changedParts(lines)].map(([index, [start, end]]) => lines[index].slice(1).slice(start, end));
  expect(marked).toEqual(["total", "totals"]);
});

test("a call that the user refused or stopped has not failed, and its answer comes before it", () => {
  const codes = ["approval.denied", "command.stopped", "call.interrupted", "call.skipped", "command.timeout"];
  expect(codes.map(unfinishedAs)).toEqual(["refused", "stopped", "stopped", "not run", "failed"]);
  const ran = { kind: "call", key: "ran", call: { id: "c", name: "run_command", args: {} } };
  const asked = { kind: "request", key: "asked", call: "c", request: { kind: "approval" } };
  expect(rowsOf([ran, asked]).map(({ key }) => key)).toEqual(["ran", "asked"]);
  expect(rowsOf([ran, { ...asked, answer: { kind: "accept" } }]).map(({ key }) => key)).toEqual(["asked", "ran"]);
});

test("what a provider did not report is unknown, not zero", () => {
  expect(usageLine(unknownUsage)).toBe("usage unknown");
  expect(usageLine({ ...unknownUsage, input: 1200, output: 34 })).toBe("1.2K tokens · cost unknown");
  expect([0, 0.00001, 0.0042, 1.5].map((value) => cost({ cost: value }))).toEqual([
    "$0.00",
    "< $0.0001",
    "$0.0042",
    "$1.50",
  ]);
  expect(cost({ cost: 2, partial: true })).toBe("≥ $2.00");
});

test.each([
  ["see @sr", { sign: "@", query: "sr", start: 4 }],
  ["/rev", { sign: "/", query: "rev", start: 0 }],
  ["me@example.test", undefined],
  ["@done and", undefined],
  ["/usr/bin", undefined],
])("typing %j completes %o", (text, trigger) => {
  expect(triggerAt(text, text.length)).toEqual(trigger);
});

test("a run's end offers the pages that have no card, and those in the project only if the host had to run them", () => {
  const did = (kind, path) => ({ kind: "call", key: kind + path, result: { detail: { kind, path } } });
  const written = ["@artifacts/a.html", "@artifacts/shown.html", "@artifacts/a.js", "site/b.html"];
  const offered = (required) => {
    const end = { kind: "end", key: "now", required };
    const earlier = [did("diff", "@artifacts/old.html"), { kind: "end", key: "before" }];
    return unshownPages([...earlier, ...written.map((path) => did("diff", path)), did("page", written[1]), end], end);
  };
  expect(offered([])).toEqual(["@artifacts/a.html"]);
  expect(offered(["preview"])).toEqual(["@artifacts/a.html", "site/b.html"]);
});

test("a subtask offers its pages in the project once they have run and are in the draft", () => {
  const files = [
    { path: "a.html", kind: "added" },
    { path: "gone.html", kind: "deleted" },
    { path: "a.js", kind: "added" },
  ];
  const job = { phase: "accepted", files, checks: [{ name: "preview", status: "passed" }] };
  expect(projectPages(job)).toEqual(["a.html"]);
  for (const other of [{ phase: "rejected" }, { race: "r" }, { checks: [] }])
    expect(projectPages({ ...job, ...other })).toEqual([]);
});

test.each([
  ["see", -1],
  ["", 0],
  ["ser", 0],
  ["src/serv", 0],
  ["server.ts", 1],
  ["diff", 2],
])("Enter after @%s takes offer %i", (query, index) => {
  const file = (path) => ({ kind: "file", label: "server.ts", detail: path });
  expect(meantMention([file("src/server.ts"), file("server.ts"), { kind: "diff", label: "git diff" }], query)).toBe(
    index,
  );
});
