// Claude, on Anthropic's Messages API and on Bedrock's Converse API.

import { crc32 } from "node:zlib";
import { demand, digest, eventStream, KEY, objectsIn } from "./stand-in.ts";

const NAME = /^[\w-]{1,64}$/;

/** Cache marks move from request to request, and are no part of what the model sees. */
const withoutMarks = (body) =>
  JSON.parse(
    JSON.stringify(body, (key, value) => {
      if (key === "cache_control") return undefined;
      if (key === "content" && typeof value === "string") return [{ type: "text", text: value }];
      return Array.isArray(value) ? value.filter((block) => !block?.cachePoint) : value;
    }),
  );

/**
 * A thought is bound to the prompt, the tools and every message before it. One that no longer matches is refused,
 * or dropped if the request asks for that.
 * https://platform.claude.com/docs/en/build-with-claude/preserved-thinking
 * https://docs.aws.amazon.com/bedrock/latest/userguide/claude-messages-thinking-block-binding.md
 */
function checkThoughts({ system, tools, items }, signatureOf, thinking, memory) {
  for (const [index, { content }] of items.entries()) {
    for (const signature of content.flatMap((block) => signatureOf(block) ?? [])) {
      if (signature === digest([system, tools, items.slice(0, index)])) continue;
      const drops = thinking?.block_binding?.prefix_mismatch_behavior === "drop_block";
      demand(drops, `messages.${index}.content.0: The block is bound to a different conversation.`);
      memory.lostThoughts++;
    }
  }
}

/** https://platform.claude.com/docs/en/agents-and-tools/tool-use/implement-tool-use */
function checkCalls(messages, callOf, resultOf) {
  const all = messages.flatMap(({ content }) => content.flatMap((block) => callOf(block) ?? []));
  demand(new Set(all).size === all.length, "tool_use ids must be unique");
  demand(all.every(NAME.test, NAME), "tool_use.id: String should match pattern");
  for (const [index, { content }] of messages.entries()) {
    const calls = messages[index - 1]?.content.flatMap((block) => callOf(block) ?? []) ?? [];
    const results = content.flatMap((block) => resultOf(block) ?? []);
    const lead = content.slice(0, calls.length).every(resultOf);
    demand(lead && `${calls}` === `${results}`, "tool_use ids were found without tool_result blocks immediately after");
    demand(!content.some(({ text }) => text?.trim() === ""), "text content blocks must be non-empty");
  }
  demand(messages[0].role === "user", "The first message must use the user role");
  demand(messages.at(-1).role !== "assistant", "The conversation must end with a user message");
}

/** Draft 7's tuples are refused: https://github.com/hyperdxio/hyperdx/issues/2925 */
function checkSchema(name, schema, place) {
  demand(NAME.test(name), `${place}.name: String should match pattern`);
  const valid = schema.type === "object" && !objectsIn(schema).some(({ items }) => Array.isArray(items));
  demand(valid, `${place}.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12`);
}

const definitionsIn = (body) => objectsIn([body.tools, body.messages]).filter((one) => one.input_schema);

export const anthropic = {
  models: ["anthropic/claude-opus-5-5", "anthropic/claude-sonnet-5-5"],
  path: /^\/v1\/messages/,
  addsTools: true,
  reach: (url) => ({ env: { ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: KEY } }),
  error: (message) => ({ type: "error", error: { type: "invalid_request_error", message } }),

  read(body) {
    const { system, tools, messages } = withoutMarks(body);
    return { system, tools, items: messages, names: definitionsIn(body).map(({ name }) => name) };
  },

  check({ body, headers }, memory) {
    const seen = this.read(body);
    demand(headers["x-api-key"] === KEY, "invalid x-api-key", 401);
    // https://platform.claude.com/docs/en/build-with-claude/prompt-caching
    const marks = objectsIn(body).filter((one) => one.cache_control).length;
    demand(marks <= 4, "A maximum of 4 blocks with cache_control may be provided");
    for (const [n, tool] of definitionsIn(body).entries()) checkSchema(tool.name, tool.input_schema, `tools.${n}`);
    const callOf = ({ type, id }) => (type === "tool_use" ? id : undefined);
    checkCalls(seen.items, callOf, (block) => block.tool_use_id);
    checkThoughts(seen, (block) => block.signature, body.thinking, memory);
  },

  reply({ body }, { thinking, text, calls, tokens, stop }) {
    const { system, tools, items } = this.read(body);
    const signature = digest([system, tools, items]);
    const blocks = [
      thinking && [
        { type: "thinking", thinking: "" },
        { type: "thinking_delta", thinking },
        { type: "signature_delta", signature },
      ],
      text && [
        { type: "text", text: "" },
        { type: "text_delta", text },
      ],
      ...calls.map(({ name, args, n }) => [
        { type: "tool_use", id: `toolu_${n}`, name, input: {} },
        { type: "input_json_delta", partial_json: JSON.stringify(args) },
      ]),
    ];
    return eventStream([
      { type: "message_start", message: { id: "msg", model: body.model, usage: { input_tokens: tokens } } },
      ...blocks
        .filter(Boolean)
        .flatMap(([content_block, ...deltas], index) => [
          { type: "content_block_start", index, content_block },
          ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
          { type: "content_block_stop", index },
        ]),
      {
        type: "message_delta",
        delta: stop ?? { stop_reason: calls.length > 0 ? "tool_use" : "end_turn" },
        usage: { output_tokens: 50 },
      },
      { type: "message_stop" },
    ]);
  },
};

/** https://docs.aws.amazon.com/transcribe/latest/dg/streaming-setting-up.html#streaming-event-stream */
function frame([type, payload]) {
  const uint32 = (number) => Buffer.from(Uint32Array.of(number).buffer).reverse();
  const withChecksum = (...parts) => Buffer.concat([...parts, uint32(crc32(Buffer.concat(parts)))]);
  const header = (name, value) =>
    `${String.fromCharCode(name.length)}${name}\x07\0${String.fromCharCode(value.length)}${value}`;
  const headers = Buffer.from(header(":message-type", "event") + header(":event-type", type));
  const body = Buffer.from(JSON.stringify(payload));
  return withChecksum(withChecksum(uint32(16 + headers.length + body.length), uint32(headers.length)), headers, body);
}

export const bedrock = {
  models: ["amazon-bedrock/global.anthropic.claude-opus-5-5", "amazon-bedrock/global.anthropic.claude-sonnet-5-5"],
  path: /^\/model\/[^/]+\/converse-stream/,
  http2: true,
  contentType: "application/vnd.amazon.eventstream",
  reach: (url) => ({
    env: {
      AWS_ENDPOINT_URL_BEDROCK_RUNTIME: url,
      AWS_BEARER_TOKEN_BEDROCK: KEY,
      AWS_REGION: "us-east-1",
      AWS_EC2_METADATA_DISABLED: "true",
    },
  }),
  error: (message) => ({ message }),

  read(body) {
    const { system, toolConfig: { tools = [] } = {}, messages } = withoutMarks(body);
    return { system, tools, items: messages, names: tools.map(({ toolSpec }) => toolSpec.name) };
  },

  check({ body, headers }, memory) {
    const seen = this.read(body);
    demand(headers.authorization === `Bearer ${KEY}`, "The security token is invalid", 403);
    for (const [n, { toolSpec }] of seen.tools.entries()) {
      checkSchema(toolSpec.name, toolSpec.inputSchema.json, `tools.${n}`);
    }
    const hasCalls = objectsIn(seen.items).some(({ toolUse }) => toolUse);
    demand(!hasCalls || body.toolConfig, "The toolConfig field must be defined when using toolUse blocks");
    checkCalls(
      seen.items,
      (block) => block.toolUse?.toolUseId,
      (block) => block.toolResult?.toolUseId,
    );
    const signatureOf = (block) => block.reasoningContent?.reasoningText?.signature;
    checkThoughts(seen, signatureOf, body.additionalModelRequestFields?.thinking, memory);
  },

  reply({ body }, { thinking, text, calls, tokens }) {
    const { system, tools, items } = this.read(body);
    const signature = digest([system, tools, items]);
    const delta = (value) => ["contentBlockDelta", { delta: value }];
    const blocks = [
      thinking && [delta({ reasoningContent: { text: thinking } }), delta({ reasoningContent: { signature } })],
      text && [delta({ text })],
      ...calls.map(({ name, args, n }) => [
        ["contentBlockStart", { start: { toolUse: { toolUseId: `tooluse_${n}`, name } } }],
        delta({ toolUse: { input: JSON.stringify(args) } }),
      ]),
    ];
    const events = [
      ["messageStart", { role: "assistant" }],
      ...blocks
        .filter(Boolean)
        .flatMap((block, contentBlockIndex) =>
          [...block, ["contentBlockStop", {}]].map(([type, fields]) => [type, { ...fields, contentBlockIndex }]),
        ),
      ["messageStop", { stopReason: calls.length > 0 ? "tool_use" : "end_turn" }],
      ["metadata", { usage: { inputTokens: tokens, outputTokens: 50, totalTokens: tokens + 50 } }],
    ];
    return Buffer.concat(events.map(frame));
  },
};
