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
    // One editor and one browser serve every test, and user settings are theirs to share, so tests take turns.
    fileParallelism: false,
    isolate: false,
    // No test asserts on time; these only end one that hangs.
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
  },
}));
