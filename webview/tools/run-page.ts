import type { PageReport } from "../../src/protocol/preview.ts";
import { defineJob } from "./runtime/job.ts";
import { openPage } from "./runtime/page-frame.ts";
import { requireOwnThread, within } from "./runtime/stage.ts";

const MAX_LINES = { console: 100, errors: 20, failedLoads: 20 };

export default defineJob("run-page", {
  description: "Run a packed page, and report its console, errors and probe.",
  properties: {
    path: { type: "string" },
    html: { type: "string" },
    probe: { type: "string" },
    timeoutMs: { type: "number" },
  },
  async run({ probe, timeoutMs, ...page }, { signal, readFile }) {
    await requireOwnThread(signal);
    const report: PageReport = { timedOut: "load", console: [], errors: [], failedLoads: [] };
    const done = Promise.withResolvers<void>();
    const frame = openPage(page, {
      probe,
      readFile,
      receive(message) {
        if (message.kind === "loaded") report.timedOut = "yield";
        else if (message.kind === "settled" && probe) report.timedOut = "probe";
        else if (message.kind === "done") {
          report.timedOut = undefined;
          report.probe = message.probe && { shown: String(message.probe.shown), passed: message.probe.passed === true };
          done.resolve();
        } else if (message.kind === "console" || message.kind === "errors" || message.kind === "failedLoads") {
          const [lines, text, limit] = [report[message.kind], String(message.text), MAX_LINES[message.kind]];
          if (lines.length > limit || (message.kind !== "console" && lines.includes(text))) return;
          lines.push(lines.length < limit ? text : "(more are left out)");
        }
      },
    });
    await within(timeoutMs, signal, done.promise).finally(frame.remove);
    return report;
  },
});
