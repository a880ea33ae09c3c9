/** A GGUF chat model that can call tools. */
export const modelFile = process.env.DRYDOCK_TEST_GGUF;
if (!modelFile) throw new Error("Set DRYDOCK_TEST_GGUF to the full path of a GGUF model that can call tools.");

/** A slow CPU reads a prompt for minutes. */
export const PATIENCE_MS = 20 * 60_000;
