import fc from "fast-check";
import { expect, test } from "vitest";
import { RequestEncoder } from "../../../src/models/chat-request.ts";

test("every body is its request's JSON, and stays so, however the chat grows or is rewritten", () => {
  const step = fc.record({ keeps: fc.nat(8), adds: fc.array(fc.string({ unit: "grapheme" }), { maxLength: 3 }) });
  const holds = fc.property(fc.array(step), (steps) => {
    const encoder = new RequestEncoder();
    let messages = [];
    const sent = steps.map(({ keeps, adds }) => {
      messages = [...messages.slice(0, keeps), ...adds.map((content) => ({ role: "user", content }))];
      const request = { messages, model: "m" };
      return { request, pieces: encoder.encode(request) };
    });
    for (const { request, pieces } of sent) expect(Buffer.concat(pieces).toString()).toBe(JSON.stringify(request));
  });
  fc.assert(holds, { seed: 1 });
});
