import fs from "node:fs";
import { expect, test } from "vitest";
import { runRipgrep } from "../../../src/workspace/find/ripgrep-process.ts";
import { scratch } from "../../support/scratch.ts";

test.skipIf(process.platform === "win32").each([
  ["kill -KILL $$", "was ended by SIGKILL"],
  ["echo 'error while loading shared libraries' >&2; exit 127", "code 127 (error while loading shared libraries)"],
  ["echo 'version GLIBC_2.39 not found' >&2; exit 1", "GLIBC_2.39"],
  ["echo 'rg: unrecognized flag --crlf' >&2; exit 2", "unrecognized flag"],
  ["printf 'a.txt\\0001:x\\n'; exit 101", "code 101"],
])("a ripgrep that fails is not taken for one that found nothing: %s", async (script, cause) => {
  const disk = scratch({ rg: `#!/bin/sh\n${script}\n` });
  fs.chmodSync(disk.at("rg"), 0o755);
  await expect(
    Array.fromAsync(runRipgrep(disk.at("rg"), ["x"], { signal: new AbortController().signal })),
  ).rejects.toMatchObject({ code: "search.failed", message: expect.stringContaining(cause) });
});
