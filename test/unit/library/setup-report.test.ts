import { expect, test } from "vitest";
import { describeSetup, setupReport } from "../../../src/app/setup-report.ts";
import { engineWith } from "../../support/engine.ts";

test("the report says what was loaded, from where, and what was skipped and why", async () => {
  const { engine, disk } = await engineWith({
    files: {
      "CLAUDE.md": "Be brief. @gone.md\n",
      "web/AGENTS.md": "Use tabs.\n",
      ".claude/commands/ship.md": "Ship it.\n",
      ".cursor/commands/ship.md": "Ship it too.\n",
      ".claude/settings.json": '{\n"hooks": oops\n}',
      ".mcp.json": JSON.stringify({
        mcpServers: { db: { command: "db" }, old: { command: "x", disabled: true }, bad: {} },
      }),
    },
  });
  expect(
    describeSetup(await setupReport(engine))
      .join("\n")
      .replaceAll(disk.dir, ""),
  ).toMatchInlineSnapshot(`
    "Instructions: 2 loaded
      loaded CLAUDE.md
        @gone.md does not exist, so it is not imported.
      loaded web/AGENTS.md
    Commands: 1 loaded, 1 skipped
      skipped ship, from .cursor/commands/ship.md
        It is hidden by /.claude/commands/ship.md.
      loaded ship, from .claude/commands/ship.md
    Hooks: 1 broken
      broken .claude/settings.json:2
        Invalid JSON: invalid symbol at oops. Its hooks do not run.
    MCP servers: 1 loaded, 1 skipped, 1 broken
      broken .mcp.json:1
        The MCP server bad is left out: give it either "command" or "url".
      skipped old, from .mcp.json
        It is disabled.
      loaded db, from .mcp.json
        It has not been started yet."
  `);
  expect(engine.mcp.servers[0].state).toBe("idle");
});
