import { expect, test } from "vitest";
import { loadLibrary } from "../../../src/library/library.ts";
import { installDir, scratch } from "../../support/scratch.ts";

/** A project and a home on disk, with these files. */
export function project(files = {}, homeFiles = {}, userFiles = {}) {
  const disk = scratch(files);
  const home = scratch(homeFiles);
  const user = scratch(userFiles);
  const folder = { name: "app", path: disk.dir };
  const options = { folders: [folder], home: home.dir, userHome: user.dir, installDir };
  return { disk, home, user, folder, options, load: () => loadLibrary(options) };
}

export const markdown = (frontMatter, body = "Body.\n") => `---\n${frontMatter}\n---\n${body}`;

export const failure = (code, message = /./) => ({ code, message: expect.stringMatching(message) });

/** Windows makes links only with a privilege. */
export const withLinks = test.skipIf(process.platform === "win32");
