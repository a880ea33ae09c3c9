import { expect, test } from "vitest";
import { workspaceWith } from "../../support/workspace.ts";

test.each([
  [".npmrc", "//r.invalid/:_authToken=abc", true],
  [".npmrc", Buffer.from("\uFEFF//r.invalid/:_password = abc\r\n", "utf16le"), true],
  ["app/.yarnrc.yml", 'npmAuthToken: "abc"', true],
  [".git/config", "url = https://me:abc@r.invalid/x", true],
  [".git/config", "extraheader = AUTHORIZATION: basic abc", true],
  [".npmrc", "# abc: put the token in the environment\n//r.invalid/:_authToken=$".concat("{NPM_TOKEN}"), false],
  [".git/config", "url = ssh://git@r.invalid:22/abc", false],
])("%s with %j is a secret: %s", async (file, content, secret) => {
  const { draft } = await workspaceWith({ [file]: content });
  const { lines } = await draft.search({ query: "abc", limit: 10, signal: new AbortController().signal });
  expect([(await draft.locate(file)).secret, lines.length > 0]).toEqual([secret, !secret && file === ".npmrc"]);
});
