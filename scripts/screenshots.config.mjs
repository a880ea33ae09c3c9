import editor from "../vitest.editor.config.mjs";

export default { test: { ...editor.test, include: ["scripts/screenshots.ts"], testTimeout: 600_000 } };
