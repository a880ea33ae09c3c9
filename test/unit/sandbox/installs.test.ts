import { expect, test } from "vitest";
import { fitsTree, matchingInstall, plainInstall } from "../../../src/sandbox/installs.ts";
import { workspaceWith } from "../../support/workspace.ts";

test.each([
  ["npm i -D vitest 2>&1 | tail -5", "npm install"],
  ["pnpm --filter core add ms", "pnpm install"],
  ["cd web && yarn add ms", "(cd web && yarn install)"],
  ['uv add "click>=8"', "uv sync"],
  ["pip install ms", "pip install ms"],
  ["python3 -m venv .venv && pip install ms", "(python3 -m venv .venv && . .venv/bin/activate && pip install ms)"],
])("after %j the workspace needs %j", (command, again) => {
  expect(matchingInstall([command], "/no/such/folder")).toBe(again);
});

test.each(["npm install && npm test", "npm install; rm -r x", "pip install $(cat list)", "npm install >log", "cd web"])(
  "%j is no plain install",
  (command) => expect(plainInstall(command)).toBeUndefined(),
);

test.each([
  ["pip install humanize", true],
  ["pip install -r requirements.txt", false],
  ["pip install .", false],
  ["uv add humanize", false],
])("%j still fits once the manifest has changed: %s", async (command, fits) => {
  const { workspace } = await workspaceWith();
  const files = new Map([["requirements.txt", { bytes: Buffer.from("humanize") }]]);
  expect(fitsTree({ installed: { commands: [command], manifests: {} } }, workspace, files)).toBe(fits);
});
