import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Tests mostly wait for disks and child processes, so no core is kept free.
    maxWorkers: "100%",
    // No test asserts on time; this only ends one that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    projects: [
      { extends: true, test: { name: "unit", include: ["test/unit/**/*.test.ts"] } },
      // The agent's tests again, with each approval suspending the run as it does for a user.
      {
        extends: true,
        test: { name: "approvals", include: ["test/unit/agent/**/*.test.ts"], provide: { approvals: true } },
      },
    ],
  },
});
