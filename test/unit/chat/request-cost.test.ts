import { expect, test } from "vitest";
import { engineWith } from "../../support/engine.ts";
import { extendsRequest, tokensOf, variedRun } from "../../support/requests.ts";

test.each([
  ["code", 1800],
  ["lean", 800],
])("the first request under %s takes at most %i tokens", async (profile, most) => {
  const { run, model } = await engineWith({
    files: { "package.json": JSON.stringify({ scripts: { test: "x", lint: "x", typecheck: "x" } }) },
  });
  await run("Say hello.", { profile });
  expect(model.requests[0].tools.length).toBeGreaterThan(4);
  expect(tokensOf(model.requests[0])).toBeLessThanOrEqual(most);
});

test("each request begins with the whole previous one, also after the chat is opened again", async () => {
  const { run, model, open, chat, disk } = await engineWith(variedRun());
  expect(await run()).toMatchObject({ status: "completed", commits: [expect.any(String)] });
  disk.write("a.txt", "changed by the user\n");
  const reopened = await (await open()).chat(chat.id);
  await reopened.send({ text: "Look again." });
  await reopened.idle();
  const extending = model.requests.slice(1).map((request, index) => extendsRequest(request, model.requests[index]));
  expect(extending).toEqual(Array(10).fill(true));
});
