import { DrydockError } from "../protocol/errors.ts";
import { type Finder, keyOf, type Loaded, nearest } from "./finder.ts";
import { clip, firstSentence } from "./front-matter.ts";
import { describeProblem, FileFault } from "./problems.ts";
import type { Skill } from "./skills.ts";

const FOREIGN_FOLDERS = [".claude/commands", ".github/prompts", ".cursor/commands", ".clinerules/workflows"];
/** A longer skill is not pasted into the message; the model reads it in ranges. */
const MAX_INLINE_SKILL_CHARS = 20_000;
/** A name holds no slash, so a message that begins with a path is not a command. */
const INVOCATION = /^\s*\/([^\s/\\]+)(?:\s+|$)/;
/** `$ARGUMENTS`, or `$ARGUMENTS[0]` for one word. A backslash before it keeps it as text. */
const SLOT = /(\\?)\$ARGUMENTS(?:\[(\d+)\])?/g;

export interface Expansion {
  text: string;
  skill?: string;
  /** The profile that the command asks to run under. */
  profile?: string;
}

interface Command {
  description: string;
  /** It works when typed, but is not offered. */
  hidden?: boolean;
  expand(args: string): Expansion;
}

export interface CommandEntry {
  name: string;
  builtIn: boolean;
  loaded: Loaded<Command>;
}

export async function loadCommands(finder: Finder): Promise<CommandEntry[]> {
  const found = await Promise.all(
    finder
      .places("commands", FOREIGN_FOLDERS)
      .map(async (place) =>
        (await finder.markdownIn(place.dir)).map(({ file, stem }) => ({ name: commandName(stem), file, place })),
      ),
  );
  return Promise.all(
    [...nearest(found.flat()).values()].map(async ({ name, file, place }) => ({
      name,
      builtIn: place.origin === "built-in",
      loaded: await finder.parse(file, place, ({ fields, body, bodyLine }): Command => {
        if (!body.trim()) throw new FileFault(bodyLine, "The command is empty. Write the message that it sends.");
        const profile = fields.text("profile");
        return {
          description: clip(fields.text("description") ?? firstSentence(body), 200),
          expand: (args) => ({ text: fill(body.trim(), args), ...(profile && { profile }) }),
        };
      }),
    })),
  );
}

/** The slash commands: command files, then skills. Either kind hides a built-in one of its name. */
export class CommandSet {
  private readonly byName: Map<string, CommandEntry>;

  constructor(files: CommandEntry[], skills: { name: string; loaded: Loaded<Skill> }[]) {
    const entries = [...files, ...skills.flatMap(skillCommands)];
    const ranked = entries.toSorted((a, b) => Number(a.builtIn) - Number(b.builtIn));
    this.byName = nearest([...ranked, ...files.map(withoutFolders)]);
  }

  get offered(): { name: string; description: string }[] {
    return [...this.byName.values()]
      .flatMap(({ name, loaded }) =>
        loaded.kind === "ok" && !loaded.value.hidden ? [{ name, description: loaded.value.description }] : [],
      )
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** Undefined unless the input begins with a known command. Throws `command.broken`. */
  expand(input: string): Expansion | undefined {
    const [invocation = "", name = ""] = INVOCATION.exec(input) ?? [];
    const loaded = this.byName.get(keyOf(name))?.loaded;
    if (loaded?.kind === "broken") {
      throw new DrydockError("command.broken", `/${name} cannot be used. ${describeProblem(loaded.problem)}`);
    }
    return loaded?.value.expand(input.slice(invocation.length).trimEnd());
  }
}

/** `git/fix.md` is offered as /git:fix, and also answers to /fix if nothing else does. */
function withoutFolders({ name, builtIn, loaded }: CommandEntry): CommandEntry {
  return {
    name: name.slice(name.lastIndexOf(":") + 1),
    builtIn,
    loaded: loaded.kind === "ok" ? { kind: "ok", value: { ...loaded.value, hidden: true } } : loaded,
  };
}

/** A skill answers to its folder's name, and also to the name that it declares. */
function skillCommands({ name, loaded }: { name: string; loaded: Loaded<Skill> }): CommandEntry[] {
  if (loaded.kind === "broken") return [{ name: commandName(name), builtIn: false, loaded }];
  const { body, description, declaredName, forUser, mountedFile, origin } = loaded.value;
  const instructions =
    body.length > MAX_INLINE_SKILL_CHARS || !body
      ? `Read ${mountedFile} and follow it.`
      : `Follow the skill "${name}". The files that it mentions are under @skills/${name}/.\n\n${body}`;
  const expand = (args: string) => ({ text: fill(instructions, args), skill: name });
  return [name, declaredName ?? name].map((alias, index) => ({
    name: commandName(alias),
    builtIn: origin === "built-in",
    loaded: { kind: "ok", value: { description, hidden: index > 0 || !forUser, expand } },
  }));
}

function commandName(stem: string): string {
  return stem
    .replace(/\.prompt$/i, "")
    .replaceAll("/", ":")
    .replace(/\s+/g, "-");
}

/** The arguments are text: `$&` or `$ARGUMENTS` in them means nothing. If any has no slot, they are appended. */
function fill(template: string, args: string): string {
  const words = args.match(/"[^"]*"|\S+/g)?.map((word) => word.replace(/^"(.*)"$/s, "$1")) ?? [];
  const unused = new Set(words.keys());
  const text = template.replace(SLOT, (slot, escaped: string, index?: string) => {
    if (escaped) return slot.slice(1);
    if (index === undefined) unused.clear();
    else unused.delete(Number(index));
    return index === undefined ? args : (words[Number(index)] ?? "");
  });
  return unused.size > 0 ? `${text}\n\n${args}` : text;
}
