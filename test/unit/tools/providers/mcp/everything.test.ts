import { expect, test } from "vitest";
import { callResults, engineWith } from "../../../../support/engine.ts";
import { calls, toolNames } from "../../../../support/scripted-model.ts";
import { everything, everythingOverHttp, mcpJson } from "./servers.ts";

const echo = ["ref_echo", { message: "hi" }];
const slow = (duration, steps) => ["ref_trigger-long-running-operation", { duration, steps }];

test.each(["stdio", "http"])("works with the reference server over %s", async (transport) => {
  const ref = transport === "stdio" ? everything : { type: "http", url: (await everythingOverHttp()).url };
  const script = [
    calls(["load_tools", { names: ["ref_echo"] }]),
    calls(
      echo,
      ["ref_get-sum", { a: "2", b: 3 }],
      ["ref_get-structured-content", { location: "Chicago" }],
      ["ref_get-tiny-image", {}],
      ["ref_get-resource-links", { count: 1 }],
      slow(0.6, 3),
    ),
  ];
  const { run, chat, model } = await engineWith({ files: mcpJson({ ref }), script });
  const progress = [];
  chat.subscribe((updates) => progress.push(...updates.filter(({ type }) => type === "live.output")));
  expect(await run()).toMatchObject({ status: "completed" });

  expect(toolNames(model.requests[0])).not.toContain("ref_echo");
  expect(toolNames(model.requests[1])).toContain("ref_echo");
  const [, echoed, sum, structured, image, links, long] = callResults(chat);
  expect(callResults(chat).filter(({ code }) => code)).toEqual([]);
  expect(echoed.text).toBe("Echo: hi");
  expect(sum.text).toContain("is 5");
  expect(structured.text.match(/temperature/g)).toHaveLength(1);
  expect(image.images).toHaveLength(1);
  expect(links.text).toMatch(/\[Resource .*demo:\/\//);
  expect(long.text).toContain("completed");
  expect(progress[0].text).toContain("1/3");
});

test("sends headers, opens a new session when the server has forgotten the old one, and ends it", async () => {
  const { url, sessions } = await everythingOverHttp("open-sesame");
  const forget = () => {
    sessions.clear();
    return calls(echo);
  };
  const files = mcpJson({ ref: { url, headers: { Authorization: "Bearer open-sesame" } }, locked: { url } });
  const { run, chat, engine } = await engineWith({ files, script: [calls(echo), forget] });
  await run();
  expect(callResults(chat)).toEqual([{ text: "Echo: hi" }, { text: "Echo: hi" }]);
  expect(chat.events.find(({ type }) => type === "notice").text).toMatch(/locked is unavailable.*HTTP 401.*"headers"/);
  expect(sessions.size).toBe(1);
  await engine.dispose();
  expect(sessions.size).toBe(0);
});

test("a call fails promptly when its HTTP server goes away", async () => {
  const { url, close } = await everythingOverHttp();
  const { run, chat, engine } = await engineWith({ files: mcpJson({ ref: { url } }), script: [calls(slow(20, 200))] });
  chat.subscribe((updates) => updates.some(({ type }) => type === "live.output") && close());
  await run();
  expect(callResults(chat)).toMatchObject([{ code: "mcp.died", text: expect.stringContaining("outcome unknown") }]);
  expect(engine.mcp.servers[0].state).toBe("failed");
});
