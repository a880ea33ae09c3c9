import { once } from "node:events";
import http from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { diagnose, formatDiagnosis } from "../../../../src/app/doctor.ts";
import { answer, callResults, ended, engineWith } from "../../../support/engine.ts";
import { calls, finish } from "../../../support/scripted-model.ts";

const commit = ["commit", { message: "Change" }];
const shell = (command, more = {}) => ["shell", { command, ...more }];

test("a call named bash runs on the draft, and the work takes one review", async () => {
  const script = [calls(["Bash", { command: "uname >a.txt", description: "Write" }]), calls(commit, finish)];
  const { run, chat, disk } = await engineWith({ files: { "a.txt": "old\n" }, script, yes: false });
  await run();
  expect([chat.state.requests.map(({ request }) => request.kind), disk.read("a.txt")]).toEqual([["review"], "old\n"]);
  await answer(chat, { kind: "accept" });
  expect(disk.read("a.txt")).toBe("Linux\n");
});

test("a host's approval and the scratch last into another process, whatever was discarded before", async () => {
  const server = http.createServer((_, response) => response.end("page"));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close());
  const get = `no_proxy= NO_PROXY= python3 -c 'import urllib.request as u; print(u.urlopen("http://127.0.0.1:${server.address().port}").read())'`;
  const script = [
    calls(shell("uname >a.txt"), ["commit", { message: "", discard: true }]),
    calls(shell("uname >out"), shell(`${get}; cat out`, { network: true })),
    calls(finish),
  ];
  const { run, chat, engine, open } = await engineWith({ files: { ".gitignore": "out" }, script, yes: false });
  expect((await run()).status).toBe("waiting");
  await engine.dispose();
  const reopened = await (await open()).chat(chat.id);
  expect((await answer(reopened, { kind: "accept" })).status).toBe("completed");
  expect(callResults(reopened).at(-2).text).toBe("b'page'\nLinux");
});

test("a subagent's commands change only its own draft, and it has no network where its parent has none", async () => {
  const profile = '---\n{"schema": 1, "description": "No real commands", "tools": {"deny": ["run_command"]}}\n---\n';
  const results = [];
  const script = (request) => {
    const isSubagent = request.tools.some((tool) => tool.function.name === "submit");
    const own = request.messages.filter(({ role }) => role === "tool").map(({ content }) => content);
    if (!isSubagent) return own.length > 0 ? calls(commit, finish) : calls(["delegate", { task: "Write it" }]);
    results.push(...own);
    return own.length > 0
      ? calls(["submit", { summary: "Done" }])
      : calls(shell("uname >a.txt"), shell("uname", { network: true }));
  };
  const { run, chat, disk } = await engineWith({ files: { ".drydock/profiles/offline.md": profile }, script });
  await run("Do it.", { profile: "offline" });
  await ended(chat);
  expect([results, disk.read("a.txt")]).toEqual([
    ["In the draft: added a.txt.", expect.stringContaining("no network")],
    "Linux\n",
  ]);
});

test("the doctor says what is in force, or why nothing is", async () => {
  const { engine, open } = await engineWith({ files: { ".env": "" } });
  expect(formatDiagnosis(await diagnose(engine))).toMatch(/Confinement: bubblewrap[\s\S]*hidden from commands: .env/);
  const unconfined = await open({ settings: () => ({ sandbox: "copy" }) });
  expect(formatDiagnosis(await diagnose(unconfined))).toMatch(/Confinement: none[\s\S]*Set it to "auto"/);
});
