import { provideEditor } from "./test-editor.mjs";
import { npm, withToolchain } from "./toolchain.mjs";

await withToolchain(async () => {
  for (const script of ["lint", "types", "build", "test:unit"]) npm(["run", script]);
  let editor;
  try {
    editor = await provideEditor();
  } catch (error) {
    const rule = "!".repeat(80);
    const notice = `${rule}\nTHE REAL-EDITOR TESTS DID NOT RUN: no editor could be installed.\n${error.message}\n${rule}`;
    if (process.env.CI) throw new Error(notice);
    console.warn(`\n${notice}`);
    return;
  }
  npm(["run", "test:editor"], { env: { ...process.env, DRYDOCK_TEST_EDITOR: editor.kind } });
});
