import { DrydockError } from "../protocol/errors.ts";
import { argumentNames, type Filled, fillTemplate } from "./command-template.ts";
import { type Finder, keyOf, type Loaded, MARKDOWN, nearest } from "./finder.ts";
import { clip, firstSentence } from "./front-matter.ts";
import { describeProblem, FileFault } from "./problems.ts";
import type { Skill } from "./skills.ts";

/** A longer skill is not pasted into the message; the model reads it in ranges. */
const MAX_INLINE_SKILL_CHARS = 20_000;
/** A name holds no slash, so a message that begins with a path is not a command. */
const INVOCATION = /^\s*\/([^\s/\\]+)(?:\s+|$)/;

export interface Expansion extends Filled {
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
  const found = await Promise.all(finder.places("command").map((place) => finder.filesIn(place, "command")));
  const sources = finder.nearest(found.flat().map((source) => ({ ...source, name: commandName(source.name) })));
  return Promise.all(
    sources.map(async (source) => ({
      name: source.name,
      builtIn: source.origin === "built-in",
      loaded: await finder.parse(source, ({ fields, body, bodyLine }, { note }): Command => {
        if (!body.trim()) throw new FileFault(bodyLine, "The command is empty. Write the message that it sends.");
        const profile = fields.text("profile");
        const description = clip(fields.text("description") ?? firstSentence(body), 200);
        // Drydock's own commands have `$ARGUMENTS[0]`, and those that use it were written when `$1` was text.
        const literalNumbers = source.place.native && body.includes("$ARGUMENTS");
        const template = { body: body.trim(), names: argumentNames(fields), literalNumbers };
        const ignored = fields.unread.filter((key) => !["name", "argument-hint"].includes(key));
        if (ignored.length > 0) note(`These fields have no effect: ${ignored.join(", ")}.`);
        return { description, expand: (args) => ({ ...fillTemplate(template, args), ...(profile && { profile }) }) };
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
  const { body, description, declaredName, forUser, argumentNames: names, mountedFile, origin } = loaded.value;
  const instructions =
    body.length > MAX_INLINE_SKILL_CHARS || !body
      ? `Read ${mountedFile} and follow it.`
      : `Follow the skill "${name}". The files that it mentions are under @skills/${name}/.\n\n${body}`;
  const template = { body: instructions.replaceAll(/\$\{CLAUDE_SKILL_DIR\}/g, () => `@skills/${name}`), names };
  const expand = (args: string) => ({ ...fillTemplate(template, args), skill: name });
  return [name, declaredName ?? name].map((alias, index) => ({
    name: commandName(alias),
    builtIn: origin === "built-in",
    loaded: { kind: "ok", value: { description, hidden: index > 0 || !forUser, expand } },
  }));
}

function commandName(file: string): string {
  return file
    .replace(MARKDOWN, "")
    .replace(/\.prompt$/i, "")
    .replaceAll("/", ":")
    .replace(/\s+/g, "-");
}
