import fs from "node:fs";
import { MAX_UNIVERSAL_MB, packVsix } from "../../scripts/vsix.mjs";
import { temporaryFolder } from "../support/temporary-folder.ts";
import { verdict } from "./support/measure.ts";

const folder = temporaryFolder();
process.on("exit", folder.remove);
const mb = fs.statSync(packVsix({ dir: folder.dir })).size / 1e6;
console.log(`Universal .vsix: ${mb.toFixed(2)} MB${verdict(mb, MAX_UNIVERSAL_MB)}`);
