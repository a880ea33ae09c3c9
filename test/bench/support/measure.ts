export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** How long `work` takes, in ms. */
export async function timed(work) {
  const started = performance.now();
  await work();
  return performance.now() - started;
}

/**
 * Runs each of the named functions `times` times and gives their results by name. They take turns, in an order that is
 * reversed each time, so that a change in the machine's load falls on all alike.
 */
export async function alternate(times, contenders) {
  const names = Object.keys(contenders);
  const samples = Object.fromEntries(names.map((name) => [name, []]));
  for (let turn = 0; turn < times; turn++) {
    for (const name of turn % 2 === 0 ? names : names.toReversed()) samples[name].push(await contenders[name](turn));
  }
  return samples;
}

const figure = (value) => value.toFixed(value < 10 ? 2 : value < 100 ? 1 : 0);

/** Ends a line of results with its target. A miss is a finding, and does not fail the command. */
export const verdict = (value, most) =>
  most === undefined ? "" : ` (target ${most}: ${value <= most ? "met" : "MISSED"})`;

/** Prints the medians of two lists of samples and their ratio, which should be `most` or less. */
export function compare(label, ours, theirs, { unit = "ms", most } = {}) {
  const show = (samples) =>
    `${figure(median(samples))} ${unit} [${figure(Math.min(...samples))} to ${figure(Math.max(...samples))}]`;
  const ratio = median(ours) / median(theirs);
  console.log(`${label}: ${show(ours)} against ${show(theirs)}, ${ratio.toFixed(2)} times${verdict(ratio, most)}`);
}
