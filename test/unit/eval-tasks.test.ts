import { expect, test } from "vitest";
import { tasks } from "../eval/tasks.ts";
import { scratch } from "../support/scratch.ts";

test.each(tasks)(
  "the eval task $name fails untouched and passes when solved",
  ({ files, solution, answer, passes }) => {
    expect(passes(scratch(files), "I do not know.")).toBe(false);
    expect(passes(scratch({ ...files, ...solution }), answer ?? "")).toBe(true);
  },
);
