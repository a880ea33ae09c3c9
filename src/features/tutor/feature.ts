import type { Feature } from "../../chat/feature.ts";
import { defineTool } from "../../tools/tool.ts";
import { QuizArgs, TopicsArgs } from "./arguments.ts";
import { sealingFilter } from "./sealing.ts";

/** Only a profile that names these tools gets them, and their code is loaded at the first call. */
export const tutor: Feature = {
  hooks: { outputFilter: sealingFilter },
  tools: [
    defineTool({
      name: "quiz",
      label: { icon: "mortar-board", doing: "Preparing a quiz", done: "Quizzed", quiet: true },
      description:
        'Put one multiple-choice question to the user, and get their graded reply. kind: predict what code will do, or check understanding. options: 2 to 6, unlabelled. answer: the text of the right option. The host shuffles, adds "I don\'t know", shows the explanation after the reply, and records the result under topic.',
      parameters: QuizArgs,
      effect: "read",
      onlyIfNamed: true,
      subagents: "never",
      sealed: ["options", "choices", "answer", "explanation"],
      run: async (args, context) => (await import("../tutor/quiz.ts")).quiz(args, context),
    }),
    defineTool({
      name: "topics",
      label: { icon: "mortar-board", doing: "Going over your topics", done: "Went over your topics" },
      description:
        "Show this project's topics and what the user has shown they know, in all chats so far. add: topics, each with the topics that it needs first. remove: names.",
      parameters: TopicsArgs,
      effect: "host",
      onlyIfNamed: true,
      run: async (args, { draft }) =>
        (await import("../tutor/topic-store.ts")).topics(args, draft.workspace.storageDir),
    }),
  ],
};
