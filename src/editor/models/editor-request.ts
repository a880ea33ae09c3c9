import type { ImageContent, TextContent, TranscriptContext } from "@earendil-works/pi-ai";
import { getCurrentSystemPrompt, getCurrentTools } from "@earendil-works/pi-ai/utils/transcript";
import type * as vscode from "vscode";

/** The part of VS Code that models need. It is passed in, so that a stand-in with Copilot's rules can take its place. */
export type LanguageModelApi = Pick<
  typeof vscode,
  | "lm"
  | "CancellationTokenSource"
  | `LanguageModel${"ChatMessage" | "TextPart" | "DataPart" | "ToolCallPart" | "ToolResultPart" | "Error"}`
>;

/** A transcript in the terms of the Language Model API, whose stable form has no system role and no thinking. */
export function toRequest(
  api: LanguageModelApi,
  { messages: transcript }: TranscriptContext,
  seesImages: boolean,
): { messages: vscode.LanguageModelChatMessage[]; tools: vscode.LanguageModelChatTool[] } {
  const { User, Assistant } = api.LanguageModelChatMessage;
  const text = (value: string) => new api.LanguageModelTextPart(value);
  const partOf = (block: TextContent | ImageContent) => {
    if (block.type === "text") return text(block.text);
    if (!seesImages || !api.LanguageModelDataPart) return text("[An image, which this model cannot see.]");
    return api.LanguageModelDataPart.image(Buffer.from(block.data, "base64"), block.mimeType);
  };
  const prompt = getCurrentSystemPrompt(transcript);
  const messages = prompt ? [User(prompt)] : [];

  for (const [index, message] of transcript.entries()) {
    if (message.role === "user") {
      messages.push(User(typeof message.content === "string" ? message.content : message.content.map(partOf)));
    } else if (message.role === "assistant") {
      const parts = message.content.flatMap(
        (block): (vscode.LanguageModelTextPart | vscode.LanguageModelToolCallPart)[] => {
          if (block.type === "toolCall")
            return [new api.LanguageModelToolCallPart(block.id, block.name, block.arguments)];
          return block.type === "text" && block.text ? [text(block.text)] : [];
        },
      );
      if (parts.length > 0) messages.push(Assistant(parts));
    } else if (message.role === "toolResult") {
      const result = new api.LanguageModelToolResultPart(message.toolCallId, message.content.map(partOf));
      // Copilot wants every result of a round in the one message that follows the calls.
      if (transcript[index - 1]?.role === "toolResult") messages.at(-1)?.content.push(result);
      else messages.push(User([result]));
    }
  }
  const tools = getCurrentTools(transcript).map(({ name, description, parameters }) => ({
    name,
    description,
    inputSchema: parameters,
  }));
  return { messages, tools };
}
