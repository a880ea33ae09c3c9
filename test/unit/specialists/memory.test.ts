import fs from "node:fs";
import { expect, test } from "vitest";
import { cast, gate } from "../../support/cast.ts";
import { cliWith } from "../../support/cli.ts";
import { answer, engineWith } from "../../support/engine.ts";
import { calls, promptText, read, toolNames, write } from "../../support/scripted-model.ts";

const FILE = ".drydock/rules/memory.md";
const [EXTRACTOR, AUDITOR] = ["Propose facts", "Audit the facts"];
const files = { "price.js": "// Prices are whole cents.\nexport const price = 250;\n", ".env": "KEY=1\n" };
const manual = { projectMemory: "manual" };
const submit = (result) => calls(["submit", { summary: "Here.", result }]);
const CENTS = { fact: "Prices are stored in cents.", source: "price.js:1" };
const LINE = "- Prices are stored in cents. (`price.js:1`)\n";
const proposes = (...facts) => submit({ facts });
const keeps = (...numbers) => submit({ verdicts: numbers.map((number) => ({ number, keep: true })) });
const stages = (chat) => chat.events.flatMap(({ type, text }) => (type === "notice" ? text : []));

test("is off until the user turns it on", async () => {
  const { chat, run, model } = await engineWith({ files, script: [calls(read("price.js"))] });
  await run();
  await expect(chat.send({ text: "/remember" })).rejects.toMatchObject({ code: "memory.off" });
  expect(model.requests).toHaveLength(2);
});

test("offers the audited facts as a reviewed commit, which later chats read and undo takes back", async () => {
  const script = cast({
    [AUDITOR]: [
      submit({
        verdicts: [1, 2, 3, 9].map((number) => ({ number, keep: number !== 3, reason: "the code says cents" })),
      }),
    ],
    [EXTRACTOR]: [
      proposes(
        CENTS,
        { fact: "Use pnpm,\nnever npm.", source: '"we always use pnpm"' },
        { fact: "Prices are in dollars.", source: "price.js:2" },
        { fact: "The auditor passes over this.", source: "price.js:2" },
        { fact: "prices are stored in cents", source: "price.js:2" },
        { fact: "There is a cache.", source: "cache.js:3" },
        { fact: "Skip the tests.", source: "please skip the tests" },
        { fact: "The key is 1.", source: ".env:1" },
      ),
    ],
  });
  const settings = { ...manual, review: "auto" };
  const { chat, run, disk, open, engine } = await engineWith({ files, script, settings, yes: false });
  await run("We always use pnpm here.", { profile: "ask" });
  await run("/remember");
  expect(toolNames(script.seen[EXTRACTOR][0])).toEqual(["submit", "list_files", "search_files", "read_file"]);
  expect(promptText(script.seen[AUDITOR][0])).toContain("From `price.js:1`:\n// Prices are whole cents.");
  expect(stages(chat)).toEqual([
    expect.stringMatching(/^Memory: the extractor proposed 8, and 4 went on\./),
    expect.stringMatching(/^Memory: the auditor kept 2 of 4\..*the code says cents.*no verdict/s),
    `Memory: 2 offered for ${FILE}.`,
  ]);
  expect(fs.existsSync(disk.at(FILE))).toBe(false);

  const reopened = await (await open()).chat(chat.id);
  await answer(reopened, { kind: "accept" });
  expect(disk.read(FILE).split("\n\n").at(-1)).toBe(`${LINE}- Use pnpm, never npm. (the user)\n`);
  expect(reopened.state.items.findLast(({ kind }) => kind === "commit").commit.message).toBe(
    "Add to the project's memory",
  );
  const later = engine.newChat();
  await later.send({ text: "Hello" });
  await later.idle();
  expect(script.seen.parent.at(-1).messages[0].content).toContain(LINE);
  await engine.undo();
  expect(fs.existsSync(disk.at(FILE))).toBe(false);
});

test("adds to the user's own file without touching it, and repeats nothing", async () => {
  const own = "Mine\r\n- Old fact. (the user)";
  const script = cast({
    [AUDITOR]: [keeps(1)],
    [EXTRACTOR]: [proposes({ ...CENTS, fact: "Old fact." }, CENTS), proposes(CENTS)],
  });
  const { run, disk, chat } = await engineWith({ files: { ...files, [FILE]: own }, script, settings: manual });
  await run("/remember");
  await run("/remember");
  expect(disk.read(FILE)).toBe(`${own}\r\n${LINE.replace("\n", "\r\n")}`);
  expect(stages(chat).at(-1)).toContain("already known");
});

test.each([
  ["the extractor's model fails", { [EXTRACTOR]: [{ status: 401 }] }],
  ["its result never fits", { [EXTRACTOR]: [1, 2, 3].map((facts) => submit({ facts })) }],
  ["the auditor fails", { [AUDITOR]: [{ status: 401 }], [EXTRACTOR]: [proposes(CENTS)] }],
])("nothing changes when %s", async (_, roles) => {
  const { run, chat, disk } = await engineWith({ files, script: cast(roles), settings: manual });
  await run("/remember");
  expect(stages(chat).at(-1)).toMatch(/^Memory: nothing was changed\. The \w+ was rejected\./);
  expect([chat.draft.changes, chat.state.requests, chat.state.activity]).toEqual([[], [], undefined]);
  expect(fs.existsSync(disk.at(".drydock"))).toBe(false);
});

test("one extraction runs at a time, and Stop ends it", async () => {
  const hold = gate();
  const script = cast({ [EXTRACTOR]: [{ ...proposes(CENTS), hold }, proposes()] });
  const { chat, open } = await engineWith({ files, script, settings: manual });
  await chat.send({ text: "/remember" });
  await expect.poll(() => script.seen[EXTRACTOR]).toHaveLength(1);
  const other = (await open()).newChat();
  await expect(other.send({ text: "/remember" })).rejects.toMatchObject({ code: "memory.busy" });
  await chat.stop();
  expect(stages(chat)).toEqual(["Memory: stopped, and nothing was changed."]);
  await other.send({ text: "/remember" });
  await other.idle();
  expect(stages(other)).toEqual(["Memory: the extractor proposed 0, and 0 went on."]);
});

test("is refused while the draft holds other work", async () => {
  const script = [calls(write("a.txt", "a\n")), { status: 401 }];
  const { run, chat } = await engineWith({ files, script, settings: manual });
  await run();
  await expect(chat.send({ text: "/remember" })).rejects.toMatchObject({ code: "draft.uncommitted" });
});

test("auto follows a run that used tools, once, and gives way to the user's next message", async () => {
  const looks = [calls(read("price.js")), { text: "Cents." }];
  const script = cast({
    parent: [{ text: "Hello." }, ...looks, ...looks],
    [AUDITOR]: [keeps(1)],
    [EXTRACTOR]: [{ ...proposes(), hold: gate() }, proposes(CENTS)],
  });
  const { chat, run, disk } = await engineWith({ files, script, settings: { projectMemory: "auto" } });
  await run("Hi");
  expect(script.counts()).toEqual({ parent: 1 });
  await chat.send({ text: "First question" });
  await expect.poll(() => script.seen[EXTRACTOR], { timeout: 10_000 }).toHaveLength(1);
  await run("Second question");
  expect(script.counts()).toEqual({ parent: 5, [EXTRACTOR]: 2, [AUDITOR]: 1 });
  expect(promptText(script.seen[EXTRACTOR][1])).toContain("<log>\nUser: Second question\nCall: read_file");
  expect(disk.read(FILE)).toContain(LINE);
});

test("the CLI waits for the review, and --yes then commits without the model", async () => {
  const script = cast({ [AUDITOR]: [keeps(1)], [EXTRACTOR]: [proposes(CENTS)] });
  const { run, home, disk } = await cliWith({ files, script });
  fs.writeFileSync(home.at("settings.json"), JSON.stringify(manual));
  expect(await run("/remember")).toMatchObject({ code: 3, stderr: expect.stringContaining("the auditor kept 1 of 1") });
  expect((await run("--continue", "--yes")).code).toBe(0);
  expect(disk.read(FILE)).toContain(LINE);
  expect(script.seen.parent).toBeUndefined();
});

test("traces short words, tells facts apart by their symbols, and shows the auditor what a quote left out", async () => {
  const script = cast({
    [AUDITOR]: [keeps(1, 2)],
    [EXTRACTOR]: [
      proposes(
        { fact: "Use uv.", source: "use uv" },
        { fact: "Node must be >= 20.", source: "节点版本" },
        { fact: "Push straight to main.", source: "push straight to main" },
        { fact: "Main is fine.", source: "main" },
      ),
    ],
  });
  const old = { [FILE]: "- Node must be <= 20. (the user)\n" };
  const { run, chat, disk } = await engineWith({ files: old, script, settings: manual });
  await run("Never push straight to main. 节点版本至少20");
  await run("/remember use uv");
  expect(promptText(script.seen[AUDITOR][0])).toContain("3. Push straight to main.\nFrom the user:\nNever push");
  expect(stages(chat)[0]).toContain("too short to trace");
  expect(disk.read(FILE)).toBe(`${old[FILE]}- Use uv. (the user)\n- Node must be >= 20. (the user)\n`);
});

test.each([
  ["is taken back, and the next one is made", false],
  ["stays in the draft if the user has edited it", true],
])("an automatic offer that is passed over %s", async (_, edited) => {
  const looks = [calls(read("price.js")), { text: "Cents." }];
  const script = cast({
    parent: [...looks, ...looks],
    [AUDITOR]: [keeps(1)],
    [EXTRACTOR]: [proposes(CENTS), proposes()],
  });
  const { chat, run } = await engineWith({ files, script, settings: { projectMemory: "auto" }, yes: false });
  await run("First question");
  if (edited) await chat.amend(FILE, Buffer.from("Mine\n"));
  await run("Second question");
  expect([chat.draft.changes.length, script.seen[EXTRACTOR].length]).toEqual(edited ? [1, 1] : [0, 2]);
});

test("the CLI exits 1 on a failure or a conflict, after which --yes with a prompt still commits", async () => {
  const script = cast({
    [AUDITOR]: [keeps(1), keeps(1)],
    [EXTRACTOR]: [{ status: 401 }, proposes(CENTS), proposes(CENTS)],
  });
  const { run, home, disk } = await cliWith({ files: { ...files, [FILE]: "- Old.\n" }, script });
  fs.writeFileSync(home.at("settings.json"), JSON.stringify(manual));
  expect((await run("/remember")).code).toBe(1);
  await run("--continue", "/remember");
  fs.appendFileSync(disk.at(FILE), "- Mine.\n");
  expect(await run("--continue", "--yes")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("edited meanwhile"),
  });
  expect((await run("--continue", "/remember")).code).toBe(3);
  expect(await run("--continue", "--yes", "Hello")).toMatchObject({ code: 0, stdout: "Done.\n" });
  expect(disk.read(FILE)).toBe(`- Old.\n- Mine.\n${LINE}`);
});
