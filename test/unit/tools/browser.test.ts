import http from "node:http";
import net from "node:net";
import { describe, expect, onTestFinished, test } from "vitest";
import { AppPage } from "../../../src/tools/providers/browser/app-page.ts";
import { answer, callResults, engineWith } from "../../support/engine.ts";
import { calls, commit, edit, finish, promptText, toolResults } from "../../support/scripted-model.ts";

const SERVER = `
import fs from "node:fs";
import http from "node:http";
http.createServer((request, response) => {
  const file = request.url === "/" ? "index.html" : request.url.slice(1);
  if (!fs.existsSync(file)) return response.writeHead(404).end();
  response.writeHead(200, { "content-type": "text/html" }).end(fs.readFileSync(file));
}).listen(Number(process.argv[2] ?? 0), "127.0.0.1", () => console.log("Ready"));`;
const PAGE = `<title>Shop</title><h1>Basket</h1>
<label>Name <input id="who"></label><select id="size" aria-label="Size"><option value="s">Small<option value="l">Large</select>
<button onclick="said.textContent = 'Hello ' + who.value + ' ' + size.value">Greet</button><p id="said"></p>
<script>start()</script><script>function unused() {}</script>`;
const files = {
  "server.mjs": SERVER,
  "index.html": PAGE,
  "package.json": '{"scripts": {"dev": "node server.mjs"}}',
};
const browser = (action, more = {}) => ["browser", { action, ...more }];
const serve = (command = "node server.mjs") => ["shell", { command, background: true }];
const mend = edit("index.html", "<script>start()</script>", "");
const reachable = (port) => fetch(`http://127.0.0.1:${port}`).then((response) => response.text());

/** A server of the test's own, which stands for whatever else runs on the user's machine. */
async function otherServer() {
  const asked = [];
  const server = http.createServer((request, response) => response.end(`Other ${asked.push(request.url)}`));
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => server.close().closeAllConnections());
  return { asked, port: server.address().port };
}

describe.each(["auto", "copy"])("with the sandbox on %s", (sandbox) => {
  test("the agent sees an error, mends it and uses the page, and nothing outlasts the chat", async () => {
    const other = await otherServer();
    const peek = `<img alt="" src="http://localhost:${other.port}/a"><img alt="" src="/gone.png">`;
    const { run, chat, engine, disk } = await engineWith({
      files: { ...files, "index.html": PAGE + peek },
      settings: { sandbox },
      script: [
        calls(serve(), browser("open"), mend, browser("open", { url: "/" })),
        calls(browser("type", { ref: 1, text: "Ada" }), browser("type", { ref: 2, text: "Large" })),
        calls(browser("click", { ref: 3 }), browser("click", { ref: 9 }), browser("screenshot")),
        calls(browser("open", { url: `localhost:${other.port}` }), browser("open", { url: "file:///" })),
        { status: 400 },
      ],
    });
    await run();
    const [, broken, , mended, , , greeted, missed, picture, foreign, file] = callResults(chat);
    expect(broken.text).toMatch(/Uncaught ReferenceError: start is not defined/);
    expect(broken.text).toMatch(/heading "Basket"\n.*\[1\] textbox "Name"\n\[2\] combobox "Size" = "Small"/s);
    expect(broken.text).toMatch(/HTTP 404: GET .*gone\.png/);
    expect(broken.text).toContain(`Port ${other.port} of this machine is not one of this chat's servers`);
    expect([mended.text.includes("ReferenceError"), disk.read("index.html")]).toEqual([false, PAGE + peek]);
    expect([greeted.text, picture.images.length]).toEqual([expect.stringContaining("Hello Ada l"), 1]);
    expect([missed.code, foreign.code, file.code]).toEqual(["browser.target", "server.absent", "web.bad_url"]);
    expect([other.asked, chat.state.lastLook.path]).toEqual([[], picture.detail.path]);

    await expect.poll(() => chat.state.background[0]?.ports.length, { timeout: 30_000 }).toBe(1);
    const [{ output, ports }] = chat.state.background;
    expect([output, await reachable(ports[0].local)]).toEqual(["Ready\n", expect.not.stringContaining("start()")]);
    await engine.deleteChat(chat.id);
    await expect(reachable(ports[0].local)).rejects.toThrow();
  });

  test("a gate refuses a draft whose page is broken, and passes once it is mended", async () => {
    const gate = { app: { command: "node server.mjs", pages: ["/"], gate: true, confined: true } };
    const { run, chat, disk } = await engineWith({
      files: { ...files, ".drydock/checks.json": JSON.stringify(gate) },
      settings: { sandbox },
      script: [calls(edit("index.html", "Basket", "Cart"), commit), calls(mend, commit, finish)],
    });
    expect((await run()).status).toBe("completed");
    expect(callResults(chat)[1]).toMatchObject({ code: "gate.failed", text: expect.stringContaining("start is not") });
    expect(disk.read("index.html")).toContain("Cart");
  });
});

test("a port that is in use, and a server that never listens, are named as the cause", async () => {
  const { port } = await otherServer();
  const checks = {
    busy: { command: `node server.mjs ${port}`, pages: "/" },
    deaf: { command: "sleep 600", pages: "/", timeout_s: 0.2 },
  };
  const { run, chat } = await engineWith({
    files: { ...files, ".drydock/checks.json": JSON.stringify(checks) },
    settings: { sandbox: "copy" },
    script: [
      calls(["check", { name: "busy" }], ["check", { name: "deaf" }], browser("open")),
      calls(serve(checks.busy.command), browser("open")),
    ],
  });
  await run();
  const [busy, deaf, none, , opened] = callResults(chat).map(({ text }) => text);
  expect([busy, deaf]).toEqual([expect.stringContaining("port is in use"), expect.stringContaining("did not listen")]);
  expect([none, opened]).toEqual([expect.stringContaining("no server"), expect.stringContaining("port is in use")]);
});

test("another host is reached only once the user allows it, and a private one never", async () => {
  const other = await otherServer();
  const network = {
    resolve: async (host) => [host === "docs.example" ? "93.184.215.14" : "10.0.0.1"],
    connect: () => net.connect(other.port, "127.0.0.1"),
  };
  const script = [
    calls(browser("open", { url: "http://docs.example/" }), browser("open", { url: "http://lan.example/" })),
  ];
  const { run, chat, model } = await engineWith({ script, network, yes: false });
  await run();
  expect([chat.state.requests[0].request.topic, other.asked]).toEqual(["host", []]);
  await answer(chat, { kind: "accept" });
  await answer(chat, { kind: "accept" });
  const [allowed, lan] = toolResults(model.requests[1]);
  expect([allowed, lan]).toEqual([
    expect.stringMatching(/^<web-content.*Other 1/s),
    expect.stringContaining("private"),
  ]);
  expect(other.asked.filter((url) => url === "/")).toHaveLength(1);
});

test("a page that hangs ends its browser, and a missing browser is named", async () => {
  const { signal } = new AbortController();
  const refuse = () => Promise.reject(new Error("No network"));
  await expect(AppPage.launch({}, refuse, signal)).rejects.toMatchObject({ code: "browser.missing" });
  const page = await AppPage.launch({ PATH: process.env.PATH }, refuse, signal, 1);
  const hanging = page.open(new URL("data:text/html,<script>for(;;);</script>"), signal);
  await expect(hanging).rejects.toMatchObject({ code: "browser.timeout" });
  expect(page.isClosed).toBe(true);
});

test("many problems that are not the page's fault neither hide an error nor count as one", async () => {
  const { signal } = new AbortController();
  const page = await AppPage.launch({ PATH: process.env.PATH }, () => Promise.reject(new Error("No network")), signal);
  onTestFinished(() => page.close());
  const script = "for (let i = 0; i < 32; i++) alert(i); start()";
  await page.open(new URL(`data:text/html,<script>${script}</script>`), signal);
  const errors = page.takeProblems().filter(({ harmless }) => !harmless);
  expect(errors).toMatchObject([{ text: expect.stringContaining("start is not defined") }]);
});

test("Try it starts the dev script on the draft, and the user and the model hear when it dies", async () => {
  const dies = edit("server.mjs", "  const file", '  if (request.url === "/die") process.exit(7);\n  const file');
  const { run, chat, engine, model } = await engineWith({ files, script: [calls(mend, dies, commit)], yes: false });
  await run();
  expect(await engine.devServers.devCommand(chat.store)).toBe("npm run dev");
  const click = () => engine.devServers.serveDraft(chat.store, new AbortController().signal);
  const [{ local }] = await Promise.all([click(), click()]);
  expect(engine.background.list(chat.id)).toHaveLength(1);
  expect(await reachable(local)).not.toContain("start()");
  await expect(reachable(`${local}/die`)).rejects.toThrow();
  await expect.poll(() => chat.state.background[0]?.exitCode, { timeout: 30_000 }).toBe(7);
  expect(chat.state.items.at(-1).text).toBe("The background command exited with 7: npm run dev");
  expect((await answer(chat, { kind: "accept" })).status).toBe("completed");
  expect(promptText(model.requests.at(-1))).toContain("exited with 7: npm run dev");
});
