import type { ChatWrapper, HistoryItem, LlamaModel, LlamaModule, Thought } from "./llama-api.ts";
import type { Turn } from "./messages.ts";

const EMPTY_THOUGHT: Thought = {
  type: "segment",
  segmentType: "thought",
  text: "",
  ended: true,
  raw: [{ type: "specialTokensText", value: "<think>\n\n</think>\n\n" }],
};

/** How a model expects a chat to be written out. */
export class ChatFormat {
  /** It writes calls as Qwen does: JSON between <tool_call> tags. */
  readonly tagged: boolean;
  private readonly wrapper: ChatWrapper;
  /** The model answers at once if its reply is begun with an empty thought. */
  private readonly canSkipThinking: boolean;

  constructor(module: LlamaModule, model: LlamaModel) {
    const template = model.fileInfo.metadata.tokenizer?.chat_template ?? "";
    // Most ChatML models are trained on JSON in <tool_call> tags, but where a template differs at all from Qwen's own,
    // the library falls back on a call syntax that none of them has seen.
    this.tagged = template.includes("<|im_start|>") && !/<function=|<\|tool_|<\|im_sep\|>/.test(template);
    this.canSkipThinking = this.tagged && template.includes("enable_thinking");
    // Results are given as they are: quoted as JSON, every line break and quote in a file would be escaped.
    this.wrapper = this.tagged
      ? new module.QwenChatWrapper({ keepOnlyLastThought: false, _flatFunctionResultString: true })
      : module.resolveChatWrapper(model);
  }

  /** Shows the model the tools as they were declared, and not as they are spelled out for the grammar. */
  wrapperFor({ thinking, tools }: Turn): ChatWrapper {
    const generateContextState: ChatWrapper["generateContextState"] = ({ chatHistory, ...options }) =>
      this.wrapper.generateContextState({
        ...options,
        chatHistory: this.canSkipThinking && !thinking ? chatHistory.map(withEmptyThoughts) : chatHistory,
        availableFunctions: tools,
      });
    return Object.assign(Object.create(this.wrapper), { generateContextState });
  }
}

/** Earlier replies keep theirs too, so that the prompt still begins with what is in the KV cache. */
function withEmptyThoughts(item: HistoryItem): HistoryItem {
  if (item.type !== "model") return item;
  const callAt = (index: number) => {
    const part = item.response[index];
    return typeof part === "object" && part.type === "functionCall" ? part : undefined;
  };
  const response = item.response.flatMap((part, index) =>
    callAt(index) && (callAt(index + 1)?.startsNewChunk ?? true) ? [part, EMPTY_THOUGHT] : [part],
  );
  return { type: "model", response: [EMPTY_THOUGHT, ...response] };
}
