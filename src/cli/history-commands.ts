import type { Engine } from "../app/engine.ts";
import { unknownChat } from "../storage/chat-folders.ts";
import { formatBytes } from "../storage/usage.ts";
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

/** `drydock chats --delete ID` */
export async function deleteChat(engine: Engine, id: string): Promise<number> {
  const chat = (await engine.chats()).find((other) => other.id === id);
  if (!chat) throw unknownChat(id);
  await engine.deleteChat(id);
  say(`Deleted "${oneLine(chat.title, 200)}". Your files are as they were.`);
  return EXIT.completed;
}

/** `drydock storage` */
export async function showStorage(engine: Engine, { json, clean }: Flags): Promise<number> {
  if (!json) say(`This workspace's data goes in ${engine.workspace.storageDir}.`);
  if (clean) say(`Freed ${formatBytes(await engine.freeSpace())}.`);
  for (const part of await engine.storedParts()) {
    const line = `${formatBytes(part.bytes).padStart(8)}  ${oneLine(part.label, 200)}\n${" ".repeat(10)}${part.path}\n`;
    process.stdout.write(json ? jsonLine(part) : plain(line));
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
