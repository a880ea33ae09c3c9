// OpenAI's Responses API.

import { demand, eventStream, KEY, objectsIn } from "./stand-in.ts";

const laterTools = ({ input }) => input.filter(({ type }) => type === "additional_tools").map(({ tools }) => tools);
const toolsOf = (body) => [...(body.tools ?? []), ...laterTools(body).flat()];

export const openai = {
  models: ["openai/gpt-6.2-sol", "openai/gpt-5.5"],
  path: /^\/v1\/responses/,
  addsTools: true,
  reach: (url) => ({ env: { OPENAI_BASE_URL: `${url}/v1`, OPENAI_API_KEY: KEY } }),

  read: (body) => ({
    system: body.instructions,
    tools: body.tools,
    items: body.input,
    names: toolsOf(body).map(({ name }) => name),
  }),

  check({ body, headers }, { signatures: issued }) {
    const { input } = body;
    demand(headers.authorization === `Bearer ${KEY}`, "Incorrect API key provided", 401);
    // https://platform.openai.com/docs/guides/function-calling
    for (const { name, parameters } of toolsOf(body)) {
      const valid =
        parameters.type === "object" && objectsIn(parameters).every((one) => one.type !== "array" || one.items);
      demand(valid, `Invalid schema for function '${name}'`);
    }
    const idsOf = (kind) => input.filter(({ type }) => type === kind).map(({ call_id }) => call_id);
    demand(
      `${idsOf("function_call")}` === `${idsOf("function_call_output")}`,
      "No tool output found for function call",
    );
    demand(
      idsOf("function_call").every((id) => id.length <= 64),
      "Invalid call_id: string too long",
    );
    for (const [index, { type, id, call_id, name, namespace, encrypted_content }] of input.entries()) {
      if (type === "reasoning") {
        // https://platform.openai.com/docs/guides/reasoning#encrypted-reasoning-items
        demand(
          encrypted_content === `${body.model} ${id}`,
          `The encrypted content for item ${id} could not be verified`,
        );
        // https://github.com/vercel/ai/issues/7099
        const follows = issued.get(input[index + 1]?.id)?.reasoning === id;
        demand(follows, `Item '${id}' of type 'reasoning' was provided without its required following item.`);
      }
      // https://github.com/cline/cline/issues/12242
      const paired = issued.get(id)?.reasoning;
      const missing = `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${paired}'.`;
      demand(!paired || input.some((other) => other.id === paired), missing);
      // https://github.com/earendil-works/pi/issues/7709
      const call = type === "function_call" && issued.get(call_id);
      demand(
        call?.model !== body.model || call.namespace === namespace,
        `Missing namespace for function_call '${name}'.`,
      );
    }
  },

  reply({ body }, { thinking, text, calls, tokens }, { signatures: issued }) {
    const reasoning = thinking && `rs_${issued.size}`;
    const loaded = laterTools(body).slice(1).flat();
    const items = [
      text && {
        type: "message",
        id: `msg_${issued.size}`,
        role: "assistant",
        content: [{ type: "output_text", text }],
      },
      ...calls.map(({ name, args, n }) => ({
        type: "function_call",
        id: `fc_${n}`,
        call_id: `call_${n}`,
        name,
        arguments: JSON.stringify(args),
        namespace: loaded.some((tool) => tool.name === name) ? name : undefined,
      })),
    ].filter(Boolean);
    for (const { id, call_id, namespace } of items) {
      issued.set(id, { reasoning });
      if (call_id) issued.set(call_id, { model: body.model, namespace });
    }
    if (reasoning) {
      const summary = [{ type: "summary_text", text: thinking }];
      items.unshift({ type: "reasoning", id: reasoning, summary, encrypted_content: `${body.model} ${reasoning}` });
    }
    const usage = { input_tokens: tokens, output_tokens: 50 };
    return eventStream([
      { type: "response.created", response: { id: "resp" } },
      ...items.flatMap((item, output_index) => [
        {
          type: "response.output_item.added",
          output_index,
          item: { ...item, arguments: "", content: [], summary: [] },
        },
        { type: "response.output_item.done", output_index, item },
      ]),
      { type: "response.completed", response: { id: "resp", status: "completed", output: items, usage } },
    ]);
  },
};
