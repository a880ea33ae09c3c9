/** The editor's side of the workspace. Paths are absolute, as the editor knows them, so they may lead through links. */
export interface Buffers {
  /** The documents that have unsaved changes. */
  unsaved(): string[];
  /** The text of an unsaved document; undefined for any other. */
  text(path: string): string | undefined;
  /** Replaces a document's text and leaves it unsaved. False, and no change, if its text is no longer `expected`. */
  replace(path: string, expected: string, text: string): Promise<boolean>;
  /** The `files.encoding` of a file, when the user has set one. */
  encoding(path: string): string | undefined;
}
