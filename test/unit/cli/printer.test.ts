import { expect, onTestFinished, test, vi } from "vitest";
import { textPrinter } from "../../../src/cli/printer.ts";

test("without a terminal, progress is printed when the activity changes, and not when only its figures do", () => {
  const write = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  onTestFinished(() => write.mockRestore());
  const print = textPrinter((text) => text, "drydock run");
  const activities = [
    ["Loading m (1%)", "Loading m (70%)"],
    ["Reading the prompt: 64 of 1,200 tokens", "Reading the prompt: 1,024 of 1,200 tokens"],
    ["CPU · first token in 2.0 s", "CPU · first token in 2.0 s · 6.1 tokens/s"],
  ];
  for (const text of activities.flat()) print({ type: "live.activity", text });
  expect(write.mock.calls.map(([line]) => line.trim())).toEqual(activities.map(([first]) => first));
});
