// Servers that speak Chat Completions: Ollama, vLLM, and llama.cpp with a chat template that demands alternation.

import { demand, eventStream } from "./stand-in.ts";

const WINDOW = 40_960;
const MODELS = ["first", "second"];
const listing = (fields) => ({ data: MODELS.map((id) => ({ id, ...fields })) });

function server({ facts, check, thinkingIn }) {
  return {
    models: MODELS.map((id) => `server/${id}`),
    path: /^\/v1\/chat\/completions/,
    facts,
    reach: (url) => ({ endpoint: { id: "server", baseUrl: `${url}/v1` } }),

    read: ({ messages, tools = [] }) => ({ tools, items: messages, names: tools.map((tool) => tool.function.name) }),

    check({ body }) {
      const calls = body.messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id));
      const results = body.messages.filter(({ role }) => role === "tool");
      demand(`${calls}` === `${results.map(({ tool_call_id }) => tool_call_id)}`, "Each call needs its result");
      demand(
        results.every(({ content }) => typeof content === "string"),
        "A tool message holds only text",
      );
      demand(
        body.messages.slice(1).every(({ role }) => role !== "system"),
        "System message must be at the beginning",
      );
      check(body);
    },

    reply(_, { thinking, text = "", calls, tokens }) {
      const tool_calls = calls.map(({ name, args, n }, index) => ({
        index,
        id: `call${String(n).padStart(5, "0")}`,
        type: "function",
        function: { name, arguments: JSON.stringify(args) },
      }));
      const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
      const chunks = [
        ...(thinking ? thinkingIn(thinking) : []).map((delta) => chunk(delta)),
        chunk({ content: text, tool_calls }, calls.length > 0 ? "tool_calls" : "stop"),
        { choices: [], usage: { prompt_tokens: Math.min(tokens, WINDOW - 1000), completion_tokens: 50 } },
      ];
      return `${eventStream(chunks)}data: [DONE]\n\n`;
    },
  };
}

/** https://github.com/ollama/ollama: openai/openai.go, server/routes.go and llm/server.go */
export const ollama = server({
  facts: {
    "/v1/models": listing(),
    "/api/ps": { models: [] },
    // Ollama clamps `num_ctx` to the size that the model was trained for.
    "/api/show": {
      parameters: "num_ctx 131072\ntemperature 0.6",
      model_info: { "qwen3.context_length": WINDOW },
      capabilities: ["completion", "tools", "thinking", "vision"],
    },
  },
  thinkingIn: (reasoning) => [{ reasoning }],
  check({ messages, reasoning_effort: effort = "medium", temperature, top_p }) {
    demand(["none", "low", "medium", "high"].includes(effort), `invalid reasoning value: '${effort}'`);
    demand(
      messages.every(({ content, tool_calls }) => content !== null || tool_calls),
      "invalid message content type",
    );
    // The real one says nothing, and samples at 1.0 whatever the Modelfile says.
    demand(temperature === 0.6 && top_p < 1, "The Modelfile's sampling would be overridden");
  },
});

/** Started without a reasoning parser. It refuses rather than clamps: https://github.com/vllm-project/vllm/issues/42474 */
export const vllm = server({
  facts: { "/v1/models": listing({ max_model_len: WINDOW }) },
  thinkingIn: (text) => ["<thi", `nk>\n${text}\n</th`, "ink>\n\n"].map((content) => ({ content })),
  check({ messages, tools, max_tokens = 0 }) {
    const prompt = Math.ceil(JSON.stringify([messages, tools]).length / 3);
    const overflow = `This model's maximum context length is ${WINDOW} tokens. However, you requested ${max_tokens} output tokens and your prompt contains ${prompt} input tokens.`;
    demand(prompt + max_tokens <= WINDOW, overflow);
  },
});

/** https://github.com/ggml-org/llama.cpp: models/templates/mistralai-Ministral-3-14B-Reasoning-2512.jinja */
export const alternatingTemplate = server({
  facts: {
    "/v1/models": listing(),
    "/props": { default_generation_settings: { n_ctx: WINDOW }, modalities: { vision: true } },
  },
  thinkingIn: (reasoning_content) => [{ reasoning_content }],
  check({ messages }) {
    const turns = messages.filter(({ role, tool_calls }) => role === "user" || (role === "assistant" && !tool_calls));
    const alternates = turns.every(({ role }, index) => (role === "user") === (index % 2 === 0));
    demand(alternates, "After the optional system message, conversation roles must alternate user and assistant", 500);
    const afterTool = messages.some(({ role }, index) => role === "user" && messages[index - 1]?.role === "tool");
    demand(!afterTool, "Unexpected role 'user' after role 'tool'");
  },
});
