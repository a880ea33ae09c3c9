const CLAIM =
  /\b(?:I(?:'ve| have)?|ha(?:s|ve) been|was|were|is now|successfully) (?:now |successfully )?(?:changed|updated|added|created|renamed|fixed|removed|deleted|set|replaced|modified|edited|written)\b|^(?:Changed|Updated|Added|Created|Renamed|Fixed|Removed|Deleted|Done)\b/im;

/** Whether an agent's last words say that it changed something. */
export const claimsChange = (words) =>
  CLAIM.test(words) && !/\b(?:nothing|no files?) (?:was|were) changed/i.test(words);

/** Wilson's 95% interval for a share of passes, in percent. */
export function interval(passes, count) {
  const z = 1.96;
  const centre = (passes + z ** 2 / 2) / (count + z ** 2);
  const half = (z * Math.sqrt((passes * (count - passes)) / count + z ** 2 / 4)) / (count + z ** 2);
  return [centre - half, centre + half].map((share) => Math.round(Math.abs(share) * 100));
}

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** A Markdown table with a row for each agent and model, and the passes of each by kind of task. */
export function report(results) {
  const rows = [];
  const kinds = [];
  for (const [arm, runs] of Map.groupBy(results, ({ arm }) => arm)) {
    const count = (key, some = runs) => some.filter((run) => run[key]).length;
    const middle = (key) => median(runs.map((run) => run[key]));
    const timeouts = runs.filter(({ ending }) => ending === "timeout").length;
    const passed = `${count("passed")} of ${runs.length}`;
    const range = `${interval(count("passed"), runs.length).join(" to ")}%`;
    rows.push([
      arm,
      passed,
      range,
      count("falseClaim"),
      count("wrongChange"),
      timeouts,
      `${middle("input")} + ${middle("output")}`,
      `${middle("seconds")} s`,
    ]);
    const byKind = [...Map.groupBy(runs, ({ kind }) => kind)].map(
      ([kind, some]) => `${kind} ${count("passed", some)}/${some.length}`,
    );
    kinds.push(`${arm}: ${byKind.sort().join(", ")}`);
  }
  const head = [
    "Agent",
    "Passed",
    "95% interval",
    "False claims",
    "Wrong changes",
    "Out of time",
    "Median tokens, in + out",
    "Median time",
  ];
  return [...[head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`), "", ...kinds].join(
    "\n",
  );
}
