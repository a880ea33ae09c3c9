import { defineConfig } from "vitest/config";

/** `--mode NAME` runs the optional tests in test/NAME instead. They need a network, or more programs. */
const OPTIONAL = ["install", "live", "wine"];

const PROJECTS = [
  { name: "unit", include: ["test/unit/**/*.test.ts"] },
  // The agent's tests again, with each approval suspending the run as it does for a user.
  { name: "approvals", include: ["test/unit/agent/**/*.test.ts"], provide: { approvals: true } },
];

export default defineConfig(({ mode }) => ({
  test: {
    // Tests mostly wait for disks and child processes, so no core is kept free.
    maxWorkers: "100%",
    // No test asserts on time; this only ends one that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: (OPTIONAL.includes(mode) ? [{ name: mode, include: [`test/${mode}/*.test.ts`] }] : PROJECTS).map(
      (test) => ({ extends: true, test }),
    ),
  },
}));
