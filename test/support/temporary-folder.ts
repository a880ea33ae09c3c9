import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";

/** The checkout, which holds dist/ and prompts/ as an installed package does. */
export const installDir = fileURLToPath(new URL("../..", import.meta.url));

/** A real folder with these files. Tests use `scratch`, which removes it for them. */
export function temporaryFolder(files = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "drydock-")));
  const at = (file) => path.join(dir, file);
  const folder = {
    dir,
    at,
    has: (file) => fs.existsSync(at(file)),
    bytes: (file) => fs.readFileSync(at(file)),
    read: (file) => fs.readFileSync(at(file), "utf8"),
    write(file, content) {
      fs.mkdirSync(path.dirname(at(file)), { recursive: true });
      fs.writeFileSync(at(file), content);
    },
    remove: () => fs.rmSync(dir, { recursive: true, force: true, maxRetries: 5 }),
  };
  for (const [file, content] of Object.entries(files)) folder.write(file, content);
  return folder;
}
