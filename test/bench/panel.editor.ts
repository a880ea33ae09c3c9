// How the panel copes with a very long chat, in the real editor.
import http from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { Engine } from "../../src/app/engine.ts";
import { unknownUsage } from "../../src/protocol/usage.ts";
import { resultLimit, spill } from "../../src/tools/spill.ts";
import { openPanel } from "../support/panel.ts";
import { installDir } from "../support/scratch.ts";
import { median } from "./support/measure.ts";

const COPIES = 5;
const DELTAS_A_SECOND = 200;
const STREAM_SECONDS = 15;
const MB = 1024 * 1024;
const PASSAGE = `The total in \`src/cart.js:7\` **ignores** quantities, which is why the receipt is wrong.

- Each line is right.
- Only the sum is not.

\`\`\`js
export function total(cart) {
  return cart.reduce((sum, item) => sum + item.cents * item.quantity, 0);
}
\`\`\`

`;

/** Stores a chat in which every message of the user's has a reply with a tool call. The last call gives `output`. */
async function storeChat(engine, title, messages, output) {
  const { store } = engine.newChat();
  const emit = (event) => store.transcript.emit(event);
  const profile = (await engine.library()).profile("code");
  const source = { provider: "test", api: "openai-completions", model: "m" };
  // As in the tool pipeline, a long output goes to a file, and its head and tail to the journal.
  const last = await spill(output, resultLimit(1e8), store.outputDir);
  await store.hold(() => {
    for (let left = messages / 2; left > 0; left--) {
      const call = { type: "call", id: `c${left}`, name: "run_command", args: { command: "npm test" } };
      emit({ type: "user.message", text: `Question ${left}` });
      emit({ type: "run.started", resumed: false, model: "test/m", thinking: "off", contextWindow: 1e8, profile });
      emit({ type: "reply", parts: [{ type: "text", text: PASSAGE }, call], source, usage: unknownUsage });
      emit({ type: "call.started", id: call.id, readOnly: false });
      emit({ type: "call.ended", id: call.id, result: { text: left === 1 ? last : "2 tests passed" } });
      emit({
        type: "run.ended",
        status: "completed",
        summary: left === 1 ? `End of ${title}` : undefined,
        commits: [],
      });
    }
    emit({ type: "chat.renamed", title });
  });
}

/** Answers any request with Markdown, five characters to a delta, at the set rate. */
async function streamingModel() {
  const server = http.createServer(async (request, response) => {
    await request.toArray();
    response.writeHead(200, { "content-type": "text/event-stream" });
    const send = (delta, finish_reason) =>
      response.write(`data: ${JSON.stringify({ choices: [{ delta, finish_reason }] })}\n\n`);
    const deltas = PASSAGE.repeat(100)
      .match(/[\s\S]{1,5}/g)
      .slice(0, DELTAS_A_SECOND * STREAM_SECONDS);
    const started = performance.now();
    for (const [index, content] of deltas.entries()) {
      const early = started + (1000 * index) / DELTAS_A_SECOND - performance.now();
      if (early > 0) await sleep(early);
      send({ content });
    }
    send({ content: "\n\nStreamed to the end." }, "stop");
    response.end("data: [DONE]\n\n");
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", listening));
  onTestFinished(() => void server.close());
  return `http://127.0.0.1:${server.address().port}/v1`;
}

/** The tasks of the page's main thread while `work` runs, as elapsed and as processor time. */
async function traceTasks(devtools, work) {
  const events = [];
  devtools.on("Tracing.dataCollected", ({ value }) => events.push(...value));
  await devtools.send("Tracing.start", { categories: "disabled-by-default-devtools.timeline" });
  await work();
  await Promise.all([
    new Promise((done) => devtools.once("Tracing.tracingComplete", done)),
    devtools.send("Tracing.end"),
  ]);
  const mains = new Set(
    events.filter(({ args }) => args?.name === "CrRendererMain").map(({ pid, tid }) => `${pid}:${tid}`),
  );
  const tasks = events.filter(({ name, pid, tid, dur }) => name === "RunTask" && dur && mains.has(`${pid}:${tid}`));
  expect(tasks.length).toBeGreaterThan(100);
  const longest = (field) => tasks.reduce((most, task) => Math.max(most, task[field] ?? 0), 0) / 1000;
  return { elapsed: longest("dur"), processor: longest("tdur") };
}

test("a chat of 5,000 messages with a 10 MB output", { timeout: 600_000 }, async () => {
  const endpoint = { id: "test", baseUrl: await streamingModel(), models: ["m"], contextWindow: 1e8 };
  const { page, panel, button, disk, home, conversation, ...editor } = await openPanel({
    settings: { "drydock.model": "test/m", "drydock.endpoints": [endpoint] },
  });
  const folders = [{ name: "project", path: disk.dir }];
  const engine = await Engine.open({ folders, home, installDir, env: {}, settings: () => ({}) });
  const log = "a line of a very long log\n".repeat((10 * MB) / 26);
  for (let copy = 0; copy < COPIES; copy++) {
    await storeChat(engine, `short ${copy}`, 50, "2 tests passed");
    await storeChat(engine, `long ${copy}`, 5000, log);
  }
  await storeChat(engine, "warm-up", 50, "");
  await engine.dispose();

  const devtools = await page.context().newCDPSession(page);
  async function heap() {
    await devtools.send("HeapProfiler.collectGarbage");
    return (await devtools.send("Runtime.getHeapUsage")).usedSize / MB;
  }

  /** From the click on a chat to the frame after its last row appears. */
  async function open(title) {
    await editor.command("Drydock: Show Chat History");
    return panel.getByRole("button", { name: new RegExp(`^${title}`) }).evaluate(async (row, end) => {
      const started = performance.now();
      row.click();
      while (!document.querySelector(".transcript")?.textContent.includes(end))
        await new Promise(requestAnimationFrame);
      await new Promise(requestAnimationFrame);
      return performance.now() - started;
    }, `End of ${title}`);
  }

  const emptyHeap = await heap();
  await open("warm-up");
  const times = { short: [], long: [], again: [] };
  for (let copy = 0; copy < COPIES; copy++) {
    for (const size of ["short", "long"]) times[size].push(await open(`${size} ${copy}`));
  }
  for (let copy = 0; copy < COPIES; copy++) times.again.push(await open(`long ${copy}`));
  await button("Ran npm test").last().click();
  await panel.getByText("Open the whole output").waitFor();

  await editor.message.fill("Go on");
  // Playwright's own searches of the page would count as tasks, so the page itself watches for the end.
  const input = await editor.message.elementHandle();
  await input.focus();
  const tasks = await traceTasks(devtools, async () => {
    await page.keyboard.press("Enter");
    await input.evaluate(async () => {
      const ended = () => document.querySelector(".transcript").textContent.includes("Streamed to the end.");
      while (!ended() || document.querySelector(".row-live")) await new Promise((next) => setTimeout(next, 500));
    });
  });

  await conversation.evaluate(async (element) => {
    while (!element.textContent.includes("Question 2500")) {
      element.dispatchEvent(new WheelEvent("wheel"));
      element.scrollTop = 0;
      await new Promise((next) => setTimeout(next, 30));
    }
  });
  const fullHeap = await heap();
  const rows = await conversation.locator(".row").count();

  const [short, long] = [median(times.short), median(times.long)];
  console.log(
    [
      `Opening: ${short.toFixed(0)} ms for 50 messages, ${long.toFixed(0)} ms for 5,000: ${(long / short).toFixed(2)} times (target: under 3)`,
      `Opening a long chat again: ${median(times.again).toFixed(0)} ms`,
      `Longest task while streaming: ${tasks.processor.toFixed(0)} ms of processor time, ${tasks.elapsed.toFixed(0)} ms elapsed (target: 50)`,
      `Heap with every message loaded: ${fullHeap.toFixed(0)} MB, ${(fullHeap - emptyHeap).toFixed(0)} MB more than with an empty chat (target: 100)`,
      `Rows in the page: ${rows}`,
    ].join("\n"),
  );
});
