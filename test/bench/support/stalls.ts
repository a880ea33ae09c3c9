/**
 * Notes each gap between turns of the event loop until the returned function is called. `own` leaves out the time that
 * the thread stood ready while other processes had the cores, which only Linux reports; elsewhere it equals `elapsed`.
 * `at` is in ms on the clock of V8's profiles.
 * The function uses nothing from outside itself, so that it can be sent to the extension host as text.
 */
export function watchStalls() {
  const fs = process.getBuiltinModule("node:fs");
  const file = process.platform === "linux" && fs.openSync("/proc/thread-self/schedstat", "r");
  const buffer = Buffer.alloc(128);
  const waited = () =>
    file ? buffer.toString("latin1", 0, fs.readSync(file, buffer, 0, 128, 0)).split(" ")[1] / 1e6 : 0;
  function now() {
    // The two clocks must be read without a wait in between.
    for (;;) {
      const [before, at] = [waited(), Number(process.hrtime.bigint()) / 1e6];
      if (before === waited()) return { at, waited: before };
    }
  }
  const gaps = [];
  let last = now();
  function turn() {
    const next = now();
    const elapsed = next.at - last.at;
    gaps.push({ at: last.at, elapsed, own: elapsed - (next.waited - last.waited) });
    last = next;
  }
  const timer = setInterval(turn, 1);
  return () => {
    turn();
    clearInterval(timer);
    if (file) fs.closeSync(file);
    return gaps;
  };
}
