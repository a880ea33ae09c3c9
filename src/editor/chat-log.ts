import type * as vscode from "vscode";
import type { ChatUpdate } from "../protocol/events.ts";

type Level = keyof Pick<vscode.LogOutputChannel, "debug" | "info" | "warn" | "error">;

/** What the log channel says of an update. Prompts and file contents stay out, so that a log can be shared. */
export function logEntry(update: ChatUpdate): [Level, string] | undefined {
  switch (update.type) {
    case "run.started":
      return ["info", `Run ${update.resumed ? "resumed" : "started"}: ${update.model}, ${update.profile.name} profile`];
    case "run.retrying":
      return ["warn", `Retry ${update.attempt} in ${update.delayMs} ms: ${update.failure.message}`];
    case "run.ended":
      return update.failure
        ? ["error", `Run failed (${update.failure.code}): ${update.failure.message}`]
        : ["info", `Run ${update.status}`];
    case "reply": {
      const calls = update.parts.flatMap((part) => (part.type === "call" ? [`${part.name} (${part.id})`] : []));
      const { input, output } = update.usage;
      return ["debug", `Reply, ${input ?? "?"} tokens in and ${output ?? "?"} out: ${calls.join(", ") || "text"}`];
    }
    case "call.ended":
      return update.result.code ? ["info", `Call ${update.id} failed: ${update.result.code}`] : undefined;
    case "check.changed":
      return ["info", `Check ${update.result.name}: ${update.result.stale ? "stale" : update.result.status}`];
    case "commit.changed":
      return ["info", `Commit ${update.commit.id} ${update.commit.state}: ${update.commit.files.length} file(s)`];
    case "notice":
      // Later lines may quote the chat.
      return ["info", update.text.replace(/\n.*/s, "")];
    case "live.storage":
      return update.problem ? ["error", update.problem] : undefined;
    default:
      return undefined;
  }
}
