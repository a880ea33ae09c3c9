import { engineWith } from "../../support/engine.ts";

export const code = (text) => `\`\`\`js\n${text}\n\`\`\``;
export const pick = (answer) => JSON.stringify({ answer });
export const promptOf = (request) =>
  request.messages
    .slice(1)
    .map(({ content }) => content)
    .join("\n");

/** A guided chat whose model gives these replies in order. A reply may be a function of the prompt. */
export async function guidedWith(files, replies = [], options = {}) {
  const prompts = [];
  const summary = (request) => {
    prompts.push(promptOf(request));
    const reply = replies.shift() ?? "I have made the change.";
    return typeof reply === "function" ? reply(prompts.at(-1)) : reply;
  };
  const rig = await engineWith({ files, summary, ...options });
  const steps = () => rig.chat.events.flatMap(({ parts = [] }) => parts.flatMap(({ name }) => name ?? []));
  return {
    ...rig,
    prompts,
    replies,
    steps,
    run: (text, more = {}) => rig.run(text, { profile: "guided", ...more }),
    runDefault: rig.run,
  };
}
