import { isAbsolute } from "node:path";
import { stripVTControlCharacters } from "node:util";
import { XMLParser } from "fast-xml-parser";
import { Parser, type Result } from "tap-parser";
import { counted, describeTest, type TestReport } from "../../protocol/evidence.ts";
import { isRecord } from "../../protocol/schema.ts";
import { type Failure, type RunnerOutput, readRunners } from "./runner-output.ts";

/** A report is journaled with its check's result. */
const FAILURES_KEPT = 200;
const FAILURES_NAMED = 20;
const FAILURES_DETAILED = 8;
const DETAIL_LINES = 40;
const DETAIL_CHARS = 2500;

export const MISSING_NAME =
  /Cannot find (?:module|package|name)|is not a (?:function|constructor)|is not defined|does not provide an export|Named export .* not found|Failed to (?:resolve import|load url)|has no exported member|ImportError|ModuleNotFoundError|NameError|(?<!'NoneType' object )has no attribute|unexpected keyword argument|undefined: \w|has no field or method|unknown field|E04(?:05|12|22|25|32|33)|E0599/;
const RUNNER_FRAME = /node:(?:internal|async_hooks)|at \/rustc\/|\(<anonymous>\)|^\s+\d+: (?:core|std|__rustc|<fn)/;

export interface ReadReport {
  report: TestReport;
  /** The failing tests, then what each said. Empty if none is known. */
  failures: string;
}

/**
 * The per-test results of a run, from the JUnit file that its check names, or else from what it printed. No runner is
 * given other options, so a check runs as its author wrote it. `locate` gives the workspace path of a file in the output.
 */
export function readTestReport(
  run: { output: string; junit?: string },
  locate: (file: string) => string = (file) => file,
): ReadReport | undefined {
  const output = stripVTControlCharacters(run.output).replaceAll("\r\n", "\n");
  const junit = run.junit === undefined ? undefined : readJunit(run.junit);
  const parts = junit ? [junit] : [...readPrinted(output), ...readPackages(output)];
  if (parts.length === 0) return undefined;

  const all = parts.flatMap(({ failed }) => failed).map((test) => ({ ...test, path: test.path && locate(test.path) }));
  const failed = all.slice(0, FAILURES_KEPT).map(({ detail, ...test }) => {
    // A file that does not load often prints its error apart from its result.
    const missingName = MISSING_NAME.test(detail) || (test.unloaded && MISSING_NAME.test(output));
    return { ...test, ...(missingName && { missingName }) };
  });
  const partial = all.length > failed.length || parts.some((part) => part.partial);
  const counts = parts.flatMap(({ ran }) => ran ?? []);
  const report = {
    runner: parts.map(({ runner }) => runner).join(", "),
    ...(counts.length === parts.length && { ran: counts.reduce((sum, count) => sum + count) }),
    failed,
    ...(partial && { partial }),
  };
  return { report, failures: describeFailures(all, report.ran) };
}

const readPrinted = (output: string) => [...readTap(output), ...readRunners(output)];

/** `pnpm -r` announces each script as `FOLDER SCRIPT$ …`, and starts each line of its output with `FOLDER SCRIPT: `. */
function readPackages(output: string): RunnerOutput[] {
  const lines = output.split("\n");
  const stoppedEarly = output.includes("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL");
  return [...output.matchAll(/^(\S+) (\S+)\$ /gm)].flatMap(([, folder, script]) => {
    const prefix = `${folder} ${script}:`;
    const own = lines.filter((line) => line.startsWith(prefix)).map((line) => line.slice(prefix.length + 1));
    const inFolder = (file: string) => (isAbsolute(file) ? file : `${folder}/${file}`);
    return readPrinted(own.join("\n")).map((run) => ({
      ...run,
      failed: run.failed.map((test) => ({ ...test, path: test.path && inFolder(test.path) })),
      partial: run.partial || stoppedEarly,
    }));
  });
}

function describeFailures(failed: Failure[], ran: number | undefined): string {
  if (failed.length === 0) return "";
  const names = failed.slice(0, FAILURES_NAMED).map((test) => `- ${describeTest(test)}`);
  if (failed.length > FAILURES_NAMED) names.push(`- and ${failed.length - FAILURES_NAMED} more`);
  const details = failed.slice(0, FAILURES_DETAILED).flatMap(({ name, detail }) => {
    const lines = detail.split("\n").filter((line) => line.trim() && !RUNNER_FRAME.test(line));
    return lines.length > 0 ? [`\n${name}:\n${shorten(lines)}`] : [];
  });
  const total = ran !== undefined && ran >= failed.length ? ` of ${ran} that ran` : "";
  return [`${counted(failed.length, "failing test")}${total}:`, ...names, ...details].join("\n");
}

/** Some runners put the error first and some last, so both ends stay. */
function shorten(lines: string[]): string {
  const half = DETAIL_LINES / 2;
  const text = (lines.length > DETAIL_LINES ? [...lines.slice(0, half), "…", ...lines.slice(-half)] : lines).join("\n");
  if (text.length <= DETAIL_CHARS) return text;
  return `${text.slice(0, DETAIL_CHARS / 2)}\n…\n${text.slice(-DETAIL_CHARS / 2)}`.toWellFormed();
}

/** node:test, tap, tape and others. A command may print several streams, one after the other. */
function readTap(output: string): RunnerOutput[] {
  const streams = output.split(/^(?=TAP version \d+$)/m).filter((text) => text.startsWith("TAP version"));
  if (streams.length === 0) return [];
  const run = { runner: "TAP", ran: 0, failed: [] as Failure[], partial: false };
  // tape has no subtests. It names each test in a comment, and then reports its assertions.
  const isFlat = !output.includes("# Subtest:");
  let heading: string[] = [];
  const listen = (parser: Parser, groups: string[]) => {
    let [comments, failedBefore, isGroup] = [[] as string[], run.failed.length, false];
    parser.on("comment", (line: string) => {
      comments.push(line.replace(/^# ?|\n$/g, ""));
      if (isFlat) heading = comments.slice(-1);
    });
    parser.on("child", (child: Parser) => {
      isGroup = true;
      listen(child, [...groups, child.name]);
    });
    parser.on("assert", (result: Result) => {
      const counts = !result.skip && !result.todo;
      if (counts && !isGroup) run.ran++;
      if (counts && !result.ok && run.failed.length === failedBefore)
        run.failed.push(tapFailure(result, [...groups, ...heading], comments));
      [comments, failedBefore, isGroup] = [[], run.failed.length, false];
    });
  };
  for (const stream of streams) {
    const parser = new Parser();
    listen(parser, []);
    parser.end(stream);
    run.partial ||= Boolean(parser.bailedOut) || parser.planEnd < 0;
  }
  return [run];
}

function tapFailure({ name, diag }: Result, groups: string[], comments: string[]): Failure {
  const fields: Record<string, unknown> = isRecord(diag) ? diag : {};
  const [, path, line] = /([^\s(]*[^\s(:]):(\d+):\d+\)?$/.exec(String(fields.location ?? fields.at)) ?? [];
  const unloaded = "exitCode" in fields;
  const said = ["error", "message", "expected", "actual", "diff", "stack"].flatMap((key) => {
    const value = fields[key];
    return value === undefined ? [] : [`${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`];
  });
  return {
    name: [...groups, name].join(" > "),
    ...(path && { path, line: Number(line) }),
    ...(unloaded && { unloaded }),
    detail: (unloaded ? comments.filter((text) => !text.startsWith("Subtest:")) : said).join("\n"),
  };
}

interface XmlElement {
  [attribute: `@${string}`]: string | undefined;
  "#text"?: string;
  testsuites?: XmlElement[];
  testsuite?: XmlElement[];
  testcase?: XmlElement[];
  failure?: XmlElement[];
  error?: XmlElement[];
  skipped?: XmlElement[];
}

function readJunit(xml: string): RunnerOutput | undefined {
  const parser = new XMLParser({
    ...{ ignoreAttributes: false, attributeNamePrefix: "@", alwaysCreateTextNode: true, parseTagValue: false },
    isArray: (_name, _path, _isLeaf, isAttribute) => !isAttribute,
  });
  const casesIn = ({ testsuites = [], testsuite = [], testcase = [] }: XmlElement): XmlElement[] => [
    ...testcase,
    ...[...testsuites, ...testsuite].flatMap(casesIn),
  ];
  let root: XmlElement;
  try {
    root = parser.parse(xml, true);
  } catch {
    // A runner that crashed leaves half a file. Its output and exit code then speak for it.
    return undefined;
  }
  if (!root.testsuites && !root.testsuite) return undefined;
  const ran = casesIn(root).filter(({ skipped }) => !skipped);
  const failed = ran.flatMap((test): Failure[] => {
    const [problem] = [...(test.failure ?? []), ...(test.error ?? [])];
    if (!problem) return [];
    const line = Number(test["@line"]);
    return [
      {
        name: [test["@classname"], test["@name"]].filter(Boolean).join(" > "),
        path: test["@file"],
        ...(Number.isInteger(line) && line > 0 && { line }),
        ...(problem["@message"] === "collection failure" && { unloaded: true }),
        detail: [problem["@message"], problem["#text"]].filter(Boolean).join("\n"),
      },
    ];
  });
  return { runner: "JUnit", ran: ran.length, failed };
}
