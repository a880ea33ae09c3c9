/** A port on which a command listens, and the port of this machine's loopback that leads to it. */
export interface ServerPort {
  port: number;
  local: number;
  /** The command is not confined and has bound every interface, so other machines may reach it. */
  exposed?: boolean;
}

/** A background command as the dock shows it. */
export interface BackgroundCommand {
  id: number;
  command: string;
  /** It runs on the draft, and not on the user's files. */
  onDraft: boolean;
  /** Undefined while it runs, and null if it was stopped. */
  exitCode?: number | null;
  /** The end of what it has printed. */
  output: string;
  ports: ServerPort[];
}

export function stateOf({ exitCode }: Pick<BackgroundCommand, "exitCode">): string {
  return exitCode === undefined ? "is running" : exitCode === null ? "was stopped" : `exited with ${exitCode}`;
}
