import type { ImageContent, TextContent, TranscriptContext } from "@earendil-works/pi-ai";
import { getCurrentSystemPrompt, getCurrentTools } from "@earendil-works/pi-ai/utils/transcript";
import type { FunctionCall, HistoryItem } from "./llama-api.ts";
import type { Turn } from "./messages.ts";

/** A pi transcript in node-llama-cpp's terms, ending in the model item that the reply continues. */
export function historyOf({ messages }: TranscriptContext): Pick<Turn, "history" | "tools"> {
  const system = getCurrentSystemPrompt(messages);
  const history: HistoryItem[] = system ? [{ type: "system", text: system }] : [];
  const calls = new Map<string, FunctionCall>();
  const response = () => {
    const last = history.at(-1);
    if (last?.type === "model") return last.response;
    const item: HistoryItem = { type: "model", response: [] };
    history.push(item);
    return item.response;
  };

  for (const message of messages) {
    if (message.role === "user") history.push({ type: "user", text: plain(message.content) });
    else if (message.role === "toolResult") {
      const call = calls.get(message.toolCallId);
      if (call) call.result = plain(message.content);
    } else if (message.role === "assistant") {
      const text = message.content.map((block) => (block.type === "text" ? block.text : "")).join("");
      if (text) response().push(text);
      const made = message.content.filter((block) => block.type === "toolCall");
      for (const [index, { id, name, arguments: params }] of made.entries()) {
        const call: FunctionCall = { type: "functionCall", name, params, result: "Not run.", startsNewChunk: !index };
        calls.set(id, call);
        response().push(call);
      }
    }
  }
  response();
  const tools = getCurrentTools(messages).map(({ name, description, parameters }) => [
    name,
    { description, params: parameters },
  ]);
  return { history, tools: Object.fromEntries(tools) };
}

function plain(content: string | (TextContent | ImageContent)[]): string {
  if (typeof content === "string") return content;
  return content.map((part) => (part.type === "text" ? part.text : "(An image, which you cannot see.)")).join("\n");
}
