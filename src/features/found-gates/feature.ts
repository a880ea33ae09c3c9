import type { Feature } from "../../chat/feature.ts";

/** A commit's card offers this command for the found checks that passed. */
export const foundGates: Feature = {
  commands: {
    gates: {
      description: "Make checks that Drydock found pass before every commit",
      task: async (chat, args) => (await import("./make-gates.ts")).makeGatesTask(chat, args),
    },
  },
};
