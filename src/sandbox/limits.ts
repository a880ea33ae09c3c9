/** What one command may put into a draft. More is an install or a build, and belongs in .gitignore. */
export const MAX_WRITTEN = { files: 5_000, bytes: 100 * 2 ** 20 };

/** A running command is stopped at this much that is not ignored. The margin is for what it would have cleaned up. */
export const MAX_WHILE_RUNNING = { files: 20_000, bytes: 2 ** 30 };

/** One scratch, and one chat's /tmp: room for a large install and its build. */
export const MAX_SCRATCH_BYTES = 8 * 2 ** 30;

/** A scratch that nobody has used for this long is deleted. */
export const KEEP_SCRATCH_MS = 7 * 24 * 60 * 60 * 1000;
