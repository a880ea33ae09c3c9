import { onTestFinished } from "vitest";
import { temporaryFolder } from "./temporary-folder.ts";

export { installDir } from "./temporary-folder.ts";

/** A real folder with these files, removed when the test ends. */
export function scratch(files = {}) {
  const folder = temporaryFolder(files);
  onTestFinished(folder.remove);
  return folder;
}
