import { expect } from "vitest";
import { cast } from "../../../support/cast.ts";
import { engineWith } from "../../../support/engine.ts";

export const never = new Promise(() => {});
export const jobsOf = (chat) => chat.state.items.filter(({ kind }) => kind === "job").map(({ job }) => job);
export const drafted = (chat) => chat.draft.changes.map(({ path }) => path);
export const until = (test) => expect.poll(test, { interval: 5, timeout: 20_000 }).toBeTruthy();
export const profile = (name, fields) => ({
  [`.drydock/profiles/${name}.md`]: `---\n${JSON.stringify(fields)}\n---\n`,
});

/** An engine whose agents play `roles`, with a check `good` that no changed file may say "bad". */
export async function team(roles, options = {}) {
  const script = cast(roles);
  const made = await engineWith({ ...options, script });
  made.engine.checks.register("good", async ({ draft }) => {
    const problems = [];
    for (const { path } of draft.changes) {
      const { bytes } = await draft.readBytes(path);
      if (Buffer.from(bytes).includes("bad")) problems.push({ path, code: "text.bad", message: "It says bad." });
    }
    return problems;
  });
  return { ...made, script, seen: script.seen };
}
