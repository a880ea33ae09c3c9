import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/unit/**/*.test.ts"],
    // Tests mostly wait for disks and child processes, so no core is kept free.
    maxWorkers: "100%",
    // No test asserts on time; this only ends one that hangs.
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
