import fs from "node:fs";
import { describe, expect, test } from "vitest";
import { EndpointConnection } from "../../../src/models/endpoint.ts";
import { cast, delegate, submit } from "../../support/cast.ts";
import { callResults, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, toolResults, write } from "../../support/scripted-model.ts";

const page = (code) => `<!doctype html><button>0</button><script>${code}</script>`;
const COUNTS = "document.querySelector('button').onclick = (event) => event.target.textContent++";
const DEMO = "@artifacts/count.html";
const builder = { profile: "demo-builder" };

describe("demo-builder", { timeout: 120_000 }, () => {
  test("picked directly, a page that was broken after its preview goes back, and none is committed broken", async () => {
    const probe = "document.querySelector('button').click(), document.querySelector('button').textContent === '1'";
    const script = [
      calls(write(DEMO, page(COUNTS)), ["preview_html", { path: DEMO, probe }]),
      calls(edit(DEMO, "document.", "documnt."), finish),
      calls(edit(DEMO, "documnt.", "document."), write("demo.html", page("start()")), commit),
      () => {
        expect(fs.existsSync(disk.at("demo.html"))).toBe(false);
        return calls(edit("demo.html", "start()", COUNTS), commit, finish);
      },
    ];
    const { run, model, chat, disk } = await engineWith({ script });
    expect((await run("Show counting", builder)).status).toBe("completed");
    expect(callResults(chat)[1].text).toContain("loaded without errors");
    expect(promptText(model.requests[2])).toMatch(/did not accept this:\n.*@artifacts\/count.html: .*documnt/);
    expect(toolResults(model.requests[3]).at(-1)).toMatch(/gate.failed[\s\S]*demo.html: .*start/);
    expect(disk.read("demo.html")).toBe(page(COUNTS));
  });

  test("delegated, a page that never runs is rejected, and is not held against a sibling", async () => {
    const script = cast({
      parent: [calls(delegate("BROKEN", { max_repairs: 0 }, builder)), calls(delegate("MENDED", undefined, builder))],
      BROKEN: [calls(write("@artifacts/bad.html", page("nope()")), submit)],
      MENDED: [
        calls(write(DEMO, '<script src="count.js"></script>'), submit),
        calls(write("@artifacts/count.js", "document.title = 'Count'"), submit),
      ],
    });
    const { run, chat } = await engineWith({ script });
    await run();
    const [broken, mended] = callResults(chat);
    expect(broken).toMatchObject({ code: "subtask.repair_limit", text: expect.stringContaining("nope") });
    expect(promptText(script.seen.MENDED[1])).toContain("Failed to load");
    expect(mended.text).toContain(`accepted (files-made passed; preview passed).\nIt made: ${DEMO}`);
  });

  test("delegated, a claim with no page behind it goes back", async () => {
    const claim = (summary) => calls(["submit", { summary }]);
    const script = cast({
      parent: [calls(delegate("CLAIM", undefined, builder))],
      CLAIM: [claim("It is built."), claim(`Open ${DEMO}.`), claim("Open `@artifacts/my page.html`.")],
    });
    const { run, chat } = await engineWith({ script });
    await run();
    expect(promptText(script.seen.CLAIM[1])).toContain("Nothing was made");
    expect(promptText(script.seen.CLAIM[2])).toContain(`${DEMO}: Your answer names this file`);
    expect(callResults(chat)[0]).toMatchObject({
      code: "subtask.repair_limit",
      text: expect.stringContaining("my page.html"),
    });
  });

  test("a page that was rejected is run again when a later answer hands it over, and notes are no demo", async () => {
    const claim = (summary) => ["submit", { summary }];
    const once = (task) => calls(delegate(task, { max_repairs: 0 }, builder));
    const script = cast({
      parent: ["FIRST", "SECOND", "NOTES"].map(once),
      FIRST: [calls(write(DEMO, page("nope()")), submit)],
      SECOND: [calls(claim(`打开${DEMO}然后运行sum.js`))],
      NOTES: [calls(write("@artifacts/plan.md", "A plan."), claim("Built it."))],
    });
    const { run, chat } = await engineWith({ script });
    await run();
    expect(callResults(chat).map(({ text }) => /nope|Nothing was made/.exec(text)?.[0])).toEqual([
      "nope",
      "nope",
      "Nothing was made",
    ]);
  });

  test("picked directly, a rejected page is not mended by saying so, or by then leaving it out", async () => {
    const said = (...texts) => texts.map((text) => ({ text }));
    const script = [calls(write(DEMO, page("nope()"))), ...said("One.", "Two.", "Three.", `Fixed ${DEMO}.`)];
    const { run } = await engineWith({ script: [...script, ...said("Done.", "All done.")] });
    for (const prompt of ["Build it", "Fix it"]) expect((await run(prompt, builder)).failure.message).toContain("nope");
  });

  test("picked directly, it may say why the user's own page fails", async () => {
    const script = [calls(["preview_html", { path: "index.html" }]), { text: "`nope` is not defined." }];
    const { run, model } = await engineWith({ files: { "index.html": page("nope()") }, script });
    expect((await run("Why does it fail?", builder)).status).toBe("completed");
    expect(model.requests).toHaveLength(2);
  });

  test("picked directly, it may answer a question without building", async () => {
    const { run, model } = await engineWith({ script: [{ text: "Pages go to `@artifacts/<name>.html`." }] });
    expect((await run("Where do pages go?", builder)).status).toBe("completed");
    expect(model.requests).toHaveLength(1);
  });
});

const SVG =
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 40 20"><rect width="30" height="9" fill="red"/></svg>';
const BOX = "@artifacts/box.svg";
const render = ["render_svg", { path: BOX }];
const maker = { profile: "visual-maker" };

describe("visual-maker", { timeout: 120_000 }, () => {
  test("picked directly, it ends only once it has seen the render of the final version", async () => {
    const script = [
      calls(write(BOX, SVG), render),
      calls(edit(BOX, "red", "blue"), finish),
      calls(render, finish),
      calls(finish),
    ];
    const { run, model } = await engineWith({ script });
    expect((await run("Draw a box", maker)).status).toBe("completed");
    expect(promptText(model.requests[2])).toContain("Its final version was not rendered");
    expect(promptText(model.requests[3])).toContain("before you had seen its render");
    expect(JSON.stringify(model.requests[3].messages).match(/data:image\/png/g)).toHaveLength(2);
  });

  test("delegated, a diagram that does not render goes back, and so does one that is only in the answer", async () => {
    const path = "@artifacts/flow.mmd";
    const answer = (source) => ["submit", { summary: `\`\`\`mermaid\n${source}\n\`\`\`` }];
    const script = cast({
      parent: [calls(delegate("FLOW", undefined, maker))],
      FLOW: [
        calls(write(path, "graph TD\n A -->"), ["render_diagram", { path }]),
        calls(answer("graph LR\n X --> Y")),
        calls(write(path, "graph TD\n A --> B"), ["render_diagram", { path }]),
        calls(answer("graph TD\n  A --> B")),
      ],
    });
    const { run, chat } = await engineWith({ script });
    await run();
    expect(promptText(script.seen.FLOW[2])).toMatch(/flow.mmd: Its last render failed.*\n.*the diagram in your answer/);
    expect(callResults(chat)[0].text).toContain("accepted (files-made passed; render-seen passed)");
    expect(chat.state.items.find(({ kind }) => kind === "job").job.pictures).toHaveLength(1);
  });

  test("picked directly, it cannot end on a failed render, and a made-up path beside the source does no harm", async () => {
    const source = "graph TD\n A --> B";
    const script = [
      calls(["render_diagram", {}]),
      { text: "Here is how you could draw it." },
      calls(["render_diagram", { source, path: "flow.mmd" }]),
      { text: `\`\`\`mermaid\n${source}\n\`\`\`` },
    ];
    const { run, model } = await engineWith({ script });
    expect((await run("Draw it", maker)).status).toBe("completed");
    expect(promptText(model.requests[2])).toContain("Nothing was made");
    expect(model.requests).toHaveLength(4);
  });

  test.each([
    ["was rejected before", [calls(write("@artifacts/a.mmd", "graph TD\n A -->"))], "See @artifacts/a.mmd."],
    ["is inside a page", [calls(write("@artifacts/a.html", SVG))], "See @artifacts/a.html."],
    ["is inside the answer", [], `\`\`\`svg\n${SVG}\n\`\`\``],
  ])("a drawing that %s does not pass unseen", async (_, before, text) => {
    const { run } = await engineWith({ script: [...before, ...Array(6).fill({ text })] });
    for (const prompt of ["Draw it", "Try again"])
      expect((await run(prompt, maker)).failure.message).toContain("was not rendered");
  });

  test("a model that takes only text is not said to have seen an SVG", async () => {
    const open = async (id) => new EndpointConnection({ id: "blind" }, { baseUrl: model.url }, { id, vision: false });
    const { run, model } = await engineWith({
      script: [calls(write(BOX, SVG)), calls(finish)],
      settings: { model: "blind/scripted" },
      sources: [{ id: "blind", open }],
    });
    const { failure } = await run("Draw a box", maker);
    expect(failure).toMatchObject({ code: "acceptance.error", message: expect.stringContaining("vision role") });
  });
});
