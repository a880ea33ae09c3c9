import { defineConfig } from "vitest/config";

/** What `--mode` can run in place of the tests. */
const MODES = {
  bench: "test/bench/**/*.editor.ts",
  screenshots: "scripts/screenshots.ts",
  model: "test/model/*.test.ts",
};

export default defineConfig(({ mode }) => ({
  test: {
    name: mode,
    include: [MODES[mode] ?? "test/editor/**/*.test.ts"],
    globalSetup: "test/support/editor-setup.ts",
    // Each worker has an editor and a browser, at which its tests take turns. A window keeps one core busy at most.
    maxWorkers: mode in MODES ? 1 : Number(process.env.DRYDOCK_TEST_WORKERS ?? 2),
    isolate: false,
    // No test asserts on time; these only end one that hangs.
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
  },
}));
