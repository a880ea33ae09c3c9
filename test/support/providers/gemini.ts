// The Gemini API.

import { demand, digest, eventStream, KEY } from "./stand-in.ts";

const modelOf = (url) => /models\/([^:]+)/.exec(url)[1];
const count = (content, kind) => content?.parts.filter((part) => part[kind]).length ?? 0;

export const gemini = {
  models: ["google/gemini-3.1-pro-preview", "google/gemini-3.8-flash"],
  path: /^\/v1beta\/models\/[^:]+:streamGenerateContent/,
  reach: (url) => ({ env: { GOOGLE_GEMINI_BASE_URL: url, GEMINI_API_KEY: KEY } }),

  read: ({ systemInstruction, tools = [], contents }) => ({
    system: systemInstruction,
    tools,
    items: contents,
    names: tools.flatMap(({ functionDeclarations }) => functionDeclarations.map(({ name }) => name)),
  }),

  check({ url, body: { contents }, headers }) {
    demand(headers["x-goog-api-key"] === KEY, "API key not valid. Please pass a valid API key.");
    // The current turn begins at the last user message that is not a result. The first call of each of its steps
    // must carry this model's signature: https://ai.google.dev/gemini-api/docs/thought-signatures
    const turn = contents.findLastIndex((content) => content.role === "user" && !count(content, "functionResponse"));
    for (const [index, content] of contents.entries()) {
      // https://ai.google.dev/gemini-api/docs/function-calling
      const answered = count(content, "functionCall") === count(contents[index + 1], "functionResponse");
      demand(answered, "The number of function response parts must equal the number of function call parts.");
      const call = content.parts.find((part) => part.functionCall);
      if (!call || index < turn) continue;
      demand(call.thoughtSignature === digest(modelOf(url)), "Function call is missing a thought_signature.");
    }
  },

  reply({ url }, { thinking, text, calls, tokens }) {
    const parts = [text && { text }, ...calls.map(({ name, args }) => ({ functionCall: { name, args } }))].filter(
      Boolean,
    );
    (parts.find((part) => part.functionCall) ?? parts[0]).thoughtSignature = digest(modelOf(url));
    if (thinking) parts.unshift({ text: thinking, thought: true });
    const usageMetadata = { promptTokenCount: tokens, candidatesTokenCount: 50, totalTokenCount: tokens + 50 };
    return eventStream([{ candidates: [{ content: { role: "model", parts }, finishReason: "STOP" }], usageMetadata }]);
  },
};
