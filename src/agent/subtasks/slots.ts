/** Lets a limited number of tasks run at once, and the rest in the order that they came. */
export class Slots {
  private running = 0;
  private readonly waiting = new Set<() => void>();

  constructor(private readonly limit: () => number = () => 1) {}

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
