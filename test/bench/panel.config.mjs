import editor from "../../vitest.editor.config.mjs";

export default { test: { ...editor.test, include: ["test/bench/panel.ts"], testTimeout: 600_000 } };
