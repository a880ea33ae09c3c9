import { isRecord } from "../protocol/schema.ts";
import { fencedLines } from "../workspace/text/fences.ts";
import type { Fields } from "./fields.ts";
import { referencesIn } from "./references.ts";

/** The body of a command or skill. */
export interface Template {
  body: string;
  /** From the `arguments` field: the names by which `$name` takes each word. */
  names?: string[];
  /** `$1` is text here, not a slot. */
  literalNumbers?: boolean;
}

export interface Filled {
  text: string;
  /** What the body names with `@`. Not all of them exist. */
  files?: string[];
  /** Each `` !`command` ``, and a script that runs it with the arguments as variables, so that they stay text. */
  commands?: { command: string; script: string }[];
}

const INLINE_COMMAND = /(?<=^|[\s(])!`([^`]+)`/g;
/** A backslash before a slot keeps it as text. `$5.00` and `$2M` are money. */
const SLOT = /(\\?)\$(?:ARGUMENTS(?:\[(\d+)\])?|\{input:([\w-]+)(?::[^}]*)?\}|(\d)(?!\w|[.,]\d)|([A-Za-z_]\w*))/g;

/** The `arguments` field is a list of names, a line of them, or a list of objects that each have a `name`. */
export function argumentNames(fields: Fields): string[] {
  const items: unknown[] = [fields.raw("arguments") ?? []].flat();
  return items.flatMap((item) => String(isRecord(item) ? item.name : item).match(/[\w-]+/g) ?? []);
}

/** The arguments are text: `$&`, a slot or a command in them means nothing. If any has no slot, they are appended. */
export function fillTemplate({ body, names = [], literalNumbers }: Template, args: string): Filled {
  const lines = body.split("\n");
  const fenced = fencedLines(lines);
  const prose = lines.filter((_, index) => !fenced[index]).join("\n");
  const words = wordsOf(args);
  const unused = new Set(words.keys());
  const take = (index: number) => {
    unused.delete(index);
    return words[index];
  };
  // Claude Code counted from $1, and later from $0. Only a file written for the later rule has a $0.
  const first = /(?<!\\)\$0(?!\w|[.,]\d)/.test(prose.replace(INLINE_COMMAND, "")) ? 0 : 1;
  const inputNames = [...body.matchAll(SLOT)].flatMap(([, escaped, , name]) => (escaped ? [] : (name ?? [])));
  const inputs = valuesByName([...new Set(inputNames)], words, take);

  const fill = (text: string, inCode: boolean) =>
    text.replace(SLOT, (slot, escaped: string, index?: string, input?: string, number?: string, name?: string) => {
      const isText = name ? !names.includes(name) : number !== undefined && (inCode || literalNumbers);
      if (isText) return slot;
      if (escaped) return slot.slice(1);
      if (input) return inputs.get(input) ?? `[${input}: not given]`;
      if (name) return take(names.indexOf(name)) ?? "";
      if (number) return take(Number(number) - first) ?? slot;
      if (index) return take(Number(index)) ?? "";
      unused.clear();
      return args;
    });
  const commands = [...new Set([...prose.matchAll(INLINE_COMMAND)].map(([, command = ""]) => command))];
  const text = lines
    .map((line, index) =>
      fenced[index]
        ? fill(line, true)
        : line
            .split(INLINE_COMMAND)
            .map((part, at) => (at % 2 === 1 ? `\`${part}\`` : fill(part, false)))
            .join(""),
    )
    .join("\n");
  const whole = unused.size > 0 ? `${text}\n\n${args}` : text;
  const files = [...new Set(referencesIn(text).map(({ path }) => path))].filter((file) => !file.startsWith("skills/"));
  return {
    text: whole,
    ...(files.length > 0 && { files }),
    ...(commands.length > 0 && {
      commands: commands.map((command) => ({ command, script: scriptFor(command, args, words, first) })),
    }),
  };
}

export function wordsOf(args: string): string[] {
  return args.match(/(?:"[^"]*"|\S)+/g)?.map((word) => word.replace(/^([\w-]+=)?"(.*)"$/s, "$1$2")) ?? [];
}

/** A named argument takes `name=value`, and otherwise the next word. The last one takes all that are left. */
export function valuesByName(names: string[], words: string[], take = (index: number) => words[index]) {
  const values = new Map<string, string>();
  const free: number[] = [];
  for (const [index, word] of words.entries()) {
    const name = names.find((candidate) => word.startsWith(`${candidate}=`));
    if (name) values.set(name, take(index)?.slice(name.length + 1) ?? "");
    else free.push(index);
  }
  const open = names.filter((name) => !values.has(name));
  for (const name of open) {
    const taken = free.splice(0, name === open.at(-1) ? free.length : 1);
    if (taken.length > 0) values.set(name, taken.map(take).join(" "));
  }
  return values;
}

/** Bash itself fills in `$1` and `$ARGUMENTS`, so it never parses what the user typed. Awk keeps its own `'$1'`. */
function scriptFor(command: string, args: string, words: string[], first: number): string {
  const quote = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
  const variable = (index?: string) => (index ? `\${${Number(index) + 1}}` : "$ARGUMENTS");
  const slots = /\$ARGUMENTS(?:\[(\d+)\])?/g;
  const script = command.replace(/'[^']*'|(?:"(?:\\.|[^"\\])*"|\\.|[^'])+/g, (part) =>
    part.startsWith("'")
      ? part.replace(slots, (_, index?: string) => `'"${variable(index)}"'`)
      : part
          .replace(/\$(\d)/g, (_, number) => `\${${Number(number) + 1 - first}}`)
          .replace(slots, (_, i) => variable(i)),
  );
  return script === command && !command.includes("$ARGUMENTS")
    ? command
    : `ARGUMENTS=${quote(args)}; set -- ${words.map(quote).join(" ")}; ${script}`;
}
