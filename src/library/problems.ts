/** Something wrong with a file that a person typed. An error keeps the file from loading; a notice does not. */
export interface LibraryProblem {
  /** Absolute. */
  file: string;
  /** From 1. */
  line: number;
  message: string;
  severity: "error" | "notice";
}
