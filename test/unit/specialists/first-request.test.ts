import { countTokens } from "gpt-tokenizer/encoding/o200k_base";
import { expect, test } from "vitest";
import { engineWith } from "../../support/engine.ts";

test("a specialist costs the default profile's first request one short line at most", async () => {
  const { run, model } = await engineWith();
  await run("Hello");
  const [{ messages, tools }] = model.requests;
  const lines = [messages[0].content, ...tools.map((tool) => tool.function.description)].join("\n").split("\n");
  const own = lines.filter((line) => /explorer|pdf-reader|demo-builder|visual-maker|tutor|memory/.test(line));
  expect(own.map((line) => line.split(":")[0])).toEqual(["demo-builder", "explorer", "pdf-reader", "visual-maker"]);
  for (const line of own) expect(countTokens(line)).toBeLessThan(15);
});
