import { type Static, Type } from "@sinclair/typebox";
import type { Preview } from "../../tools/providers/preview/preview.ts";
import { defineTool, type Tool } from "../../tools/tool.ts";

const QuizArgs = Type.Object({
  kind: Type.Unsafe<"predict" | "check">({ type: "string", enum: ["predict", "check"] }),
  topic: Type.Optional(Type.String()),
  question: Type.String(),
  options: Type.Array(Type.String()),
  answer: Type.String(),
  explanation: Type.String(),
});
export type QuizArgs = Static<typeof QuizArgs>;

const TopicsArgs = Type.Object({
  add: Type.Optional(Type.Array(Type.Object({ name: Type.String(), needs: Type.Optional(Type.Array(Type.String())) }))),
  remove: Type.Optional(Type.Array(Type.String())),
});
export type TopicsArgs = Static<typeof TopicsArgs>;

/** The decoder and the renderer keep their own time. */
const pdfTool = { effect: "read", onlyIfNamed: true, timeoutMs: Number.POSITIVE_INFINITY } as const;

/** Only a profile that names these gets them, and their code is loaded at the first call. */
export const specialistTools = (preview: Preview): Tool[] => [
  defineTool({
    name: "quiz",
    description:
      'Put one multiple-choice question to the user, and get their graded reply. kind: predict what code will do, or check understanding. options: 2 to 6, unlabelled. answer: the text of the right option. The host shuffles, adds "I don\'t know", shows the explanation after the reply, and records the result under topic.',
    parameters: QuizArgs,
    effect: "read",
    onlyIfNamed: true,
    sealed: ["options", "choices", "answer", "explanation"],
    run: async (args, context) => (await import("./quiz.ts")).quiz(args, context),
  }),
  defineTool({
    name: "topics",
    description:
      "Show this project's topics and what the user has shown they know, in all chats so far. add: topics, each with the topics that it needs first. remove: names.",
    parameters: TopicsArgs,
    effect: "host",
    onlyIfNamed: true,
    run: async (args, { draft }) => (await import("./topic-store.ts")).topics(args, draft.workspace.storageDir),
  }),
  defineTool({
    name: "pdf_search",
    description: "Find a word or phrase in a PDF. Gives the pages, and the text around each match.",
    parameters: Type.Object({ path: Type.String(), query: Type.String() }),
    ...pdfTool,
    run: async (args, context) => (await import("./pdf-tools.ts")).pdfSearch(args, context),
  }),
  defineTool({
    name: "pdf_page",
    description: "See one page of a PDF (from 1) as an image: for a figure, a table, a formula or a scan.",
    parameters: Type.Object({ path: Type.String(), page: Type.Integer({ minimum: 1 }) }),
    ...pdfTool,
    run: async (args, context) => (await import("./pdf-tools.ts")).pdfPage(args, context, await preview.renderer()),
  }),
];
