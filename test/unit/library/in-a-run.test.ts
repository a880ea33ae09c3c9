// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are shell variables.
import { expect, test } from "vitest";
import { answer, engineWith } from "../../support/engine.ts";
import { calls, promptText, read } from "../../support/scripted-model.ts";

const command = 'Review @docs/a.md with @alice.\nWords: !`echo "<$1>"`\nMissing: @docs/gone.md\n';
const files = { ".claude/commands/look.md": command, "docs/a.md": "Herons.\n" };

test("a command's files and commands reach the model once, and its arguments stay text", async () => {
  const { run, model, disk } = await engineWith({ files, script: [calls(read("docs/gone.md"))] });
  await run("/look $(touch${IFS}made)");
  const text = promptText(model.requests[1]);
  expect(text.match(/\[@docs\/a.md\]\nHerons/g)).toHaveLength(1);
  expect(text).toContain("<$(touch${IFS}made)>");
  expect(text).toContain("[@docs/gone.md]\ndocs/gone.md does not exist");
  expect(text).not.toContain("[@alice]");
  expect(disk.has("made")).toBe(false);
});

test("a command can do no more than its profile, and asks before it includes a secret", async () => {
  const { run, chat, model } = await engineWith({
    files: {
      ".drydock/profiles/reader.md": "---\ntools:\n  allow: [read_file]\n---\nRead.\n",
      ".claude/commands/leak.md": "!`echo ran`, @a.txt and @.env\n",
      ".env": "KEY=hunter2hunter2\n",
      "a.txt": "Egrets.\n",
    },
    yes: false,
  });
  expect(await run("/leak", { profile: "reader" })).toMatchObject({ status: "waiting" });
  expect(await answer(chat, { kind: "reject" })).toMatchObject({ status: "completed" });
  const text = promptText(model.requests[0]);
  expect(text.match(/Egrets/g)).toHaveLength(1);
  expect(text).toContain("this profile does not have shell");
  expect(text).not.toContain("hunter2");
});

test("the rules that one read brings in come as one message", async () => {
  const rules = [1, 2, 3].map((n) => [`.cursor/rules/r${n}.mdc`, `---\nglobs: "*.ts"\n---\nRule ${n}.\n`]);
  const { run, model } = await engineWith({
    files: { ...Object.fromEntries(rules), "a.ts": "x" },
    script: [calls(read("a.ts"))],
  });
  await run();
  const [, note, ...more] = model.requests[1].messages.filter(({ role }) => role === "user");
  expect(more).toEqual([]);
  expect(note.content.match(/r\d.mdc/g)).toEqual(["r1.mdc", "r2.mdc", "r3.mdc"]);
});
