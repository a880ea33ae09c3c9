import { expect, onTestFinished, test, vi } from "vitest";
import { ToolView } from "../../../src/tools/providers/webview/tool-view.ts";
import { WebviewProvider } from "../../../src/tools/providers/webview/webview-provider.ts";
import { serve } from "../../../webview/tools/runtime/serve.ts";
import { answer, callResults, ended, engineWith } from "../../support/engine.ts";
import { picture } from "../../support/media.ts";
import { calls, toolNames } from "../../support/scripted-model.ts";

const never = new AbortController().signal;
const tool = (name, run, more = {}) => ({ name, description: `Does ${name}.`, readOnly: true, run, ...more });

/** Both real ends, joined as the editor joins them: by JSON, a moment later, to whichever page is loaded by then. */
function connected(tools) {
  const later = (deliver) => (message) => {
    const copy = JSON.parse(JSON.stringify(message));
    queueMicrotask(() => deliver(copy));
  };
  let page;
  const view = new ToolView(later((message) => page(message)));
  const load = () => {
    page = serve(
      tools,
      later((message) => view.receive(message)),
    );
  };
  load();
  return { view, reload: load };
}

function endless() {
  const signals = [];
  return { signals, tool: tool("wait", (_, { signal }) => new Promise(() => signals.push(signal))) };
}

async function engineOffering(tools, options) {
  const rig = await engineWith(options);
  const provider = new WebviewProvider(rig.engine.approvals);
  rig.engine.addProvider(provider);
  const { view, reload } = connected(tools);
  return { ...rig, view, reload, provider, remove: provider.add(view, "acme.board") };
}

test.each([
  ["hidden", ({ view }) => view.setVisible(false)],
  ["reloaded", ({ reload }) => reload()],
  ["closed", ({ view }) => view.close()],
])("a view that is %s in mid-call leaves the outcome unknown, and gets the call once", async (how, disturb) => {
  const waiting = endless();
  const rig = await engineOffering([waiting.tool], { script: [calls(["wait", {}])] });
  await rig.chat.send({ text: "Go" });
  await expect.poll(() => waiting.signals.length, { timeout: 20_000 }).toBe(1);
  disturb(rig);
  rig.view.setVisible(true);
  await ended(rig.chat);
  const [{ code, text }] = callResults(rig.chat);
  expect([code, waiting.signals.length]).toEqual(["webview.interrupted", 1]);
  expect(text).toContain(`The view was ${how} during this call: outcome unknown.`);
});

test("a call that was on its way during a reload does not run in the new page", async () => {
  const run = vi.fn();
  const { view, reload } = connected([tool("act", run)]);
  await view.registered;
  const call = view.call("act", {}, { signal: never });
  reload();
  await expect(call).rejects.toMatchObject({ code: "webview.interrupted" });
  expect(run).not.toHaveBeenCalled();
});

test("Stop and the 60 s limit both cancel the call in the page", async () => {
  const waiting = endless();
  const { view } = connected([waiting.tool]);
  await view.registered;
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const stop = new AbortController();
  const outcomes = Promise.allSettled([stop.signal, never].map((signal) => view.call("wait", {}, { signal })));
  stop.abort("stopped");
  await vi.advanceTimersByTimeAsync(59_000);
  expect(waiting.signals.map(({ aborted }) => aborted)).toEqual([true, false]);
  await vi.advanceTimersByTimeAsync(1000);
  expect(await outcomes).toMatchObject([{ reason: "stopped" }, { reason: { code: "webview.timeout" } }]);
  expect(waiting.signals[1].aborted).toBe(true);
});

test("a tool gets validated arguments and the draft's files, and can return only text and images", async () => {
  const parameters = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
  const images = [`data:image/png;base64,${Buffer.from(picture(4, 4).get_bytes()).toString("base64")}`];
  const show = async ({ path }, { readFile }) => {
    const text = await (await fetch(await readFile(path))).text();
    return { text, images, end: { summary: "Over." } };
  };
  const { run, chat } = await engineOffering([tool("show", show, { parameters })], {
    files: { "a.txt": "hello", ".env": "KEY=1" },
    script: [calls(["show", { path: "a.txt" }], ["show", { path: ".env" }], ["show", {}])],
  });
  await run();
  const [shown, secret, invalid] = callResults(chat);
  expect(shown).toEqual({ text: "hello", images: [expect.objectContaining({ path: expect.any(String) })] });
  expect(secret.text).toContain("may hold secrets");
  expect(invalid.code).toBe("arguments.invalid");
});

test("a tool that is not read-only asks, until it is always allowed", async () => {
  const act = vi.fn(() => "acted");
  const { run, chat } = await engineOffering([tool("act", act, { readOnly: false })], {
    yes: false,
    script: [calls(["act", {}]), calls(["act", {}])],
  });
  expect([(await run()).status, act.mock.calls.length]).toEqual(["waiting", 0]);
  expect((await answer(chat, { kind: "accept", choice: "always" })).status).toBe("completed");
  expect(act).toHaveBeenCalledTimes(2);
});

test("a closed view's tools stay in the catalogue and refuse; jobs and bad schemas are never in it", async () => {
  const tools = [
    tool("act", () => "acted"),
    tool("job", () => "", { internal: true }),
    tool("odd", () => "", { parameters: { type: "string" } }),
  ];
  const names = ["act", "job", "odd"];
  const { run, chat, model, view, remove } = await engineOffering(tools, {
    script: [calls(["load_tools", { names }]), calls(["act", {}])],
  });
  await view.registered;
  view.close();
  remove();
  await run();
  expect(toolNames(model.requests[1]).filter((name) => names.includes(name))).toEqual(["act"]);
  expect(callResults(chat)[1].code).toBe("webview.unavailable");
  expect(chat.events.find(({ type }) => type === "notice").text).toContain("odd of acme.board is left out");
});
