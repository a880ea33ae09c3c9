import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { Settings } from "../../../src/protocol/settings.ts";
import { installDir } from "../../support/scratch.ts";

const { contributes, icon } = JSON.parse(fs.readFileSync(path.join(installDir, "package.json"), "utf8"));

test("the editor offers just the settings that are read and checked", () => {
  const wanted = Object.keys(Settings.properties).map((name) => `drydock.${name}`);
  expect(Object.keys(contributes.configuration.properties).sort()).toEqual(wanted.sort());
});

test("menus, keys and links name only commands that exist", () => {
  const { commands, ...rest } = contributes;
  const named = JSON.stringify(rest).match(/(?<=command(":"|:))drydock\.\w+/g);
  expect(commands.map(({ command }) => command)).toEqual(expect.arrayContaining(named));
});

test("every file that the manifest names is there", () => {
  const files = [icon, ...JSON.stringify(contributes).match(/(?<="(\.\/)?)(media|schemas)\/[^"]+/g)];
  expect(files.filter((file) => !fs.existsSync(path.join(installDir, file)))).toEqual([]);
});
