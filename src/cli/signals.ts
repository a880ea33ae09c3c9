/** The first signal lets the command end in good order. A second ends it at once, and the next start recovers. */
export function onStopSignal(stop: () => void, exitCode: number): void {
  let seen = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.on(signal, () => {
      if (seen) process.exit(exitCode);
      seen = true;
      stop();
    });
  }
}
