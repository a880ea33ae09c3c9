import { messageOf } from "../../protocol/errors.ts";
import { LlamaSession } from "./llama-session.ts";
import type { Command, Load, Report, Turn } from "./messages.ts";

// The process that runs the built-in model. It is sent one turn at a time, and loads the model at the first.

const report = (message: Report) => void process.send?.(message);
let session: LlamaSession | undefined;
let stop = new AbortController();

async function answer(load: Load, turn: Turn, signal: AbortSignal): Promise<Report> {
  try {
    session ??= await LlamaSession.load(load, report);
    return await session.answer(turn, signal);
  } catch (error) {
    if (signal.aborted && session) return { type: "done", cutOff: true };
    const cause = messageOf(error).replace(/\.$/, "");
    if (session)
      return { type: "failed", code: "model.crashed", message: `The built-in model failed (${cause}). Retry.` };
    const message = `${load.modelFile} could not be loaded (${cause}). Check that it is a whole GGUF chat model and that there is memory for it, or choose another model.`;
    return { type: "failed", code: "model.load_failed", message };
  }
}

process.on("message", (command: Command) => {
  if (command.type === "stop") return stop.abort();
  stop = new AbortController();
  void answer(command.load, command.turn, stop.signal).then(report);
});

// The channel closes however the parent ends. process.exit() would wait for llama.cpp's threads.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
