import { WorkerThread } from "../../platform/worker.ts";

/** Ample for any honest file. A decoder that a damaged one sends into a loop is ended here. */
const LIMITS = { timeoutMs: 60_000, maxHeapMb: 1024 };

/** A thread for a decoder of untrusted files. It ends with each job, which frees all that the decoder took. */
export function decoderThread(name: string): WorkerThread {
  return new WorkerThread(name, { ...LIMITS, idleMs: 0, failure: (cause) => `It could not be decoded: ${cause}.` });
}
