import { setImmediate as nextTurn } from "node:timers/promises";
import type { App } from "./app.ts";

/** Loads Drydock's code layer by layer. All at once, compiling it would hold up the other extensions for too long. */
export async function loadApp(): Promise<typeof App> {
  await import("../workspace/workspace.ts");
  await nextTurn();
  await import("../chat/chat.ts");
  await nextTurn();
  await import("../app/engine.ts");
  await nextTurn();
  return (await import("./app.ts")).App;
}
