import http from "node:http";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { Preview } from "../../../../src/tools/providers/preview/preview.ts";
import { callResults, engineWith } from "../../../support/engine.ts";
import { picture } from "../../../support/media.ts";
import { installDir } from "../../../support/scratch.ts";
import { calls, commit, edit, finish, toolNames, toolResults, write } from "../../../support/scripted-model.ts";
import { workspaceWith } from "../../../support/workspace.ts";

const preview = new Preview({ installDir, env: async () => process.env });
afterAll(() => preview.dispose());
const never = new AbortController().signal;

async function call(name, args, files = {}, signal = never) {
  const { draft } = await workspaceWith(files);
  return preview.tools.find((tool) => tool.name === name).run(args, { draft, signal });
}
const page = (files, probe) => call("preview_html", { path: Object.keys(files)[0], probe }, files);
const sizeOf = (png) => [png.readUInt32BE(16), png.readUInt32BE(20)];
const DOT = '<svg xmlns="http://www.w3.org/2000/svg" width="7" height="7"><rect width="7" height="7"/></svg>';

describe("preview_html", { timeout: 90_000 }, () => {
  test("runs a page with its styles, modules, images and the files that it fetches", async () => {
    const result = await page(
      {
        "site/index.html": `<!doctype html><link rel="stylesheet" href="css/a.css"><link rel="icon" href="none.ico">
          <script type="importmap">{"imports": {"lib/": "./js/"}}</script>
          <h1>Hi</h1><img src="my%20dot.svg?v=1"><button onclick="localStorage.setItem('n', ++count)">+</button>
          <script src="/classic.js"></script><script type="module" src="js/main.js"></script>`,
        "site/css/a.css": '@import "b.css"; /* url(gone.png) */ body { background: url("../my dot.svg") }',
        "site/css/b.css": '@import "a.css"; h1 { color: rgb(1, 2, 3) }',
        "site/my dot.svg": DOT,
        "site/classic.js": "let count = 0; console.log('é', { a: [1] }); console.warn('careful');",
        "site/js/main.js": `import { twice } from "./a.js"; import { one } from "lib/b.js"; export const base = 20;
          window.answer = twice() + one + (await import("./b.js")).one;`,
        "site/js/a.js": 'import { base } from "./main.js"; export const twice = () => base * 2;',
        "site/js/b.js": "export const one = 1;",
        "site/data.json": '{"ok":true}',
      },
      `document.querySelector("button").click();
       const late = new Image(); late.src = "my dot" + ".svg"; await new Promise((done) => late.onload = done);
       const request = new XMLHttpRequest(); request.open("GET", "data.json"); request.send();
       await new Promise((done) => request.onload = done);
       [answer, count, localStorage.n, getComputedStyle(document.querySelector("h1")).color, document.images[0].naturalWidth,
        late.naturalWidth, await (await fetch("data.json")).json(), request.responseText.length]`,
    );
    expect(result.text).toBe(
      'site/index.html loaded without errors.\nProbe: [42,1,"1","rgb(1, 2, 3)",7,7,{"ok":true},11]\nConsole:\né {"a":[1]}\nwarning: careful',
    );
    expect(result.detail).toEqual({ kind: "page", path: "site/index.html" });
    expect(sizeOf(result.images[0])).toEqual([1280, 800]);
  });

  test("names the file and line of each error, and each file that is missing", async () => {
    const { code, text } = await page({
      "index.html": `<link rel="stylesheet"\n href="gone.css"><img src="gone.png"><script src="a.js"></script>\n<script src="b.js"></script><script>\nmissing()</script>`,
      "a.js": "\n\nPromise.reject(new Error('late')); null.x;",
      "b.js": "\nlet = = 1",
    });
    expect(code).toBe("preview.error");
    expect(text).toMatch(/TypeError: .* \(a\.js:3\)/);
    expect(text).toMatch(/SyntaxError: .* \(b\.js:2\)/);
    expect(text).toContain("missing is not defined (index.html:4)");
    expect(text).toContain("Unhandled rejection: Error: late (a.js:3)");
    expect(text.match(/Failed to load \S+/g)).toEqual(["Failed to load gone.css:", "Failed to load gone.png:"]);
  });

  test.each([
    ["1 === 2", "false"],
    ["document.querySelector('nav')", "null"],
    ["() => { return nothing.here }", "it threw ReferenceError: nothing is not defined"],
  ])("fails on the probe %s", async (probe, shown) => {
    const { code, text } = await page({ "a.html": "<p>" }, probe);
    expect([code, text.split("\n")[1]]).toEqual(["preview.probe_failed", `- The probe failed: ${shown}`]);
  });

  test("gives a page no network, no secrets, nothing of its host and nothing of an earlier page", async () => {
    let connections = 0;
    const server = http.createServer((_, response) => response.end()).on("connection", () => connections++);
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
    onTestFinished(() => server.close());
    const url = `http://127.0.0.1:${server.address().port}`;
    await page({ "a.html": "<script>localStorage.left = 1; document.cookie = 'a=1'</script>" });
    const { code, text } = await page(
      { "a.html": `<script src="${url}/a.js"></script><img src="${url}/a.png">`, ".env": "KEY=hunter2" },
      `const attempt = async (act) => { try { return await act() } catch { return "refused" } };
       return [await attempt(() => fetch("${url}/data")), await attempt(() => top.document.title),
         await (await fetch(".env")).text(), localStorage.length, document.cookie]`,
    );
    expect(code).toBe("preview.load_failed");
    expect(text).toContain(`Failed to load ${url}/a.js: a preview has no network`);
    expect(text).toContain(".env may hold secrets");
    expect(text).toContain('Probe: ["refused","refused","",0,""]');
    expect(connections).toBe(0);
  });

  test("reports a page that never yields, and then runs the next", async () => {
    const renderer = await preview.renderer();
    const html = "<script>while (true);</script>";
    const { result } = await renderer.run("run-page", { path: "a.html", html, timeoutMs: 500 }, { signal: never });
    expect(result.timedOut).toBe("load");
    expect((await page({ "a.html": "<p>" }, "6 * 7")).text).toContain("Probe: 42");
  });

  test("says so when a page leaves for another address", async () => {
    const { text } = await page({ "a.html": "<p>" }, 'location.href = "b.html"; await new Promise(() => {})');
    expect(text).toContain("went to another address");
  });

  test("stops when asked, and refuses what is not a page", async () => {
    const files = { "a.html": "<script>while (true);</script>", "a.js": "" };
    await expect(call("preview_html", { path: "a.html" }, files, AbortSignal.timeout(700))).rejects.toThrow(/abort/);
    await expect(call("preview_html", { path: "a.js" }, files)).rejects.toMatchObject({ code: "preview.not_html" });
    await expect(call("preview_html", { path: "b.html" }, files)).rejects.toMatchObject({ code: "file.not_found" });
  });
});

describe("pictures", { timeout: 90_000 }, () => {
  const svg = (text, more = {}) => call("render_svg", { path: "a.svg" }, { "a.svg": text, ...more });

  test("renders an SVG with the images that it refers to, and says when nothing shows", async () => {
    const wide = (inside) => `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 100">${inside}</svg>`;
    const drawn = await svg(wide('<image href="b.png" width="50" height="50"/>'), {
      "b.png": picture(8, 8).get_bytes(),
    });
    expect([drawn.text, sizeOf(drawn.images[0])]).toEqual(["Rendered a.svg, 400 by 100.", [800, 200]]);
    expect((await svg(wide('<circle cx="900" r="5"/>'))).text).toContain("Nothing shows");
  });

  test("says what is wrong with a broken SVG", async () => {
    await expect(svg('<svg xmlns="http://www.w3.org/2000/svg">\n<g></svg>')).rejects.toThrow(/well-formed.*line 2/);
    await expect(svg("<svg></svg>")).rejects.toThrow(/xmlns/);
  });

  test("draws each valid diagram of a Markdown file, and explains the others", async () => {
    const fence = (source) => `\`\`\`mermaid\n${source}\n\`\`\`\n`;
    const files = {
      "a.md": ["flowchart LR\n A[One<br>two] --> B", "flowchart LR\n A -->", "plain"].map(fence).join(""),
    };
    const { code, text, images } = await call("render_diagram", { path: "a.md" }, files);
    expect([code, images.length]).toEqual(["diagram.invalid", 1]);
    expect(text).toMatch(
      /^Diagram 1: .* is valid.*\nDiagram 2: .*Parse error on line[\s\S]*Diagram 3: Start with a kind/,
    );
    await expect(call("render_diagram", {})).rejects.toMatchObject({ code: "diagram.no_source" });
  });
});

describe("in a run", { timeout: 90_000 }, () => {
  test("the preview gate covers pages that load a changed file, and those in @artifacts/", async () => {
    const { run, model, disk } = await engineWith({
      env: process.env,
      files: {
        ".drydock/checks.json": '{"pages": {"preview": true, "gate": true}}',
        "index.html": '<script src="app.js"></script>',
        "untouched.html": "<script>broken()</script>",
        "app.js": "let a = 1;\n",
      },
      script: [
        calls(edit("app.js", "1", "oops"), write("@artifacts/demo/a.html", "<script>nope()</script>"), commit),
        calls(edit("app.js", "oops", "2"), write("@artifacts/demo/a.html", "<p>"), commit, finish),
      ],
    });
    expect((await run()).status).toBe("completed");
    const refusal = toolResults(model.requests[1]).at(-1);
    expect(refusal).toContain("index.html: Uncaught ReferenceError: oops is not defined (app.js:1)");
    expect(refusal).toContain("@artifacts/demo/a.html: Uncaught ReferenceError: nope");
    expect(refusal).not.toContain("untouched.html");
    expect(disk.read("app.js")).toBe("let a = 2;\n");
    expect(toolNames(model.requests[0])).not.toContain("preview_html");
  });

  test.runIf(process.platform === "linux")("with no panel and no browser, the tool says what to do", async () => {
    const { run, chat } = await engineWith({
      env: { PATH: "" },
      files: { "a.html": "<p>" },
      script: [calls(["preview_html", { path: "a.html" }])],
    });
    await run();
    expect(callResults(chat)[0]).toMatchObject({
      code: "preview.unavailable",
      text: expect.stringContaining("no Chrome, Edge or Chromium was found"),
    });
  });
});
