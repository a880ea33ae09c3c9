import { randomUUID } from "node:crypto";
import type { Agent } from "../../agent/agent.ts";
import type { Ending } from "../../agent/ending.ts";
import { textOf } from "../../agent/stuck.ts";
import type { Hook, HookEvent } from "../../library/hooks.ts";
import { validate } from "../../platform/validate.ts";
import { approve } from "../../protocol/ask.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { ChatEvent, ToolCall } from "../../protocol/events.ts";
import { isRecord } from "../../protocol/schema.ts";
import { named } from "../../publish/publish.ts";
import { type CallWrapper, contextFor } from "../../tools/context.ts";
import { elide, resultLimit } from "../../tools/spill.ts";
import type { ToolContext } from "../../tools/tool.ts";
import type { Draft } from "../../workspace/draft.ts";
import { allowedHooks } from "./approval.ts";
import { type HookResult, type HooksHost, runHook } from "./run-hook.ts";
import { matches, type ToolUse, usesOf } from "./tool-input.ts";

/** A Stop hook that is never satisfied must not keep a run going for ever. */
const MAX_SENDS_BACK = 5;
const MAX_NOTICE_CHARS = 600;
const MAX_COMMAND_CHARS = 80;

/** What Claude Code's hooks mean at each point of a run. */
export class Hooks {
  private readonly checkedMessages = new WeakSet<ChatEvent>();
  /** By agent: why a hook has said `"continue": false`. */
  private readonly stopped = new WeakMap<Draft, string>();
  /** By agent: a hook that is broken is broken on every call. */
  private readonly told = new WeakMap<Draft, Set<string>>();

  constructor(private readonly host: HooksHost) {}

  wrapCall: CallWrapper = async (call, context, run) => {
    const entry = context.toolbox.get(call.name);
    const hooks = await allowedHooks(this.host, context);
    if (!entry || !hooks.some(({ event }) => event.endsWith("ToolUse"))) return run(call.args);
    const matching = (event: HookEvent, uses: ToolUse[]) =>
      uses.flatMap((use) =>
        hooks.filter((hook) => hook.event === event && matches(hook, use, entry)).map((hook) => ({ hook, use })),
      );
    const inputOf = (use: ToolUse) => ({ tool_name: use.names[0], tool_input: use.input, tool_use_id: call.id });
    const remarks: string[] = [];

    let { args } = call;
    for (const { hook, use } of matching("PreToolUse", await usesOf(call, entry, context))) {
      const result = await this.run(hook, inputOf(use), context);
      args = await this.permit({ ...call, args }, use, hook, result, context);
      remarks.push(...remarksOf(hook, result));
    }
    const [problem] = args === call.args ? [] : validate(entry.parameters, args);
    if (problem)
      throw new DrydockError("hook.failed", `A hook made the call invalid: ${problem.path} ${problem.message}.`);

    const output = await run(args);
    if (output.code) return output;
    // A formatter needs each file once, however many edits it got.
    const uses = new Map((await usesOf({ ...call, args }, entry, context)).map((use) => [use.path, use]));
    let attention = output.attention;
    for (const { hook, use } of matching("PostToolUse", [...uses.values()])) {
      const tool_response = { success: true, filePath: use.input.file_path, stdout: output.text, stderr: "" };
      const result = await this.run(hook, { ...inputOf(use), tool_response }, context);
      const objection = objectionOf(result);
      remarks.push(...remarksOf(hook, result), ...(objection ? [`${nameOf(hook)} objects: ${objection}`] : []));
      attention ||= objection !== undefined || this.stopped.has(context.draft) || undefined;
    }
    return { ...output, text: [output.text, ...remarks].join("\n"), ...(attention && { attention }) };
  };

  async beforeRequest(agent: Agent): Promise<void> {
    this.throwIfStopped(agent.draft);
    const context = contextFor(agent);
    const hooks = await allowedHooks(this.host, context);
    if (agent.draft.isChild) return;
    const { events } = agent.transcript.state.conversation;
    const replied = events.findLastIndex(({ type }) => type === "reply");
    const messages = events.slice(replied + 1).filter((event) => event.type === "user.message");
    for (const [index, message] of messages.entries()) {
      if (this.checkedMessages.has(message)) continue;
      const due: HookEvent[] = replied < 0 && index === 0 ? ["SessionStart", "UserPromptSubmit"] : ["UserPromptSubmit"];
      const remarks: string[] = [];
      for (const hook of due.flatMap((event) => hooks.filter((other) => other.event === event))) {
        const isStart = hook.event === "SessionStart";
        if (isStart && hook.matcher?.test("startup") === false) continue;
        const prompt = message.typed ?? message.text;
        const result = await this.run(hook, isStart ? { source: "startup" } : { prompt }, context);
        const objection = isStart
          ? undefined
          : (objectionOf(result) ?? (result.status === "not-run" ? result.message : undefined));
        if (objection) {
          // The model must not get the message with the next one either.
          agent.emit({ type: "chat.rewound", to: message.seq });
          // The rewind also takes back the messages that came after it, so they return to the user.
          for (const { text, typed = text, attachments = [] } of messages.slice(index + 1)) {
            agent.emit({
              type: "message.queued",
              message: { id: randomUUID(), text: typed, attachments, delivery: "held" },
            });
          }
          throw new DrydockError(
            "hook.blocked",
            `${nameOf(hook)} kept back your message: ${objection}\n\nIt was: ${prompt}`,
          );
        }
        remarks.push(
          ...(result.status === "passed" && result.stdout ? [result.stdout] : []),
          ...remarksOf(hook, result),
        );
      }
      this.checkedMessages.add(message);
      const text = elide(remarks.join("\n"), resultLimit(agent.contextWindow));
      if (text)
        agent.emit({
          type: "note",
          topic: "hook-context",
          text: `From the user's hooks:\n${text}`,
          label: "A hook added to your message.",
        });
    }
    this.throwIfStopped(agent.draft);
  }

  async beforeEnd(agent: Agent, ending: Ending): Promise<string | undefined> {
    if (agent.draft.isChild) return undefined;
    const context = contextFor(agent);
    const { events, run, round } = agent.transcript.state.conversation;
    const sentBack = events.filter(
      (event) => event.seq > (run?.seq ?? 0) && event.type === "note" && event.topic === "hook",
    ).length;
    const summary = ending.status === "completed" ? ending.summary : undefined;
    const input = { stop_hook_active: sentBack > 0, last_assistant_message: summary ?? textOf(round) };
    const demands: string[] = [];
    for (const hook of (await allowedHooks(this.host, context)).filter(({ event }) => event === "Stop")) {
      const result = await this.run(hook, input, context);
      const objection = objectionOf(result);
      if (objection) demands.push(`${nameOf(hook)} does not let you end yet: ${objection}`);
      if (result.changed.length === 0) continue;
      const changed = `${nameOf(hook)} changed ${named(result.changed)} in the draft.`;
      // One that writes a log changes it every time.
      if (sentBack === 0 && agent.run.hasUncommittedWork()) demands.push(`${changed} Commit that too.`);
      else agent.emit({ type: "notice", text: changed });
    }
    const text = elide(demands.join("\n"), resultLimit(agent.contextWindow));
    if (this.stopped.delete(agent.draft) || !text) return undefined;
    if (sentBack >= MAX_SENDS_BACK) {
      throw new DrydockError(
        "hook.blocked",
        `A hook sent the model back ${sentBack} times, and still objects. ${text}`,
      );
    }
    agent.emit({ type: "notice", text: elide(text, MAX_NOTICE_CHARS) });
    return text;
  }

  /** Returns the arguments with which the call goes on. A hook's "allow" lifts none of Drydock's own questions. */
  private async permit(call: ToolCall, use: ToolUse, hook: Hook, result: HookResult, context: ToolContext) {
    const { permissionDecision, permissionDecisionReason, updatedInput } = result.reply;
    if (result.status === "not-run") {
      throw new DrydockError(
        "hook.failed",
        `Not run, because a hook must check this call first and could not. Tell the user. ${nameOf(hook)}: ${result.message}`,
      );
    }
    const objection = objectionOf(result) ?? this.stopped.get(context.draft);
    if (objection) throw new DrydockError("hook.blocked", `${nameOf(hook)} blocked this call: ${objection}`);
    if (isRecord(updatedInput) && !use.update) {
      throw new DrydockError(
        "hook.blocked",
        `${nameOf(hook)} wants to change this patch. Use edit_file or write_file.`,
      );
    }
    const args = isRecord(updatedInput) && use.update ? use.update(call.args, updatedInput) : call.args;
    if (permissionDecision === "ask") {
      await approve(context.ask, `hook:${JSON.stringify(args)}`, {
        kind: "approval",
        topic: "tool",
        title: "A hook wants you to confirm this call",
        subject: `${call.name} ${JSON.stringify(args, null, 2)}`,
        note: typeof permissionDecisionReason === "string" ? permissionDecisionReason : undefined,
        choices: [{ id: "once", label: "Allow" }],
      });
    }
    return args;
  }

  /** Also tells the user what is theirs to know. */
  private async run(hook: Hook, input: object, context: ToolContext): Promise<HookResult> {
    const { draft } = context;
    const common = { hook_event_name: hook.event, transcript_path: "", permission_mode: "default" };
    const result = await runHook(hook, { ...common, ...input }, this.host, context);
    const { status, message, reply, dropped } = result;
    if (reply.continue === false) this.stopped.set(draft, String(reply.stopReason ?? "It gave no reason."));
    const notices = [
      status === "failed" && `${nameOf(hook)} failed: ${message}`,
      status === "not-run" && `${nameOf(hook)} in ${hook.file} could not run: ${message}`,
      typeof reply.systemMessage === "string" && reply.systemMessage,
      dropped.length > 0 && `Not all that ${nameOf(hook).replace("The", "the")} wrote is kept. ${dropped[0]}`,
    ];
    const told = this.told.get(draft) ?? new Set();
    this.told.set(draft, told);
    for (const text of notices) {
      if (text && !told.has(text)) context.emit({ type: "notice", text: elide(text, MAX_NOTICE_CHARS) });
      if (text) told.add(text);
    }
    return result;
  }

  private throwIfStopped(draft: Draft): void {
    const reason = this.stopped.get(draft);
    if (this.stopped.delete(draft)) throw new DrydockError("hook.stopped", `A hook stopped the run: ${reason}`);
  }
}

/** Why the hook says no, by its exit code or in JSON. */
function objectionOf({ status, message, reply }: HookResult): string | undefined {
  if (status === "blocked") return message;
  if (reply.decision !== "block" && reply.permissionDecision !== "deny") return undefined;
  return String(reply.permissionDecisionReason || reply.reason || "It gave no reason.");
}

/** What the model must know of a hook that let it go on. */
function remarksOf(hook: Hook, { reply: { additionalContext }, changed }: HookResult): string[] {
  return [
    ...(typeof additionalContext === "string" && additionalContext ? [additionalContext] : []),
    ...(changed.length > 0 ? [`${nameOf(hook)} changed ${named(changed)} in the draft.`] : []),
  ];
}

function nameOf({ event, command }: Hook): string {
  const line = command.trim().replace(/\s+/g, " ");
  return `The ${event} hook \`${line.length > MAX_COMMAND_CHARS ? `${line.slice(0, MAX_COMMAND_CHARS)}…` : line}\``;
}
