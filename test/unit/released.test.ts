import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { parseInvocation } from "../../src/cli/arguments.ts";
import { EXIT } from "../../src/cli/run-command.ts";
import { EventBody } from "../../src/protocol/events.ts";
import { Settings } from "../../src/protocol/settings.ts";
import { engineWith } from "../support/engine.ts";
import { installDir } from "../support/scratch.ts";
import { calls } from "../support/scripted-model.ts";

// What programs and users' files may rely on, as each release had it. A release may add to it, and never take away.
const releases = path.join(installDir, "test", "fixtures", "released");
const text = (...names) => fs.readFileSync(path.resolve(installDir, ...names), "utf8");
const { contributes } = JSON.parse(text("package.json"));

const variants = (schema) =>
  schema.anyOf?.flatMap(variants) ?? schema.enum?.map((value) => ({ const: value })) ?? [schema];

/** The places where `now` no longer allows what `old` did. */
function breaks(old, now, at = "") {
  if (!now) return [at];
  return variants(old).flatMap((before) => {
    const tries = variants(now).map((after) => {
      if ("const" in after ? after.const !== before.const : !fits(before, after.type)) return [`${at} is not`];
      return [
        ...(after.required ?? []).filter((name) => !before.required?.includes(name)).map((name) => `${at}.${name}!`),
        ...Object.entries(before.properties ?? {}).flatMap(([name, value]) =>
          breaks(value, after.properties?.[name], `${at}.${name}`),
        ),
        ...(before.items ? breaks(before.items, after.items, `${at}[]`) : []),
      ];
    });
    return tries.sort((a, b) => a.length - b.length)[0];
  });
}

function fits(before, types) {
  return !types || [before.type ?? typeof before.const].flat().every((type) => [types].flat().includes(type));
}

describe.each(fs.readdirSync(releases))("what %s offered still stands", (version) => {
  const released = JSON.parse(text(releases, version, "contract.json"));

  test("commands and settings", () => {
    expect(contributes.commands.map(({ command }) => command)).toEqual(expect.arrayContaining(released.commands));
    const properties = Object.assign({}, ...[contributes.configuration].flat().map((part) => part.properties));
    expect(breaks(released.editorSettings, { properties })).toEqual([]);
    expect(breaks(released.settings, Settings)).toEqual([]);
  });

  test("events and checks.json", () => {
    expect(breaks(released.events, EventBody)).toEqual([]);
    const entry = JSON.parse(text("schemas/checks.schema.json")).definitions.check;
    expect(breaks(released.checkEntry, entry)).toEqual([]);
  });

  test("the command line", () => {
    for (const line of released.commandLines) expect(() => parseInvocation(line.split(" ")), line).not.toThrow();
    expect(EXIT).toMatchObject(released.exitCodes);
  });

  test("tools and profiles", async () => {
    const names = Object.keys(released.tools);
    const { run, model, engine } = await engineWith({
      files: { ".drydock/profiles/all.md": `---\ntools: ${JSON.stringify({ allow: names })}\n---\n` },
      script: [calls(["load_tools", { names }])],
      settings: { webSearch: { service: "searxng", url: "http://127.0.0.1:1" } },
    });
    await run("Load", { profile: "all" });
    const tools = new Map(model.requests[1].tools.map(({ function: tool }) => [tool.name, tool.parameters]));
    expect(names.flatMap((name) => breaks(released.tools[name], tools.get(name), name))).toEqual([]);
    const { profiles } = await engine.library();
    expect(profiles.map(({ name }) => name)).toEqual(expect.arrayContaining(released.profiles));
  });

  test("the extension API", () => {
    const declarations = (source) => source.split("\n").filter((line) => !/^\s*(\/?\*|\/\/|$)/.test(line));
    const now = declarations(text("src/editor/api/drydock.d.ts"));
    expect(now).toEqual(expect.arrayContaining(declarations(text(releases, version, "drydock.d.ts"))));
  });
});
