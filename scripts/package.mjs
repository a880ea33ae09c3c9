import fs from "node:fs";
import { parseArgs } from "node:util";
import { withToolchain } from "./toolchain.mjs";
import { build, MAX_UNIVERSAL_MB, packVsix } from "./vsix.mjs";

await withToolchain(() => {
  const options = { target: { type: "string" }, repository: { type: "string" } };
  const { target, repository } = parseArgs({ options }).values;
  build();
  const file = packVsix({ target, repository });
  const mb = fs.statSync(file).size / 1e6;
  if (!target && mb > MAX_UNIVERSAL_MB) {
    fs.rmSync(file);
    throw new Error(
      `The universal .vsix would be ${mb.toFixed(2)} MB, over the limit of ${MAX_UNIVERSAL_MB} MB. Look in dist/ for what has grown.`,
    );
  }
  console.log(`Wrote ${file} (${mb.toFixed(1)} MB)`);
});
