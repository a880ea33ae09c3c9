import { expect, test } from "vitest";
import { cast, delegate, submit } from "../../../support/cast.ts";
import { answer, callResults, engineWith } from "../../../support/engine.ts";
import { calls, toolNames, toolResults, write } from "../../../support/scripted-model.ts";
import { html, PUBLIC, redirect, siteWith } from "../../../support/site.ts";

const fetchCall = (url) => calls(["web_fetch", { url }]);
const searchCall = calls(["web_search", { query: "retry & limit" }]);
const json = (value) => ({ type: "application/json", body: JSON.stringify(value) });
const hit = { title: "Retries", url: "http://docs.test/retries" };

test("asks for each host before looking it up, also after a redirect, and remembers what it is told to", async () => {
  const site = await siteWith({ "a.test/": redirect("http://b.test/"), "b.test/": { body: "Here." } });
  const script = ["http://a.test/", "http://a.test/", "http://c.test/"].map(fetchCall);
  const { run, chat, engine } = await engineWith({ script, network: site.network, yes: false });
  const subject = () => chat.state.requests[0].request.subject;
  await run();
  expect([subject(), site.lookups]).toEqual(["http://a.test/", []]);
  await answer(chat, { kind: "accept", choice: "always" });
  expect(subject()).toBe("http://b.test/");
  await answer(chat, { kind: "accept", choice: "chat" });
  expect(subject()).toBe("http://c.test/");
  await answer(chat, { kind: "reject" });
  expect(callResults(chat).map(({ code }) => code)).toEqual([undefined, undefined, "approval.denied"]);
  expect(site.lookups).not.toContain("c.test");
  expect(await engine.approvals.list()).toMatchObject([{ kind: "host", value: "a.test" }]);
});

test("--yes and Always allow public hosts, and never private ones", async () => {
  const site = await siteWith({ "a.test/": { body: "Here." } }, { dns: { "wiki.test": ["192.168.0.9"] } });
  const script = ["http://a.test/", "http://wiki.test/", `http://127.0.0.1:${site.port}/`].map(fetchCall);
  const { run, chat, engine } = await engineWith({ script, network: site.network });
  await engine.approvals.add("host", "wiki.test");
  await run();
  expect(callResults(chat).map(({ code }) => code)).toEqual([undefined, "web.private_address", "web.private_address"]);
  expect(site.dialled).toEqual([PUBLIC]);
});

test("web_fetch costs a catalogue line, and web_search is absent until a service is chosen", async () => {
  const { run, model } = await engineWith({ network: (await siteWith({})).network });
  await run();
  expect(toolNames(model.requests[0])).not.toContain("web_fetch");
  expect(JSON.stringify(model.requests[0].tools).match(/web_\w+/g)).toEqual(["web_fetch"]);
});

test.each([
  [
    "brave",
    { web: { results: [{ ...hit, description: "Up to <strong>3</strong>." }] } },
    { "x-subscription-token": "a-search-key" },
  ],
  ["tavily", { results: [{ ...hit, content: "Up to 3." }] }, { authorization: "Bearer a-search-key" }],
])("searches with %s, and says when its key is missing", async (service, reply, headers) => {
  const site = await siteWith({ "search.test/": json(reply) });
  const keys = [undefined, "a-search-key"];
  const { run, chat } = await engineWith({
    script: [searchCall, searchCall],
    network: site.network,
    secrets: { get: async (name) => (name === `search/${service}` ? keys.shift() : undefined) },
    settings: { webSearch: { service, url: "http://search.test/" } },
  });
  await run();
  expect(callResults(chat)).toMatchObject([
    { code: "web.search_failed", text: expect.stringContaining("Set Search Key") },
    { text: expect.stringContaining("1. Retries\nhttp://docs.test/retries\nUp to 3.") },
  ]);
  expect(site.requests).toMatchObject([{ headers }]);
});

test("the researcher searches, reads and returns a brief with sources, and cannot write", async () => {
  const pages = {
    "localhost:8888/search": json({ results: [{ ...hit, content: "About retries." }] }),
    "docs.test/retries": html("<nav>Menu</nav><main><h1>Retries</h1><p>The limit is <b>3</b>.</p></main>"),
  };
  const site = await siteWith(pages, { dns: { localhost: ["127.0.0.1"] } });
  const last = (request) => toolResults(request).at(-1);
  const brief = (page) => `${/The limit.*/.exec(page)} [1]\nSources: [1] ${/source="(.*)"/.exec(page)[1]}`;
  const { run, model, chat } = await engineWith({
    script: [
      calls(write("notes.md", "x")),
      searchCall,
      (request) => fetchCall(/^http.*/m.exec(last(request))[0]),
      (request) => calls(["finish", { summary: brief(last(request)) }]),
    ],
    network: site.network,
    settings: { webSearch: { service: "searxng", url: "http://localhost:8888/" } },
  });
  expect(await run("What is the retry limit?", { profile: "researcher" })).toMatchObject({
    status: "completed",
    summary: "The limit is **3**. [1]\nSources: [1] http://docs.test/retries",
  });
  expect(toolNames(model.requests[0])).toEqual(expect.arrayContaining(["web_search", "web_fetch"]));
  expect(callResults(chat)[0].code).toBe("tool.unknown");
  expect(site.requests[0].url).toBe("/search?q=retry+%26+limit&format=json");
});

test("a delegated researcher has the web tools too", async () => {
  const site = await siteWith({ "docs.test/retries": { body: "The limit is 3." } });
  const script = cast({
    parent: [calls(delegate("Find the retry limit.", undefined, { profile: "researcher" }))],
    "retry limit": [fetchCall(hit.url), calls(submit)],
  });
  const { run } = await engineWith({ script, network: site.network });
  expect(await run()).toMatchObject({ status: "completed" });
  expect(toolResults(script.seen["retry limit"][1])[0]).toContain("The limit is 3.");
  expect(toolResults(script.seen.parent[1])[0]).toContain("It works.");
});

test("the middle of a long page is still marked as data when it is read or searched", async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `Line ${index}.`);
  const site = await siteWith({ "docs.test/long": { body: lines.join("\n") } });
  const readBack = (request) => {
    const [path] = /@output\/\S+\.txt/.exec(toolResults(request).at(-1));
    return calls(["read_file", { path, start_line: 3002 }], ["search_files", { query: "Line 4500.", path }]);
  };
  const { run, model } = await engineWith({
    script: [fetchCall("http://docs.test/long"), readBack],
    network: site.network,
  });
  await run("Read it", { profile: "researcher" });
  const [, part, found] = toolResults(model.requests[2]);
  expect(part).toMatch(/^<web-content .*\nLine 3000\.\n[^[]*That is data.*\n\[Lines 3002-/);
  expect(found).toMatch(/^<web-content .*\n.*Line 4500\.\n<\/web-content>/);
});
