import { DrydockError } from "../../protocol/errors.ts";
import { firstUnreadable, mayReadIn } from "../../sandbox/processes/named-paths.ts";
import { quoteWord } from "../../sandbox/processes/user-shell.ts";
import type { Draft } from "../../workspace/draft.ts";
import type { Root } from "../../workspace/paths/roots.ts";
import { ARGS_SLOT } from "./check.ts";
import type { DraftView } from "./draft-view.ts";

const ALL_GO_PACKAGES = /(?<=\bgo test\b[^;&|]* )\.\/\.\.\. \{args\}/;

/** A check prints what its arguments name, so they may name only what the file tools would show without asking. */
export async function refuseBadArguments(args: string[], draft: Draft, root: Root): Promise<void> {
  if (args.some((arg) => arg.includes("\0"))) {
    throw new DrydockError("check.args", "An argument holds a NUL character. Leave it out.");
  }
  const word = await firstUnreadable(args, mayReadIn(draft, root.prefix), draft.limitsReading);
  if (word === undefined) return;
  throw new DrydockError(
    "check.args",
    `The argument ${word} reaches a secret, or a file that is hidden from you. Name only files that you may read, or leave args out.`,
  );
}

/** The command with each argument as one word in its slot. `relocate` turns a path into one that the tree has. */
export async function withArguments(
  command: string,
  args: string[],
  view: DraftView,
  relocate: (text: string) => string,
): Promise<string> {
  const forGo = args.length > 0 && ALL_GO_PACKAGES.test(command);
  const words = forGo ? await goArguments(args, view) : args;
  const slotted = forGo ? command.replace(ALL_GO_PACKAGES, ARGS_SLOT) : command;
  return slotted.split(ARGS_SLOT).join(words.map((word) => quoteWord(relocate(word))).join(" "));
}

/** `go test` takes packages where other runners take files, and a test's name only after -run. */
async function goArguments(args: string[], view: DraftView): Promise<string[]> {
  const packages = new Set<string>();
  const flags: string[] = [];
  for (const [index, arg] of args.entries()) {
    const isValue = /^--?(run|skip|bench|fuzz|tags|coverpkg|coverprofile|list|o)$/.test(args[index - 1] ?? "");
    const folder = arg.replace(/(^|[\\/])[^\\/]*\.go$/, "") || ".";
    if (isValue || arg.startsWith("-")) flags.push(arg);
    else if (await view.exists(view.canonical(folder.replace(/\/?\.\.\.$/, "")))) {
      packages.add(/^\.(\/|$)/.test(folder) ? folder : `./${folder}`);
    } else if (/^(Test|Example|Fuzz)/.test(arg)) flags.push("-run", arg);
    else if (arg.includes("/")) packages.add(arg);
    else flags.push(arg);
  }
  return [...(packages.size > 0 ? packages : ["./..."]), ...flags];
}
