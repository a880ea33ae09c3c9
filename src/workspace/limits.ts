/** A file is held whole, in up to three versions, to edit, merge or undo it. Larger ones are only streamed. */
export const MAX_FILE_BYTES = 20 * 1024 * 1024;

/** Enough files at once to keep Node's four I/O threads busy, and far below any limit on open files. */
export const IO_CONCURRENCY = 16;

/** Runs `work` on every item, a few at a time. Nothing is still running when it rejects. */
export async function mapLimited<T, R>(items: readonly T[], work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  for (let start = 0; start < items.length; start += IO_CONCURRENCY) {
    for (const outcome of await Promise.allSettled(items.slice(start, start + IO_CONCURRENCY).map(work))) {
      if (outcome.status === "rejected") throw outcome.reason;
      results.push(outcome.value);
    }
  }
  return results;
}
