import { createRequire } from "node:module";
import { extract } from "tar";
import { expect, test } from "vitest";
import { npm } from "../../scripts/toolchain.mjs";
import { filesIn } from "../eval/task.ts";
import { openPanel } from "../support/panel.ts";
import { scratch } from "../support/scratch.ts";

const { DRYDOCK_TEST_URL: baseUrl, DRYDOCK_TEST_MODEL: model } = process.env;
const patiently = { timeout: 10 * 60_000 };

test.runIf(baseUrl)(
  "the installed extension guides a small model through a change to an npm package",
  patiently,
  async () => {
    const [download, unpacked] = [scratch(), scratch()];
    npm(["pack", "bytes@3.1.2", "--silent", "--pack-destination", download.dir]);
    await extract({ file: download.at("bytes-3.1.2.tgz"), cwd: unpacked.dir, strip: 1 });
    const editor = await openPanel({
      files: filesIn(unpacked),
      settings: { "drydock.model": `ollama/${model}`, "drydock.endpoints": [{ id: "ollama", baseUrl }] },
    });

    await editor.send("Make format return null for negative numbers.");
    await editor.button("Accept all").waitFor(patiently);
    await editor.button("Profile: guided").waitFor();
    await editor.screenshot("guided-review");
    await editor.button("Accept all").click();
    await editor.ended("Changed 1 file");
    await editor.screenshot("guided-committed");
    const { format } = createRequire(import.meta.url)(editor.disk.at("index.js"));
    expect([-1024, 0, 1024, Number.NaN].map((value) => format(value))).toEqual([null, "0B", "1KB", null]);
  },
);
