import { expect, test } from "vitest";
import { repair, sent } from "./sample-tools.ts";

const args = '{"path":"a.txt"}';
const json = `{"name":"read_file","arguments":${args}}`;
const tagged = `<tool_call>\n${json}\n</tool_call>`;
const qwen = "<function=read_file>\n<parameter=path>\na.txt\n</parameter>\n</function>";
const read = { type: "call", name: "read_file", args: { path: "a.txt" } };
const reply = (text, options) => repair([{ type: "text", text }], options);

test.each([
  tagged,
  `<tool_call>${json}`,
  `<tool_call>\n\`\`\`json\n${json}\n\`\`\`\n</tool_call>`,
  '<tool_call>{"name":"read_file","path":"a.txt"}</tool_call>',
  qwen,
  `<tool_call>\n${qwen}\n</tool_call>`,
  `<function=read_file>${args}</function>`,
  '<function_calls>\n<invoke name="read_file">\n<parameter name="path">a.txt</parameter>\n</invoke>\n</function_calls>',
  "<tool_call>read_file\n<arg_key>path</arg_key>\n<arg_value>a.txt</arg_value>\n</tool_call>",
  `<tools>\n{"type":"function","function":${json}}\n</tools>`,
  `[TOOL_CALLS] [${json}]`,
  `[TOOL_CALLS]read_file[ARGS]${args}`,
  `<|python_tag|>{"name":"read_file","parameters":${args}}<|eom_id|>`,
  `<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>read_file\n\`\`\`json\n${args}\n\`\`\`<｜tool▁call▁end｜><｜tool▁calls▁end｜>`,
  `<|tool_calls_section_begin|><|tool_call_begin|>functions.read_file:0<|tool_call_argument_begin|>${args}<|tool_call_end|><|tool_calls_section_end|>`,
  `<|channel|>commentary to=functions.read_file <|constrain|>json<|message|>${args}<|call|>`,
  json,
  `\`\`\`json\n${json}\n\`\`\``,
  `\`\`\`xml\n${tagged}\n\`\`\``,
  JSON.stringify({ tool_calls: [{ id: "1", type: "function", function: { name: "read_file", arguments: args } }] }),
])("runs a call written as %j", (text) => {
  const parts = reply(text);
  expect(parts).toMatchObject([read]);
  expect([parts[0].fault, text.includes(parts[0].raw.args)]).toEqual([undefined, true]);
});

test.each([
  ["I will read it.", "\n"],
  ["Let me look:", " "],
  ["I don't know what it holds, so I will read it.", "\n\n"],
  ["The example config may be wrong. Let me check the example file.", "\n"],
  ["The error is here:\n```js\nf();\n```", "\n"],
])("keeps the words before a call: %j", (lead, gap) => {
  expect(reply(lead + gap + tagged)).toMatchObject([{ type: "text", text: lead }, read]);
});

test("keeps the words after a call that begins the reply", () => {
  expect(reply(`${tagged}\nThen I will fix it.`)).toMatchObject([{ text: "Then I will fix it." }, read]);
});

test.each([`${tagged}\n${qwen}`, `${json}\n${json}`, `[${json},${json}]`])("runs both calls of %j", (text) => {
  const parts = reply(text);
  expect(parts).toMatchObject([read, read]);
  expect(parts[0].id).not.toBe(parts[1].id);
});

test.each([
  `Models write \`${tagged}\` to read.`,
  `Qwen writes ${tagged}`,
  `Here is one:\n\`\`\`\n${tagged}\n\`\`\``,
  `\`\`\`\n${tagged}\n\`\`\`\nis one, and so is\n\`\`\`\n${tagged}\n\`\`\``,
  `Models send\n${tagged}\nand the host runs it.`,
  `For example:\n${tagged}`,
  `A call looks like this:\n\n${tagged}`,
  `To read it, you would send:\n${tagged}`,
  `Here is an example of a call.\n${tagged}`,
  `The file contains:\n${tagged}`,
  `${tagged} reads a file.`,
  `${tagged}\nThat is what a call looks like.`,
  `> <tool_call>${json}</tool_call>`,
  `Code:\n\n    <tool_call>${json}</tool_call>`,
  `The request was ${json}`,
  `${json}\nis the request.`,
  "<tool_call> is a tag.",
  '{"name":"my-package","arguments":{}}',
  '{"name":"finish","version":"1.0.0"}',
  '{"name":"read_file","description":"Reads.","parameters":{}}',
])("leaves alone a call that is only shown: %j", (text) => {
  expect(reply(text)).toEqual([{ type: "text", text }]);
});

test("a tagged value keeps its indentation, its markup and its own last line break", () => {
  const content = `  </parameter> and ${tagged}\n`;
  const text = `<function=write_file>\n<parameter=path>\n1\n</parameter>\n<parameter=content>\n${content}\n</parameter>\n<parameter=append>true</parameter></function>`;
  expect(reply(text).map((call) => call.args)).toEqual([{ path: "1", content, append: true }]);
});

test.each([
  ['<tool_call>{"name":"write_file","arguments":{"path":"a","content":"hal', "arguments.cut_off"],
  ["<function=write_file><parameter=path>a</parameter><parameter=content>hal", "arguments.cut_off"],
  ["<function=write_file><parameter=path>a</parameter><parameter=content>x</parameter>", "arguments.cut_off"],
  ['<tool_call>{"name":"read_file","arguments":{"path" "a"}}</tool_call>', "arguments.invalid"],
  ['<tool_call>{"name":"fly","arguments":{}}</tool_call>', "tool.unknown"],
])("tells the model what is wrong with %j", (text, code) => {
  expect(reply(text)).toMatchObject([{ type: "call", fault: { code } }]);
});

test("at the output limit, only calls that were closed run", () => {
  const parts = reply(`${tagged}<tool_call>${json}`, { cutOff: true });
  expect(parts.map((call) => call.fault?.code)).toEqual([undefined, "arguments.cut_off"]);
});

test("reasoning, and text beside a real call, are never run", () => {
  const thinking = { type: "thinking", text: tagged, signature: "s" };
  expect(repair([thinking])).toEqual([thinking]);
  expect(repair([{ type: "text", text: tagged }, sent("read_file", args)])).toMatchObject([{ text: tagged }, read]);
});

test("a reply that degenerates into repeated tags is still answered", () => {
  for (const unit of ["<tool_call>\n", "<tool_call> x.\n", "```\n<tool_call>\n```\n"]) {
    expect(reply(`Hm.\n${unit.repeat(30_000)}`)).toMatchObject([{ type: "text" }]);
  }
});
