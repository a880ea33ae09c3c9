// Whole runs of the CLI that edit and commit a large file, and many files, each at one and ten times the size.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { temporaryFolder } from "../support/temporary-folder.ts";
import { runAgent } from "./support/agents.ts";
import { fileName, fileText, git } from "./support/fixtures.ts";
import { compare, verdict } from "./support/measure.ts";

/** In two halves, since one command may put only 5,000 files into a draft. */
const SED = ["0-4", "5-9"].map((half) => `find packages -path '*/p[${half}]/*.ts' -exec sed -i s/value/amount/ {} +`);
const upTo = (count) => Array.from({ length: count }, (_, n) => n);

for (const megabytes of [1.5, 15]) {
  const text = upTo(megabytes * 25_000).map((n) => `${`"package-${n}": "1.0.0",`.padEnd(39)}\n`);
  const { peakMb, cpuMs } = await runAgent("drydock", {
    files: { "large.txt": text.join("") },
    script: ({ edit }) => [edit("large.txt", '"package-777": "1', '"package-777": "2')],
    check: (disk) => assert.ok(disk.read("large.txt").includes('"package-777": "2')),
  });
  const peak = `${peakMb.toFixed(0)} MB at the peak${verdict(peakMb, 300)}`;
  console.log(`One edit of a ${megabytes} MB file: ${peak}, ${cpuMs.toFixed(0)} ms of processor time`);
}

for (const count of [1000, 10_000]) {
  const files = Object.fromEntries(upTo(count).map((n) => [fileName(n), fileText(n)]));
  const { peakMb, cpuMs } = await runAgent("drydock", {
    files,
    script: () => SED.map((command) => ["shell", { command }]),
    check: (disk) => assert.ok(Object.keys(files).every((name) => disk.read(name).includes("amount"))),
  });
  const byHand = sedAndGit(files);
  const label = `Processor time to change ${count} files, and for sed -i with git add and git commit`;
  // The same sed runs in Drydock's sandbox, where its time is not counted as the CLI's.
  compare(label, [cpuMs + byHand.sed], [byHand.sed + byHand.git], { most: 10 });
  console.log(`  ${peakMb.toFixed(0)} MB at the peak`);
}

function sedAndGit(files) {
  const disk = temporaryFolder(files);
  const cpuMs = (command) => {
    const script = `TIMEFORMAT='%U %S'; { time { ${command}; }; } 2>&1`;
    const [user, system] = execFileSync("bash", ["-c", script], { cwd: disk.dir }).toString().split(" ");
    return (Number(user) + Number(system)) * 1000;
  };
  try {
    for (const args of [["init"], ["add", "-A"], ["commit", "-m", "Start"]]) git(disk.dir, ...args);
    const commit = "git -c user.name=Bench -c user.email=bench@example.com -c gc.auto=0 commit -qm Change";
    return { sed: cpuMs(SED.join(";")), git: cpuMs(`git add -A; ${commit}`) };
  } finally {
    disk.remove();
  }
}
