import { parentPort } from "node:worker_threads";
import { DrydockError } from "../protocol/errors.ts";
import type { TextReply } from "./text-thread.ts";
import { TEXT_WORK } from "./text-work.ts";

const reply = (message: TextReply) => parentPort?.postMessage(message);

parentPort?.on("message", async ({ name, args }: { name: keyof typeof TEXT_WORK; args: unknown[] }) => {
  try {
    reply({ value: await Reflect.apply(TEXT_WORK[name], undefined, args) });
  } catch (error) {
    reply(error instanceof DrydockError ? { code: error.code, message: error.message } : undefined);
  }
});
