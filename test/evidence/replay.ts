// Replays a repository's commits that touch tests as drafts, and prints each one's findings as a line of JSON.
// It checks out other commits, so give it a clone of its own. See docs/evidence.md.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { parseArgs } from "node:util";
import { roleOf } from "../../src/publish/evidence/test-files.ts";
import { openTrial } from "./trial.ts";

/** Larger commits are merges of other histories, or reformat everything. */
const MAX_FILES = 40;

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    from: { type: "string" },
    command: { type: "string" },
    skip: { type: "string", default: "0" },
    count: { type: "string", default: "20" },
  },
});
if (!positionals[0] || !values.from) {
  throw new Error("Usage: replay.ts CLONE --from COMMIT [--command CHECK] [--skip N] [--count N]");
}
const dir = fs.realpathSync(positionals[0]);
const git = (...args) => execFileSync("git", args, { cwd: dir, maxBuffer: 2 ** 28 });

const commits = git(
  "log",
  "--no-merges",
  "--min-parents=1",
  "--no-renames",
  "--name-status",
  "--format=%x00%h %s",
  values.from,
)
  .toString()
  .split("\0")
  .slice(1)
  .map((entry) => {
    const [title, ...lines] = entry.split("\n").filter(Boolean);
    return { title, id: title.split(" ")[0], files: lines.map((line) => line.split("\t")) };
  })
  .filter(({ files }) => files.length <= MAX_FILES && files.some(([, file]) => roleOf(file) === "test"))
  .slice(Number(values.skip), Number(values.skip) + Number(values.count));

const trial = await openTrial(dir, values.command);
for (const { id, title, files } of commits) {
  git("checkout", "--quiet", "--detach", `${id}^`);
  const changes = files.map(([status, file]) => [file, status === "D" ? null : git("show", `${id}:${file}`)]);
  const line = await trial.judge(Object.fromEntries(changes)).then(
    ({ gate, findings, evidenceMs }) => ({
      gate: gate?.result.status,
      gateMs: gate?.result.durationMs,
      failing: gate?.result.tests?.failed.slice(0, 3).map(({ name }) => name),
      evidenceMs,
      findings,
    }),
    (error) => ({ error: error.message }),
  );
  console.log(JSON.stringify({ title, ...line }));
}
await trial.close();
