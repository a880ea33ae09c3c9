/** `text` as a pattern that matches only itself, in JavaScript with any flags and in ripgrep. */
export const escapeRegex = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
