import type { Engine } from "../app/engine.ts";
import type { Flags } from "./arguments.ts";
import { EXIT } from "./run-command.ts";
import { onStopSignal } from "./signals.ts";
import { jsonLine, oneLine, plain, say } from "./terminal-text.ts";

/** `drydock chats` */
export async function listChats(engine: Engine, { json }: Flags): Promise<number> {
  const chats = await engine.chats();
  if (chats.length === 0 && !json) say("This workspace has no chats.");
  for (const chat of chats) {
    const when = new Date(chat.updatedAt).toISOString().slice(0, 16).replace("T", " ");
    const line = `${chat.id}  ${when}Z  ${oneLine(chat.problem ?? chat.title, 200)}\n`;
    process.stdout.write(json ? jsonLine(chat) : plain(line));
  }
  return EXIT.completed;
}

/** `drydock undo` and `drydock redo` */
export async function undoOrRedo(engine: Engine, command: "undo" | "redo", { json }: Flags): Promise<number> {
  // Nobody should be left with half of the files changed until the next start.
  onStopSignal(() => say(`Finishing the ${command} first.`), EXIT.cancelled);
  const result = await engine[command]();
  if (json) process.stdout.write(jsonLine(result));
  if (result.kind === "nothing") say(`There is nothing to ${command}.`);
  else if (result.kind === "conflict") {
    say(
      `Nothing was changed: later edits overlap the commit in ${result.paths.join(", ")}. Take those back first, or ${command} the other files in the panel.`,
    );
  } else if (!json) {
    const { message, files } = result.commit;
    const paths = files.map(({ path }) => `  ${path}\n`).join("");
    process.stdout.write(plain(`${command === "undo" ? "Undid" : "Redid"} "${oneLine(message)}":\n${paths}`));
  }
  return result.kind === "done" ? EXIT.completed : EXIT.failed;
}
