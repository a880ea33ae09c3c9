/** A file is held whole, in up to three versions, to edit, merge or undo it. Larger ones are only streamed. */
export const MAX_FILE_BYTES = 20 * 1024 * 1024;
