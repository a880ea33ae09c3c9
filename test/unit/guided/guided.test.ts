import { describe, expect, test } from "vitest";
import { answer, ended } from "../../support/engine.ts";
import { code, guidedWith, pick } from "./setup.ts";

const SUM = "exports.sum = (a, b) => a + b;\n";
const functions = (count) =>
  Array.from({ length: count }, (_, n) => `function step${n}(x) {\n  return x + ${n};\n}\n`).join("\n");
const checks = (entry) => ({ ".drydock/checks.json": JSON.stringify({ test: entry }) });

describe("a change", () => {
  test("takes one request without tools, waits for the review, and goes on in another process", async () => {
    const { run, disk, chat, model, engine, open } = await guidedWith(
      { "deploy/stack.yml": "image: db:6\nport: 1\n" },
      [code("image: db:7\nport: 1")],
      { yes: false },
    );
    expect((await run("Raise the image in stack.yml to db:7.")).status).toBe("waiting");
    expect(disk.read("deploy/stack.yml")).toContain("db:6");
    await engine.dispose();
    const end = await answer(await (await open()).chat(chat.id), { kind: "accept" });
    expect(end).toMatchObject({ status: "completed", summary: "Changed deploy/stack.yml." });
    expect(disk.read("deploy/stack.yml")).toBe("image: db:7\nport: 1\n");
    expect([model.requests.length, model.sideRequests.length]).toEqual([0, 1]);
  });

  test("keeps the file's encoding, line endings and missing last newline", async () => {
    const saved = (port) => Buffer.from(`\ufeffname = Zoë\r\nport = ${port}`, "utf16le");
    const { run, disk } = await guidedWith({ "app.ini": saved(1) }, [code("app.ini\nname = Zoë\nport = 2")]);
    await run("Set the port in app.ini to 2.");
    expect(disk.bytes("app.ini")).toEqual(saved(2));
  });

  test("finds one function of a long file among a thousand files, and shows only that", async () => {
    const others = Array.from({ length: 1000 }, (_, n) => [`src/d${n % 20}/f${n}.js`, `export const x = ${n};\n`]);
    const { run, disk, prompts } = await guidedWith({ ...Object.fromEntries(others), "src/steps.js": functions(300) }, [
      code("function step217(x) {\n  return x - 217;\n}"),
    ]);
    await run("Make step217 subtract.");
    expect(disk.read("src/steps.js")).toBe(functions(300).replace("+ 217", "- 217"));
    expect(prompts[0].length).toBeLessThan(400);
  });

  test.each([pick("b.js"), "That would be b.js, I think."])(
    "lets the model pick among likely files: %s",
    async (choice) => {
      const { run, disk, model } = await guidedWith({ "a.js": "const limit = 1;\n", "b.js": "const limit = 2;\n" }, [
        choice,
        code("const limit = 3;"),
      ]);
      await run("Raise the limit to 3.");
      expect(model.sideRequests[0].response_format.json_schema.schema.properties.answer.enum).toEqual(["a.js", "b.js"]);
      expect([disk.read("a.js"), disk.read("b.js")]).toEqual(["const limit = 1;\n", "const limit = 3;\n"]);
    },
  );

  test("writes a new file, and shows it when the next file is changed", async () => {
    const { run, disk, prompts } = await guidedWith({ "main.js": "run();\n" }, [
      code("// lib/greet.js\nexport const greet = () => 1;"),
      code('import { greet } from "./lib/greet.js";\nrun(greet);'),
    ]);
    expect((await run("Create lib/greet.js with a function greet, and use it in main.js.")).summary).toBe(
      "Changed lib/greet.js, main.js.",
    );
    expect(disk.read("lib/greet.js")).toBe("export const greet = () => 1;\n");
    expect(prompts[1]).toContain("export const greet");
  });

  test("does not make the files that a new file is to list", async () => {
    const { run } = await guidedWith({ "a.js": SUM }, [code("dist\n.env")]);
    expect((await run("Create a .npmignore that lists dist and .env.")).summary).toBe("Changed .npmignore.");
  });

  test.each([
    ["export const a = 1;\n", "uses ES modules"],
    ["exports.a = 1;\n", "uses CommonJS"],
  ])("makes a new script beside %j in that style", async (sibling, style) => {
    const { run, prompts } = await guidedWith({ "a.js": "run();\n", "lib/a.js": sibling }, [code("const b = 2;")]);
    await run("Create lib/b.js that exports b.");
    expect(prompts[0]).toContain(style);
  });

  test("is asked for again if it does not call the function that it was to use", async () => {
    const total = (body) => `export function total(a) {\n  return ${body};\n}`;
    const { run, disk, prompts, engine } = await guidedWith(
      { "money.js": "export function toCents(a) {\n  return a * 100;\n}\n", "bill.js": `${total("a")}\n` },
      [code(total("a * 10")), code(total("toCents(a)"))],
    );
    await run("In bill.js, make total use toCents, so that all of the amounts that we print are in whole cents.");
    expect(prompts[1]).toMatch(/It must call toCents\.$/);
    expect(disk.read("bill.js")).toBe(`import { toCents } from "./money.js";\n${total("toCents(a)")}\n`);
    expect((await engine.workspace.commits.list())[0].message).toBe(
      "In bill.js, make total use toCents, so that all of the amounts that we…",
    );
  });

  test("follows up on the file of the last message, and takes a selection as the place", async () => {
    const { run, disk, prompts } = await guidedWith(
      { "a.ini": "port = 1\n", "b.ini": "port = 1\n", "steps.js": functions(50) },
      [code("port = 2"), code("port = 3"), code("function step1(x) {\n  return 0;\n}")],
    );
    await run("Set the port in b.ini to 2.");
    await run("Now make it 3.");
    expect([disk.read("a.ini"), disk.read("b.ini")]).toEqual(["port = 1\n", "port = 3\n"]);
    expect(prompts[1]).toContain("Set the port in b.ini to 2.");
    await run("Make this return nothing but zero.", { attachments: [{ label: "steps.js:6", text: "return x + 1;" }] });
    expect(disk.read("steps.js")).toBe(functions(50).replace("x + 1;", "0;"));
  });

  test("is asked for again after a syntax error, a placeholder or a claim, and nothing after the code is kept", async () => {
    const fixed = `${code("exports.sum = (a, b) => a - b;")}\nThis subtracts.`;
    for (const slip of [
      code("exports.sum = (a, b => a - b;"),
      code("// ... rest of the code unchanged"),
      "I changed it.",
    ]) {
      const { run, disk, prompts } = await guidedWith({ "sum.js": SUM }, [slip, fixed]);
      await run("Make sum.js subtract.");
      expect(disk.read("sum.js")).toBe(SUM.replace("+", "-"));
      expect(prompts[1].startsWith(prompts[0])).toBe(true);
    }
  });

  test("is made again on what the user typed while the model was writing", async () => {
    const rig = await guidedWith({ "a.ini": "port = 1\n" });
    const typeMeanwhile = () => {
      rig.disk.write("a.ini", "number = 7\n");
      return code("port = 2");
    };
    rig.replies.push(typeMeanwhile, code("number = 2"));
    await rig.run("Set the port in a.ini to 2.");
    expect(rig.prompts[1]).toContain("number = 7");
  });

  test("takes a comment in the review as its next task, and ends at a rejection", async () => {
    const { run, chat, disk, prompts } = await guidedWith(
      { "a.ini": "port = 1\n" },
      [code("port = 2"), code("port = 5")],
      { yes: false },
    );
    await run("Set the port in a.ini to 2.");
    await answer(chat, { kind: "revise", comments: [{ path: "a.ini", line: 1, text: "Use 5." }] });
    expect(prompts[1]).toMatch(/port = 2[\s\S]*Task: Use 5\./);
    expect((await answer(chat, { kind: "reject" })).summary).toBe("Nothing was changed.");
    expect(disk.read("a.ini")).toBe("port = 1\n");
  });

  test("does both tasks when a second message joins the run", async () => {
    const rig = await guidedWith({ "a.ini": "port = 1\n", "b.ini": "host = x\n" }, [
      code("port = 2"),
      code("host = y"),
    ]);
    const stop = rig.chat.subscribe((updates) => {
      if (!updates.some(({ type }) => type === "call.started")) return;
      stop();
      void rig.chat.send({ text: "Set the host in @b.ini to y." });
    });
    await rig.run("Set the port in a.ini to 2.");
    expect([rig.disk.read("a.ini"), rig.disk.read("b.ini")]).toEqual(["port = 2\n", "host = y\n"]);
  });

  test.each([
    ["b.py", "from a import one\n\none()", "lib/a.py", "def two():\n    pass", "from a import one, two\n\ntwo()"],
    ["src/b.js", "one();", "lib/a.js", "export function two() {}", 'import { two } from "../lib/a.js";\ntwo();'],
  ])("imports a function that the model was shown into %s", async (path, before, source, definition, after) => {
    const { run, disk } = await guidedWith({ [path]: `${before}\n`, [source]: `${definition}\n` }, [
      code(before.replace("one()", "two()")),
    ]);
    await run(`Call two() instead of one() in ${path}.`);
    expect(disk.read(path)).toBe(`${after}\n`);
  });

  test("asks before the model is shown a secret", async () => {
    const { run, chat, prompts } = await guidedWith({ ".env": "KEY=abc\n" }, [], { yes: false });
    await run("Add DEBUG=1 to .env");
    expect(chat.state.requests[0].request.topic).toBe("secret");
    expect((await answer(chat, { kind: "reject" })).status).toBe("failed");
    expect(prompts).toEqual([]);
  });
});

describe("checks", () => {
  const project = {
    "total.js": 'const { sum } = require("./sum.js");\nexports.total = (list) => list.reduce((a, b) => sum(a, b));\n',
    "sum.js": SUM.replace("+", "*"),
    "test/total.test.js":
      'const { total } = require("../total.js");\nrequire("node:assert").equal(total([2, 3]), 5);\n',
    ...checks({ command: "node test/total.test.js" }),
  };

  test("a failing test leads to the code that it calls, and a wrong try is taken back", async () => {
    const wrong = code(project["total.js"].replace("sum(a, b))", "sum(a, b), 0)"));
    const { run, disk, prompts } = await guidedWith(project, [pick("total.js"), wrong, code(SUM)]);
    expect((await run("The tests fail. Fix the code.")).summary).toBe("Changed sum.js.");
    expect(prompts[2]).toMatch(/total\(\[2, 3\]\)[\s\S]*6 == 5/);
    expect([disk.read("sum.js"), disk.read("total.js")]).toEqual([SUM, project["total.js"]]);
  });

  test("a change that breaks a check gets three tries, stays in the draft, and can be retried", async () => {
    const tries = ["-", "*", "/", "+ 0 +"].map((sign) => code(SUM.replace("+", sign)));
    const { run, disk, chat, prompts } = await guidedWith({ ...project, "sum.js": SUM }, tries);
    expect((await run("Make sum.js faster.")).failure).toMatchObject({
      code: "guided.beyond",
      message: expect.stringContaining("could not make the checks pass"),
    });
    expect([prompts.length, disk.read("sum.js"), chat.draft.changes.length]).toEqual([3, SUM, 1]);
    await chat.resume();
    expect((await ended(chat)).status).toBe("completed");
  });

  test("a check that fails without the change does not hold it up, and the user is told", async () => {
    const { run, chat } = await guidedWith({ ...project, "a.ini": "port = 1\n" }, [code("port = 2")]);
    expect((await run("Set the port in a.ini to 2.")).summary).toBe("Changed a.ini.");
    expect(chat.export("markdown")).toContain("The check test fails without this change too.");
  });

  test("a gate that keeps failing goes to the user", async () => {
    const files = { "a.ini": "port = 1\n", ...checks({ command: "grep -q 1 a.ini", gate: true }) };
    const { run, chat, disk } = await guidedWith(
      files,
      [2, 3, 4].map((port) => code(`port = ${port}`)),
    );
    expect((await run("Raise the port in a.ini.")).status).toBe("waiting");
    expect(chat.state.requests[0].request.topic).toBe("gate");
    expect((await answer(chat, { kind: "reject" })).failure.code).toBe("gate.failed");
    expect(disk.read("a.ini")).toBe("port = 1\n");
  });
});

test.each([
  [
    "Rename add_up to total everywhere.",
    { "a.py": "def add_up(): pass\n", "b.py": "import a\na.add_up(add_up_2)\n" },
    { "a.py": "def total(): pass\n", "b.py": "import a\na.total(add_up_2)\n" },
  ],
  [
    "rename the function cost to price",
    {
      "cost.py": 'def cost(): return "cost"\n',
      "b.py": "from cost import cost\nf = cost\n",
      "c.py": "x = 1 # low cost\n",
    },
    {
      "cost.py": 'def price(): return "cost"\n',
      "b.py": "from cost import price\nf = price\n",
      "c.py": "x = 1 # low cost\n",
    },
  ],
  [
    'Replace "colour" with "color" in a.md.',
    { "a.md": "colour\n\ncolour\n", "b.md": "colour\n" },
    { "a.md": "color\n\ncolor\n", "b.md": "colour\n" },
  ],
  [
    "Rename src/a.js to b.js.",
    { "src/a.js": "1;\n", "c.js": 'import "./src/a.js";\n' },
    { "src/a.js": null, "src/b.js": "1;\n", "c.js": 'import "./src/b.js";\n' },
  ],
  [
    "Remove the unused method b.",
    { "a.py": "class A:\n    def a(self): pass\n\n    # B.\n    def b(self):\n        pass\n" },
    { "a.py": "class A:\n    def a(self): pass\n" },
  ],
  ["Delete old.txt", { "old.txt": "x\n" }, { "old.txt": null }],
])("%s needs no model", async (task, files, after) => {
  const { run, disk, prompts } = await guidedWith(files);
  await run(task);
  expect(Object.keys(after).map((file) => (disk.has(file) ? disk.read(file) : null))).toEqual(Object.values(after));
  expect(prompts).toEqual([]);
});

test("a question is answered from the files that hold its words, in any language", async () => {
  const { run, chat, prompts, steps } = await guidedWith({ "a.js": "const maxRetries = 4;\n", "b.js": SUM }, [
    "Four.",
    pick("explain something"),
    "Vier.",
  ]);
  expect((await run("How many retries are there?")).status).toBe("completed");
  expect(prompts[0]).toContain("maxRetries = 4");
  expect(prompts[0]).not.toContain("sum");
  await run("Erkläre mir maxRetries");
  expect(chat.export("markdown")).toMatch(/Four\.[\s\S]*Vier\./);
  expect(steps()).toEqual(["read_file", "read_file"]);
});

test.each([
  ["Make sum.js subtract.", [], /no usable text for sum\.js/],
  ["Make sum.js subtract.", Array(3).fill(code(SUM)), /found nothing to change in sum\.js/],
  ["Install left-pad", [], /no other command/],
  ["Set the port in gone.json to 1.", [], /gone\.json does not exist/],
  ["Add OAuth sign-in.", [], /Nothing in the project matches/],
  ["Pass a logger to doWork and update all callers.", [], /would change 9 files/],
])("says why it cannot do %s", async (task, replies, reason) => {
  const callers = Array.from({ length: 9 }, (_, n) => [`c${n}.js`, "doWork();\n"]);
  const { run } = await guidedWith({ "sum.js": SUM, ...Object.fromEntries(callers) }, replies);
  expect(await run(task)).toMatchObject({
    status: "failed",
    commits: [],
    failure: { message: expect.stringMatching(reason) },
  });
});
