import fs from "node:fs/promises";
import { DrydockError, messageOf } from "../../protocol/errors.ts";

/** The architecture's settings come before the vocabulary, which is megabytes. */
const HEAD_BYTES = 256 * 1024;
/** The end of the key "<architecture>.context_length", and the tag of a 32-bit value. */
const CONTEXT_KEY = Buffer.from(".context_length\x04\0\0\0", "latin1");

/** The window that a model was trained for, if its header says so early on. Throws if the file is not a GGUF. */
export async function trainedContext(file: string): Promise<number | undefined> {
  const head = Buffer.alloc(HEAD_BYTES + 4);
  try {
    const handle = await fs.open(file);
    await handle.read(head, 0, HEAD_BYTES).finally(() => handle.close());
  } catch (error) {
    throw new DrydockError("model.unknown", `${file} cannot be read (${messageOf(error)}). Name a .gguf file.`);
  }
  if (head.toString("latin1", 0, 4) !== "GGUF") {
    throw new DrydockError("model.unknown", `${file} is not a GGUF model. Name a .gguf file.`);
  }
  const at = head.subarray(0, HEAD_BYTES).indexOf(CONTEXT_KEY);
  return at < 0 ? undefined : head.readUInt32LE(at + CONTEXT_KEY.length);
}
