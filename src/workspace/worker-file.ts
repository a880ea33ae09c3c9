import { existsSync } from "node:fs";
import path from "node:path";
import { DrydockError } from "../protocol/errors.ts";

/** `dist/<name>.worker.js`. This module lies at some depth below the folder that holds dist/, bundled or not. */
export function workerFile(name: string): string {
  for (let dir = import.meta.dirname; dir !== path.dirname(dir); dir = path.dirname(dir)) {
    const file = path.join(dir, "dist", `${name}.worker.js`);
    if (existsSync(file)) return file;
  }
  throw new DrydockError("install.incomplete", `dist/${name}.worker.js is missing. Build or install Drydock again.`);
}
