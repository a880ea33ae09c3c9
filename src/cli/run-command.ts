import { text as readAll } from "node:stream/consumers";
import type { Engine } from "../app/engine.ts";
import type { Chat, RunOptions } from "../chat/chat.ts";
import { codeOf } from "../protocol/errors.ts";
import { profileChoice } from "../protocol/profile.ts";
import { takesWords, type UserRequest } from "../protocol/requests.ts";
import { continueCommand, type Invocation, usage } from "./arguments.ts";
import { answerYes, askOnTerminal, describeRequest } from "./asking.ts";
import { jsonPrinter, textPrinter } from "./printer.ts";
import { honourChoices, reviewOnTerminal } from "./review.ts";
import { ENDPOINT_ID } from "./settings.ts";
import { onStopSignal } from "./signals.ts";
import { openTerminal } from "./terminal.ts";
import { oneLine, say } from "./terminal-text.ts";

export const EXIT = { completed: 0, failed: 1, usage: 2, waiting: 3, cancelled: 130 } as const;
/** Failures that no retry mends, because a name or an address in the configuration is wrong. */
const BAD_CONFIGURATION = ["model.bad_endpoint"];

/** `drydock run`. Returns the exit code. */
export async function runCommand(engine: Engine, { flags, prompt }: Invocation): Promise<number> {
  const task = prompt === "-" ? await readAll(process.stdin) : prompt;
  const ids = flags.tries ? flags.model?.split(",") : flags.model && [flags.model];
  const models = (ids || []).map((id) => (flags["base-url"] ? `${ENDPOINT_ID}/${id}` : id));
  const entrants = models.length > 1 ? ` --models "${models.join(",")}"` : "";
  const text = flags.tries ? `/race --tries ${flags.tries}${entrants} ${task}` : task;
  const chat = flags.chat
    ? await engine.chat(flags.chat)
    : flags.continue
      ? await engine.latestChat()
      : engine.newChat();
  if (!chat) throw usage("This workspace has no chat to continue.");
  const options: RunOptions = {
    model: models[0] ?? chat.state.run?.model,
    // A chat that was begun under a profile's limits stays under them.
    profile: flags.profile ?? profileChoice(chat.state.run?.profile),
  };
  const again = continueCommand(chat.id, flags);
  const print = (flags.json ? jsonPrinter : textPrinter)((line) => engine.models.redact(line), again);
  chat.subscribe((updates) => updates.forEach(print));

  const stop = new AbortController();
  stop.signal.addEventListener("abort", () => void chat.stop());
  onStopSignal(() => stop.abort(), EXIT.cancelled);
  // Whoever was reading has gone, as after `| head`.
  process.stdout.on("error", () => stop.abort());

  const runsBefore = chat.events.length;
  const begin = async () => {
    const hasResumed = flags.yes && (await honourChoices(chat, options));
    if (!hasResumed || text.trim()) await chat.goOn({ ...options, text });
  };
  await begin().catch((error) => {
    const [provider, ...id] = options.model?.split("/") ?? [];
    if (flags.model || provider !== ENDPOINT_ID || !codeOf(error)?.startsWith("model.")) throw error;
    throw usage(`This chat ran on an endpoint. Give it again: --base-url URL --model ${id.join("/")}.`);
  });
  const early = await attend(chat, options, again, stop.signal);
  // A prompt waits behind what `--yes` approved, and that run may have failed or asked something first.
  for (const { text, delivery } of chat.state.queue) {
    if (delivery !== "held") say(`This was not sent yet, and waits until the chat goes on: ${oneLine(text)}`);
  }
  if (early) return early;
  const events = chat.events.slice(runsBefore);
  const install = events.some(({ type }) => type === "commit.changed") && engine.shell.installAfterCommit(chat.id);
  if (install) say(`Packages were installed only for the draft. To get them here, run: ${install}`);
  const end = events.findLast((event) => event.type === "run.ended");
  if (!end) return events.some((event) => event.type === "notice" && event.code) ? EXIT.failed : EXIT.completed;
  return BAD_CONFIGURATION.includes(end.failure?.code ?? "") ? EXIT.usage : EXIT[end.status];
}

/** Puts each request to the user until the chat is at rest. Returns an exit code if it has to leave before that. */
async function attend(chat: Chat, options: RunOptions, again: string, stop: AbortSignal): Promise<number | undefined> {
  for (;;) {
    if (stop.aborted) await chat.stop();
    const canAsk = process.stdin.isTTY && process.stderr.isTTY;
    await untilNeeded(chat, canAsk);
    const open = chat.state.requests.find(({ job }) => job) ?? chat.state.requests[0];
    if (stop.aborted) return EXIT.cancelled;
    if (!open) return undefined;
    if (!canAsk) {
      say(`${describeRequest(open.request)}\nWaiting for you. ${howToAnswer(open.request, again)}`);
      return EXIT.waiting;
    }
    const terminal = await openTerminal(stop);
    if (open.request.kind === "review") {
      if (await reviewOnTerminal(terminal, chat, options)) continue;
      return EXIT.cancelled;
    }
    const answer = await askOnTerminal(terminal, open.request);
    if (!answer) return EXIT.cancelled;
    await chat.answer(open.id, answer, options);
  }
}

/**
 * Resolves when nothing more happens without the user. Background jobs are waited for, unless there is a request that
 * can be put to the user meanwhile, or one of them is itself asking.
 */
async function untilNeeded(chat: Chat, canAsk: boolean): Promise<void> {
  let unsubscribe = () => {};
  const asked = new Promise<void>((resolve) => {
    const look = () => {
      const { requests, task } = chat.state;
      if (requests.some(({ job }) => job)) resolve();
      else if (canAsk && requests.length > 0 && !task) void chat.idle().then(resolve);
    };
    unsubscribe = chat.subscribe(
      (updates) => updates.some((update) => "seq" in update || update.type === "live.task") && look(),
    );
    look();
  });
  await Promise.race([chat.allIdle(), asked]).finally(unsubscribe);
}

function howToAnswer(request: UserRequest, again: string): string {
  if (takesWords(request)) return `Go on with: ${again} "your answer"`;
  if (answerYes(request)) return `Go on with: ${again} --yes`;
  return `--yes does not decide this. Answer it in the panel, or on a terminal with: ${again}`;
}
