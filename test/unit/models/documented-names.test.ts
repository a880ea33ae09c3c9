import fs from "node:fs";
import path from "node:path";
import { builtinModels } from "@earendil-works/pi-ai/providers/all";
import { expect, test } from "vitest";
import { SUGGESTED_MODELS } from "../../../src/models/connections.ts";
import { PROVIDER_KEYS } from "../../../src/models/keys.ts";
import { installDir } from "../../support/scratch.ts";

/** `ID` stands for any model. */
const NAME = new RegExp(`(?<![\\w/@.-])(${[...PROVIDER_KEYS.keys()].join("|")})/(?!ID\\b)(\\w[\\w.:/-]*\\w)`, "g");

test("every hosted model that the docs, the settings or the set-up page name is in the catalogue", () => {
  const files = fs.globSync(["*.md", "package.json", "{docs,prompts}/**/*.md", "src/cli/*.ts"], { cwd: installDir });
  const named = files.flatMap((file) =>
    [...fs.readFileSync(path.join(installDir, file), "utf8").matchAll(NAME)].map(([, provider, id]) => [provider, id]),
  );
  const models = builtinModels();
  expect(named.length).toBeGreaterThan(3);
  expect([...named, ...Object.entries(SUGGESTED_MODELS)].filter((name) => !models.getModel(...name))).toEqual([]);
});
