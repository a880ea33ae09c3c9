import { inspect } from "node:util";

type Sink = (line: string) => void;

let sink: Sink | undefined;

/** Each front end says where the log goes. */
export function setLogSink(next: Sink | undefined): void {
  sink = next;
}

/** Records an error that the work can go on without. One that changes a result must reach the user as well. */
export function logError(doing: string, error: unknown): void {
  sink?.(`${doing}: ${error instanceof Error ? (error.stack ?? error.message) : inspect(error)}`);
}

/** For a promise whose failure is only logged: `await cleanUp().catch(logged("Removing the scratch"))`. */
export function logged(doing: string): (error: unknown) => undefined {
  return (error) => void logError(doing, error);
}
