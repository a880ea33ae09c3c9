/** Something wrong with a file that a person typed. An error keeps the file from loading; a notice does not. */
export interface LibraryProblem {
  /** Absolute. */
  file: string;
  /** From 1. */
  line: number;
  message: string;
  severity: "error" | "notice";
}

/** Why a file cannot load. Parsers throw it; whoever knows the file's path makes a problem of it. */
export class FileFault extends Error {
  constructor(
    readonly line: number,
    message: string,
  ) {
    super(message);
  }
}

export function describeProblem({ file, line, message }: LibraryProblem): string {
  return `${file}:${line}: ${message}`;
}

/** Reports a notice about the file being parsed. */
export type Notify = (line: number, message: string) => void;
