import type { Feature } from "../../chat/feature.ts";

/** Builds on subtasks. */
export const race: Feature = {
  commands: {
    race: {
      description: "Give one task to several models, or try it several times, and keep the best",
      task: async (chat, args, message) => (await import("./race.ts")).raceTask(chat, args, message),
    },
  },
};
