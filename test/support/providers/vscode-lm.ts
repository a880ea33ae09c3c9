// VS Code's Language Model API with Copilot behind it. Its rules are those of `validateRequest` and `validateTools` in
// https://github.com/microsoft/vscode-copilot-chat, src/extension/conversation/vscode-node/languageModelAccess.ts

import { editorModels } from "../../../src/editor/models/editor-models.ts";
import { demand, player } from "./stand-in.ts";

class LanguageModelTextPart {
  constructor(value) {
    this.value = value;
  }
}
class LanguageModelToolCallPart {
  constructor(callId, name, input) {
    Object.assign(this, { callId, name, input });
  }
}
class LanguageModelToolResultPart {
  constructor(callId, content) {
    Object.assign(this, { callId, content });
  }
}
export class LanguageModelError extends Error {}

const message = (role) => (content) => ({
  role,
  content: typeof content === "string" ? [new LanguageModelTextPart(content)] : content,
});

function check(messages, tools) {
  demand(messages.at(-1)?.role === "user", "Invalid request: the last message must be a user message.");
  demand(tools.length <= 128 && tools.every(({ name }) => /^[\w-]+$/.test(name)), "Invalid tool name");
  for (const [index, { content }] of messages.entries()) {
    const calls = content.filter((part) => part instanceof LanguageModelToolCallPart).map(({ callId }) => callId);
    if (calls.length === 0) continue;
    const results = messages[index + 1]?.content.map(
      (part) => part instanceof LanguageModelToolResultPart && part.callId,
    );
    const rule =
      "Tool call part must be followed by a User message with a LanguageModelToolResultPart with a matching callId.";
    demand(`${results}` === `${calls}`, rule);
  }
}

export const EDITOR_MODELS = ["vscode/copilot/claude-sonnet-5.5", "vscode/copilot/gpt-5.5"];

/** A reply with `error` throws it, after its text. */
export function editorStandIn(script) {
  const played = player(script);
  async function* stream(messages, tools) {
    try {
      check(messages, tools);
    } catch (error) {
      played.refusals.push(error.message);
      throw error;
    }
    const { text, calls, error } = played.next({ tools, items: messages, names: tools.map(({ name }) => name) });
    if (text) yield new LanguageModelTextPart(text);
    if (error) throw error;
    for (const { name, args, n } of calls) yield new LanguageModelToolCallPart(`call_${n}`, name, args);
  }
  const models = EDITOR_MODELS.map((ref) => ({
    vendor: "copilot",
    id: ref.split("/")[2],
    name: ref,
    maxInputTokens: 128_000,
    capabilities: { supportsToolCalling: true, supportsImageToText: true },
    sendRequest: async (messages, { tools }) => ({ stream: stream(messages, tools) }),
  }));
  const source = editorModels({
    lm: { selectChatModels: async () => models },
    CancellationTokenSource: class {
      cancel() {}
      dispose() {}
    },
    LanguageModelChatMessage: { User: message("user"), Assistant: message("assistant") },
    LanguageModelDataPart: { image: (bytes, mimeType) => ({ mimeType, data: bytes.toString("base64") }) },
    ...{ LanguageModelTextPart, LanguageModelToolCallPart, LanguageModelToolResultPart, LanguageModelError },
  });
  return { ...played, env: {}, source };
}
