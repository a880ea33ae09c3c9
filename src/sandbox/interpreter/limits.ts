export const TIME_LIMIT_S = 30;

/** The worker's heap: room for a few copies of the largest file that a draft holds. */
export const MAX_HEAP_MB = 512;

/** What one command may write or delete, scratch files included. More is an install or a build. */
export const MAX_STAGED_BYTES = 100 * 2 ** 20;
export const MAX_STAGED_FILES = 5_000;

/** Low enough that the interpreter gives its own, more exact error before the heap runs out. */
export const INTERPRETER_LIMITS = {
  maxStringLength: 64 * 2 ** 20,
  maxOutputSize: 128 * 2 ** 20,
  maxLiveBytes: 256 * 2 ** 20,
  maxArchiveBytes: MAX_STAGED_BYTES,
  maxArchiveEntryBytes: MAX_STAGED_BYTES,
  // These count input lines as well as loops, and the default of 100,000 is less than a large data file has.
  maxLoopIterations: 2_000_000,
  maxGlobOperations: 1_000_000,
  maxAwkIterations: 10_000_000,
  maxSedIterations: 10_000_000,
};
