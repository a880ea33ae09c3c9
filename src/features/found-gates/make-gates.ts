import type { ChatStore } from "../../chat/chat-store.ts";
import type { ChatTask } from "../../chat/scheduler.ts";
import { userContext } from "../../chat/tasks/review.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { approvalOf, CHECK_APPROVAL, CHECKS_FILE, type Check } from "../../publish/checks/check.ts";
import { findChecks } from "../../publish/checks/found-checks.ts";
import { publish, REVIEW } from "../../publish/publish.ts";
import { Approvals } from "../../storage/approvals.ts";
import { joinPath } from "../../workspace/paths/roots.ts";

/** Commits a checks.json that holds every found check, with those named in `args` as gates. */
export async function makeGatesTask(chat: ChatStore, args: string): Promise<ChatTask> {
  if (chat.state.requests.length > 0) {
    throw new DrydockError("chat.busy", "Answer the open request before you make gates.");
  }
  const { workspace, checks } = chat.services;
  const { names, sources } = await checks.load();
  const roots = workspace.files.roots.all.filter(({ name }) => sources[name] === undefined);
  const folders = await Promise.all(roots.map(async (root) => ({ root, checks: await findChecks(root) })));
  // A name that several folders use has the folder's before it.
  const nameOf = ({ name, root }: Check) => (names.includes(`${root.name}/${name}`) ? `${root.name}/${name}` : name);
  const found = folders.flatMap((folder) => folder.checks.map(nameOf));
  const gates = [...new Set((args || "test").split(/[\s,]+/).filter(Boolean))];
  const unknown = gates.find((name) => !found.includes(name));
  if (unknown !== undefined) {
    const advice = names.includes(unknown)
      ? `Set "gate": true in its entry of ${CHECKS_FILE}.`
      : found.length > 0
        ? `Name some of these: /gates ${found.join(" ")}`
        : `Define it in ${CHECKS_FILE}.`;
    throw new DrydockError("command.usage", `"${unknown}" is not a check that Drydock found. ${advice}`);
  }
  const isGate = (check: Check) => gates.includes(nameOf(check));

  return {
    kind: "gates",
    async run(signal) {
      // A draft of its own, so that none of the agent's unreviewed work goes with it.
      const draft = chat.emptyDraft();
      for (const { root, checks } of folders.filter((folder) => folder.checks.some(isGate))) {
        const text = await checksFile(checks, isGate, new Approvals(workspace.storageDir));
        await draft.writeText(joinPath(root.prefix, CHECKS_FILE), text);
      }
      const context = await userContext(chat, signal, draft);
      // The user has asked for exactly this change, which stands for its review.
      context.recall = (key) => (key === REVIEW ? { kind: "accept" } : undefined);
      context.ask = async () => ({ kind: "reject" });
      const listed = gates.join(", ");
      await publish(context, { message: `Require ${listed} before each commit`, route: "user" });
      chat.emit({ type: "note", topic: "draft", text: `The user made these checks gates: ${listed}.` });
    },
  };
}

/** Each entry keeps the access that its check had: confined, unless the user has approved it. */
async function checksFile(checks: Check[], isGate: (check: Check) => boolean, approvals: Approvals): Promise<string> {
  const entries: Record<string, object> = {};
  for (const check of checks) {
    if (check.action.kind !== "command") continue;
    const { command } = check.action;
    const isApproved = await approvals.has(CHECK_APPROVAL, approvalOf(command, check.root));
    entries[check.name] = { command, ...(isGate(check) && { gate: true }), ...(!isApproved && { confined: true }) };
  }
  return `${JSON.stringify(entries, null, 2)}\n`;
}
