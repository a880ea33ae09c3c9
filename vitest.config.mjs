import fs from "node:fs";
import { defineConfig } from "vitest/config";

const UNIT = "test/unit/**/*.test.ts";

/** `--mode NAME` runs the optional tests in test/NAME instead. They need a network, or more programs. */
const OPTIONAL = ["install", "live", "wine"];

/** A test that imports one of these starts an engine or a process, or injects faults by the thousand. */
const SLOW =
  /from "[^"]*(support\/(engine|cli|cast|sandbox|sum-project)|-rig|child_process|app\/engine|intercept)(\.ts)?"/;

function projectsOf(mode) {
  if (OPTIONAL.includes(mode)) return [{ name: mode, include: [`test/${mode}/*.test.ts`] }];
  if (mode === "quick") {
    return [{ name: mode, include: fs.globSync(UNIT).filter((file) => !SLOW.test(fs.readFileSync(file, "utf8"))) }];
  }
  return [
    { name: "unit", include: [UNIT] },
    // The agent's tests again, with each approval suspending the run as it does for a user.
    { name: "approvals", include: ["test/unit/agent/**/*.test.ts"], provide: { approvals: true } },
  ];
}

export default defineConfig(({ mode }) => ({
  test: {
    // Tests mostly wait for disks and child processes, so no core is kept free.
    maxWorkers: "100%",
    // No test asserts on time; this only ends one that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: projectsOf(mode).map((test) => ({ extends: true, test })),
  },
}));
