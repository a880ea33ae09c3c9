import fs from "node:fs";
import { parseArgs } from "node:util";
import { withToolchain } from "./toolchain.mjs";
import { build, packVsix } from "./vsix.mjs";

await withToolchain(() => {
  const { target } = parseArgs({ options: { target: { type: "string" } } }).values;
  build();
  const file = packVsix({ target });
  console.log(`Wrote ${file} (${(fs.statSync(file).size / 1e6).toFixed(1)} MB)`);
});
