// The story on real providers, with whichever keys the environment has. It costs money.

import { expect, test } from "vitest";
import { ModelCatalogue } from "../../src/models/catalogue.ts";
import { SUGGESTED_MODELS } from "../../src/models/connections.ts";
import { tellStory } from "../support/providers/story.ts";
import { installDir } from "../support/scratch.ts";

const { env } = process;
/** Listing providers writes nothing to the home. */
const providers = await new ModelCatalogue({ home: installDir, env, settings: () => ({}) }).providers();
const models =
  env.DRYDOCK_LIVE_MODELS?.split(",") ??
  providers.filter(({ id, access }) => access && SUGGESTED_MODELS[id]).map(({ id }) => `${id}/${SUGGESTED_MODELS[id]}`);

test("there is a model to try", () => {
  expect(models, "Set a key such as ANTHROPIC_API_KEY, or name models in DRYDOCK_LIVE_MODELS.").not.toEqual([]);
});

// Each hands the chat over to the next.
test.each(models.map((model, index) => [model, models[(index + 1) % models.length]]))(
  "%s, then %s",
  async (...pair) => {
    const events = await tellStory(pair, { env, settings: { spendingLimit: 1 } });
    const refused = events.filter(({ type, failure }) => type === "run.retrying" && failure.code === "model.rejected");
    expect(refused.map(({ failure }) => failure.message)).toEqual([]);
    console.table(
      events.filter(({ type }) => type === "reply").map(({ source, usage }) => ({ model: source.model, ...usage })),
    );
  },
);
