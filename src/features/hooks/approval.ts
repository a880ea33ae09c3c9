import path from "node:path";
import type { Hook } from "../../library/hooks.ts";
import { hashOf } from "../../storage/blobs.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { HooksHost } from "./run-hook.ts";

const ALLOWED = "hooks";
const REFUSED = "hooks-refused";

/** The hooks that may run for this agent. A repository's are approved first, a file at a time, until they change. */
export async function allowedHooks({ approvals, sandbox }: HooksHost, context: ToolContext): Promise<Hook[]> {
  const { library, run, chatId } = context;
  const hooks = library.hooks.filter(({ profile }) => profile === undefined || profile === run.profile.name);
  const refused = new Set<string>();
  for (const file of new Set(hooks.filter(({ origin }) => origin === "project").map((hook) => hook.file))) {
    const lines = hooks.filter((hook) => hook.file === file).map(describe);
    const { confinement } = await sandbox.status();
    // An approval to run confined does not cover running with the user's rights.
    const always = hashOf(JSON.stringify([file, lines, confinement !== undefined]));
    const inChat = `${always}/${chatId}`;
    if ((await approvals.has(ALLOWED, always)) || (await approvals.has(ALLOWED, inChat))) continue;
    if (await approvals.has(REFUSED, inChat)) {
      refused.add(file);
      continue;
    }
    const name = context.draft.workspace.relative(file) ?? path.basename(file);
    const answer = await context.ask(`hooks:${always}`, {
      kind: "approval",
      topic: "command",
      title: `Run the hooks of ${name}?`,
      subject: lines.join("\n"),
      note: confinement
        ? "They come with this repository. They run confined, on the draft, and what they write joins it."
        : "They come with this repository. Commands cannot be confined here, so they run with your rights, on a copy of the draft.",
      choices: [
        { id: "once", label: "Allow in this chat" },
        { id: "always", label: "Always allow, until they change" },
      ],
    });
    if (answer.kind !== "accept") {
      refused.add(file);
      await approvals.add(REFUSED, inChat, `Not the hooks of ${name}, in one chat`);
      context.emit({ type: "notice", text: `This chat runs without the hooks of ${name}.` });
    } else if (answer.choice === "always") {
      await approvals.add(ALLOWED, always, `The hooks of ${name}`);
    } else if (!run.unattended) {
      await approvals.add(ALLOWED, inChat, `The hooks of ${name}, in one chat`);
    }
  }
  const allowed = hooks.filter(({ file }) => !refused.has(file));
  // The same hook is often in the shared settings and in the user's own.
  return [...new Map(allowed.map((hook) => [`${hook.projectDir ?? ""}\n${describe(hook)}`, hook])).values()];
}

function describe({ event, matcher, condition, command, args = [] }: Hook): string {
  const when = [event, matcher?.source.replace(/^\^\(\?:(.*)\)\$$/, "$1"), condition].filter(Boolean).join(" ");
  return `${when}: ${[command, ...args.map((arg) => JSON.stringify(arg))].join(" ")}`;
}
