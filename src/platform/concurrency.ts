/** Lets a limited number of tasks run at once, and the rest in the order that they came. */
export class Semaphore {
  private running = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly limit: () => number) {}

  /** An abort takes a task that is still waiting out of the queue. */
  async run<T>(task: () => Promise<T>, signal?: AbortSignal): Promise<T> {
    signal?.throwIfAborted();
    await new Promise<void>((resolve, reject) => {
      const leave = () => {
        this.waiting.delete(enter);
        reject(signal?.reason);
      };
      const enter = () => {
        signal?.removeEventListener("abort", leave);
        resolve();
      };
      signal?.addEventListener("abort", leave);
      this.waiting.add(enter);
      this.admit();
    });
    try {
      signal?.throwIfAborted();
      return await task();
    } finally {
      this.running--;
      this.admit();
    }
  }

  private admit(): void {
    for (const enter of this.waiting) {
      if (this.running >= this.limit()) return;
      this.waiting.delete(enter);
      this.running++;
      enter();
    }
  }
}

/** Runs one task at a time, in the order that they came. */
export class Mutex extends Semaphore {
  constructor() {
    super(() => 1);
  }
}

/** Enough files at once to keep Node's four I/O threads busy, and far below any limit on open files. */
export const IO_CONCURRENCY = 16;

/** Runs `work` on every item, a few at a time. After a failure no more is started, and none still runs when it rejects. */
export async function mapLimited<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  const pending = items.entries();
  const failures: unknown[] = [];
  const drain = async () => {
    for (const [index, item] of pending) {
      if (failures.length > 0) return;
      results[index] = await work(item);
    }
  };
  const lanes = Array.from({ length: Math.min(IO_CONCURRENCY, items.length) }, drain);
  await Promise.all(lanes.map((lane) => lane.catch((error: unknown) => failures.push(error))));
  if (failures.length > 0) throw failures[0];
  return results;
}
