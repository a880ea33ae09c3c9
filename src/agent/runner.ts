import { Agent } from "@earendil-works/pi-agent-core";
import type { Message } from "@earendil-works/pi-ai";
import type { ModelMessage } from "../models/model-client.ts";
import type { Failure } from "../protocol/errors.ts";
import { settle } from "../tools/pipeline.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { compact, isNearlyFull } from "./compaction.ts";
import { type Ending, endingOf, RunFailure } from "./ending.ts";
import { describeNewImages, messagesWithImages } from "./images.ts";
import type { OpenRound } from "./ledger.ts";
import { LoopWatch } from "./loops.ts";
import { streamOptions } from "./model-access.ts";
import { deltaOf, replyEvent } from "./replies.ts";
import { skipRequests } from "./requests.ts";
import { waitToRetry } from "./retry.ts";

const MAX_OVERFLOWS = 3;

/**
 * Runs rounds until `conclude` ends them, the user is needed, or something fails. Never throws.
 * With `takeUp`, it first finishes the round that was waiting for the user.
 */
export async function runRounds(setup: AgentSetup, { takeUp = false } = {}): Promise<Ending> {
  try {
    return await new Runner(setup).run(takeUp);
  } catch (error) {
    return endingOf(error, setup.host.signal);
  }
}

/**
 * pi's Agent drives the requests. Its context is rebuilt from the journal for each one, and calls are settled by the
 * pipeline rather than by pi, because a round must be able to wait for the user and go on in another process.
 */
class Runner {
  private readonly loops = new LoopWatch();
  private ending?: Ending;
  /** Failed requests since the last good one. */
  private retries = 0;
  private overflows = 0;

  constructor(private readonly setup: AgentSetup) {}

  async run(takeUp: boolean): Promise<Ending> {
    const { transcript, model, access, name, host } = this.setup;
    if (takeUp && transcript.ledger.round) await this.finishRound(transcript.ledger.round);
    skipRequests(transcript);

    // pi turns what its hooks throw into a message, so the cause is kept here.
    let thrown: { error: unknown } | undefined;
    const keepError = (error: unknown): never => {
      thrown ??= { error };
      throw error;
    };
    let reply: ModelMessage | undefined;
    const agent: Agent = new Agent({
      initialState: { model: model.client.model },
      convertToLlm: () => this.nextRequest().catch(keepError),
      streamFn: (_model, context) =>
        model.client.stream(context, {
          ...streamOptions(model, access, name, host.signal),
          onActivity: (text) => host.live({ type: "live.activity", text }),
        }),
      finishTurn: async ({ context }) => {
        context.messages.length = 0;
        agent.state.messages = [];
        if (reply) await this.takeReply(reply).catch(keepError);
        return { action: this.ending ? "end" : "continue" };
      },
    });
    agent.subscribe((event) => {
      const delta = event.type === "message_update" && deltaOf(event.assistantMessageEvent);
      if (delta) host.live(delta);
      if (event.type !== "message_end" || event.message.role !== "assistant") return;
      reply = { ...event.message } as ModelMessage;
      event.message.content = [];
    });
    // A failed request ends pi's loop, so a retry starts it again.
    while (!this.ending) {
      reply = undefined;
      await agent.prompt([]);
      if (thrown) throw thrown.error;
      if (!(reply as ModelMessage | undefined)?.reported) throw new Error(agent.state.errorMessage);
    }
    return this.ending;
  }

  private async nextRequest(): Promise<Message[]> {
    const { setup } = this;
    const { transcript, host, system } = setup;
    host.signal.throwIfAborted();
    if (this.retries + this.overflows === 0) await setup.beforeRequest();
    await describeNewImages(setup);
    if (transcript.history.endsWithReply) host.emit({ type: "note", topic: "continue", text: "Continue." });
    const toolsAdded = host.toolbox.declared(transcript.ledger.loadedTools);
    if (isNearlyFull(setup, system.length + JSON.stringify(toolsAdded).length))
      await compact(setup, { kind: "routine" });
    // Whatever ends the process during the request, the rounds before it are kept.
    await host.flush();
    return [{ role: "system", content: system, toolsAdded, timestamp: 0 }, ...(await messagesWithImages(setup))];
  }

  private async takeReply(message: ModelMessage): Promise<void> {
    const { setup } = this;
    const { host, transcript } = setup;
    // A local model loads within its first request, and may find memory for less than it promised.
    host.contextWindow = setup.model.client.model.contextWindow;
    if (message.failure && !host.signal.aborted) {
      if (message.reported.input !== null) host.emit({ type: "usage", role: "main", usage: message.reported });
      return this.recover(message.failure);
    }
    this.retries = this.overflows = 0;
    host.emit(replyEvent(host.signal.aborted ? { ...message, stopReason: "aborted" } : message, setup));
    host.signal.throwIfAborted();
    const { round } = transcript.ledger;
    if (message.stopReason === "aborted" || !round) throw new Error("The request was cancelled by the provider.");

    // A tool that is called straight from the catalogue is declared from now on, as if it had been loaded.
    const called = host.toolbox.loadable.filter(({ name }) => round.calls.some((call) => call.name === name));
    const names = called.map(({ name }) => name).filter((name) => !transcript.ledger.loadedTools.has(name));
    if (names.length > 0) host.emit({ type: "tools.loaded", names });
    await this.finishRound(round);
  }

  private async recover(failure: Failure): Promise<void> {
    const { setup } = this;
    if (failure.code !== "model.overflow") return waitToRetry(failure, ++this.retries, setup.host);
    const attempt = ++this.overflows;
    if (attempt > MAX_OVERFLOWS || !(await compact(setup, { kind: "overflow", attempt })))
      throw new RunFailure(failure);
  }

  private async finishRound(round: OpenRound): Promise<void> {
    const { host } = this.setup;
    await settle(round, host);
    host.signal.throwIfAborted();
    this.ending = await this.setup.conclude(round);
    const warning = !this.ending && this.loops.see(round);
    if (warning)
      host.emit({ type: "note", topic: "loop", text: warning, label: "Warned the model that it is repeating itself." });
  }
}
