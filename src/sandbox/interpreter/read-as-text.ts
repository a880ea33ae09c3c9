import { isUtf8 } from "node:buffer";
import { type CommandNode, defineCommand, parse, type SimpleCommandNode, type TransformPlugin } from "just-bash";

// just-bash's `read` and `mapfile` leave a line's UTF-8 undecoded, so `while read line; do echo "$line"` would garble
// every accent. Each use of them is followed by a command that decodes the variables which it has set.

const DECODE = "decode-variables";
const NAME = /^[A-Za-z_]\w*$/;

/** Called as `decode-variables STATUS NAMES ARRAY ITEMS...`; passes the status on. */
export const decodeVariables = defineCommand(DECODE, async ([status, names = "", array = "", ...items], context) => {
  for (const name of names.split(" ")) {
    const value = context.env.get(name);
    if (value) context.env.set(name, decoded(value));
  }
  for (const [index, item] of items.entries()) {
    if (decoded(item) !== item) await context.assignShellVariable?.(array, decoded(item), String(index));
  }
  return { stdout: "", stderr: "", exitCode: Number(status) };
});

export const readAsText: TransformPlugin = {
  name: "read-as-text",
  transform({ ast }) {
    rewrite(ast);
    return { ast };
  },
};

function rewrite(node: unknown): void {
  if (typeof node !== "object" || node === null) return;
  for (const child of Object.values(node)) rewrite(child);
  if ("type" in node && node.type === "Pipeline" && "commands" in node) {
    node.commands = (node.commands as CommandNode[]).map((one) => (one.type === "SimpleCommand" ? followed(one) : one));
  }
}

function followed(command: SimpleCommandNode): CommandNode {
  const [program, ...args] = [command.name, ...command.args].map((word) => {
    const [part, more] = word?.parts ?? [];
    return part?.type === "Literal" && !more ? part.value : "";
  });
  if (program !== "read" && program !== "mapfile" && program !== "readarray") return command;
  const names = args.filter((arg) => NAME.test(arg));
  const isArray = program !== "read" || args.some((arg) => /^-\w*a$/.test(arg));
  const array = names.at(-1) ?? "MAPFILE";
  const variables = isArray ? `'' ${array} "\${${array}[@]}"` : `'${names.join(" ") || "REPLY"}'`;
  const group = parse(`{ :; ${DECODE} $? ${variables} < /dev/null; }`).statements[0]?.pipelines[0]?.commands[0];
  const first = group?.type === "Group" ? group.body[0]?.pipelines[0] : undefined;
  if (!group || !first) return command;
  first.commands = [command];
  return group;
}

function decoded(value: string): string {
  const bytes = Buffer.from(value, "latin1");
  return bytes.toString("latin1") === value && isUtf8(bytes) ? bytes.toString() : value;
}
