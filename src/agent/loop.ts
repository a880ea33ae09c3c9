import { type AgentTool, Agent as PiAgent } from "@earendil-works/pi-agent-core";
import type { AssistantMessage, Message, TranscriptContext } from "@earendil-works/pi-ai";
import { AssistantMessageEventStream } from "@earendil-works/pi-ai/utils/event-stream";
import { emptyReply, type ModelMessage } from "../models/model-client.ts";
import type { Failure } from "../protocol/errors.ts";
import { RoundRunner } from "../tools/pipeline.ts";
import type { Agent, HostReply } from "./agent.ts";
import { compact, isNearlyFull } from "./compaction.ts";
import { type Ending, endingOf, RunFailure } from "./ending.ts";
import { contentOf } from "./history.ts";
import { describeNewImages, messagesWithImages } from "./images.ts";
import { streamOptions, waitToRetry } from "./model-access.ts";
import { deltaOf, hostReplyEvent, replyEvent } from "./replies.ts";
import { skipRequests } from "./requests.ts";
import type { Round } from "./run-state.ts";
import { checkForLoop } from "./stuck.ts";

const MAX_OVERFLOWS = 3;
const ANY_OBJECT = { type: "object" };

/**
 * Runs rounds until the agent is done, the user is needed, or something fails. Never throws.
 * With `resumeRound`, it first finishes the round that was waiting for the user.
 */
export function runRounds(agent: Agent, { resumeRound = false } = {}): Promise<Ending> {
  return new Loop(agent).run(resumeRound);
}

/**
 * The adapter to pi's `Agent`, which makes the requests, hands their calls to the pipeline, takes steering messages and
 * aborts. The journal stays the source of what the model is sent, because a round must be able to wait for the user and
 * go on in another process. No hook throws: `step` turns an error into the run's ending.
 */
class Loop {
  private readonly pi: PiAgent;
  private readonly driver?: () => Promise<HostReply>;
  private ending?: Ending;
  private current?: { round: Round; runner: RoundRunner };
  /** Why the latest request failed. */
  private failure?: Failure;
  /** Failed requests since the last good one. */
  private retries = 0;
  private overflows = 0;
  /** The estimated size of the request that is being made. */
  private promptTokens?: number;

  constructor(private readonly agent: Agent) {
    this.driver = agent.hooks.map((hook) => hook.driver?.(agent)).find(Boolean);
    this.pi = new PiAgent({
      initialState: {
        model: agent.model.client.model,
        tools: agent.toolbox.entries.map(({ name }) => this.tool(name)),
      },
      transformContext: async () => (await this.step(() => this.nextRequest())) ?? [],
      streamFn: (_model, context, options) => this.request(context, options?.signal ?? agent.signal),
      finishTurn: async () => {
        await this.step(() => this.finishTurn());
        return this.ending ? { action: "end" } : undefined;
      },
      steeringMode: "all",
    });
    this.pi.subscribe((event) => {
      const delta = event.type === "message_update" && deltaOf(event.assistantMessageEvent);
      if (delta) agent.live(delta);
    });
  }

  async run(resumeRound: boolean): Promise<Ending> {
    const { agent, pi } = this;
    const abort = () => pi.abort();
    agent.signal.addEventListener("abort", abort);
    await this.step(async () => {
      const { round } = agent.transcript.state.conversation;
      if (resumeRound && round) await this.finishRound(round, new RoundRunner(round, agent));
      skipRequests(agent.transcript);
      if (!this.ending) await this.prepareNextRound();
    });
    // A failed request ends pi's loop, so a retry prompts it again.
    while (!this.ending) {
      await pi.prompt([]);
      await this.step(() => this.recover());
    }
    agent.signal.removeEventListener("abort", abort);
    return this.ending;
  }

  /** Does nothing once the run has ended. */
  private async step<T>(work: () => Promise<T>): Promise<T | undefined> {
    if (this.ending) return undefined;
    try {
      return await work();
    } catch (error) {
      this.ending ??= endingOf(error, this.agent.signal);
      return undefined;
    }
  }

  /** Adds the user's and the host's new messages to the journal, and steers pi with them. */
  private async prepareNextRound(): Promise<void> {
    const { agent } = this;
    const { transcript } = agent;
    agent.signal.throwIfAborted();
    await agent.beforeRequest();
    for (const hook of agent.hooks) await hook.beforeRequest?.(agent);
    await describeNewImages(agent);
    if (transcript.history.endsWithReply) agent.emit({ type: "note", topic: "continue", text: "Continue." });
    for (const message of transcript.history.sinceLastReply()) this.pi.steer(message);
  }

  private async nextRequest(): Promise<Message[]> {
    const { agent } = this;
    const { transcript, system } = agent;
    agent.signal.throwIfAborted();
    if (this.driver) return agent.flush().then(() => []);
    const tools = agent.toolbox.declared([...transcript.state.conversation.loadedTools]);
    const fixedBytes = Buffer.byteLength(system + JSON.stringify(tools));
    if (isNearlyFull(agent, fixedBytes)) await compact(agent, { kind: "routine" });
    this.promptTokens = Math.ceil(transcript.history.tokens(fixedBytes));
    // Whatever ends the process during the request, the rounds before it are kept.
    await agent.flush();
    return messagesWithImages(agent);
  }

  /** Streams one reply to pi. Its final message is the one that the journal has, with its calls repaired. */
  private request(context: TranscriptContext, signal: AbortSignal): AssistantMessageEventStream {
    const { model, access, name, live, emit } = this.agent;
    const stream = new AssistantMessageEventStream();
    const streamReply = async () => {
      if (this.driver) {
        emit(hostReplyEvent(await this.driver(), this.agent));
        return this.startRound(emptyReply(model.client.model));
      }
      const events = model.client.stream(context, {
        ...streamOptions(model, access, name, signal),
        promptTokens: this.promptTokens,
        onNotice: (text) => emit({ type: "notice", text }),
        onActivity: (text) => live({ type: "live.activity", text }),
      });
      for await (const event of events) if (event.type !== "done" && event.type !== "error") stream.push(event);
      return this.takeReply((await events.result()) as ModelMessage);
    };
    void this.step(streamReply).then((message) => {
      if (message) stream.push({ type: "done", reason: message.stopReason === "stop" ? "stop" : "toolUse", message });
      else
        stream.push({
          type: "error",
          reason: "error",
          error: { ...emptyReply(model.client.model), stopReason: "error" },
        });
    });
    return stream;
  }

  /** Journals a reply. Returns undefined for a failed request. */
  private takeReply(message: ModelMessage): AssistantMessage | undefined {
    const { agent } = this;
    const { signal } = agent;
    // A local model loads within its first request, and may find memory for less than it promised.
    agent.contextWindow = agent.model.client.model.contextWindow;
    if (message.failure && !signal.aborted) {
      if (message.reported.input !== null) agent.emit({ type: "usage", role: "main", usage: message.reported });
      this.failure = message.failure;
      return undefined;
    }
    this.retries = this.overflows = 0;
    agent.emit(replyEvent(signal.aborted ? { ...message, stopReason: "aborted" } : message, agent));
    return this.startRound(message);
  }

  /** Readies the calls of the reply that has just been journaled, and returns that reply as pi is to have it. */
  private startRound(message: AssistantMessage): AssistantMessage {
    const { agent } = this;
    agent.signal.throwIfAborted();
    const { round, loadedTools } = agent.transcript.state.conversation;
    if (message.stopReason === "aborted" || !round) throw new Error("The request was cancelled by the provider.");

    // A tool that is called straight from the catalogue is declared from now on, as if it had been loaded.
    const called = agent.toolbox.loadable.filter(({ name }) => round.calls.some((call) => call.name === name));
    const names = called.map(({ name }) => name).filter((name) => !loadedTools.has(name));
    if (names.length > 0) agent.emit({ type: "tools.loaded", names });
    this.current = { round, runner: new RoundRunner(round, agent) };
    return {
      ...message,
      content: contentOf(round.reply.parts),
      stopReason: round.calls.length > 0 ? "toolUse" : "stop",
    };
  }

  /** pi gets no schema, because its coercion is unsafe. The pipeline runs the call as it was repaired and journaled. */
  private tool(name: string): AgentTool {
    return {
      name,
      label: name,
      description: "",
      parameters: ANY_OBJECT,
      prepareArguments: () => ({}),
      execute: async (id) => {
        await this.step(async () => this.current?.runner.runThrough(id));
        const result = this.current?.round.results.get(id);
        return {
          content: [{ type: "text", text: result?.text ?? "" }],
          details: undefined,
          isError: !result || !!result.code,
        };
      },
    };
  }

  private async finishTurn(): Promise<void> {
    const { current } = this;
    this.current = undefined;
    if (!current) return;
    await this.finishRound(current.round, current.runner);
    if (!this.ending) await this.prepareNextRound();
  }

  /** Also gives a result to the calls that pi did not hand over, such as one to an unknown tool. */
  private async finishRound(round: Round, runner: RoundRunner): Promise<void> {
    const { agent } = this;
    await runner.runThrough();
    agent.signal.throwIfAborted();
    const ending = await agent.afterRound(agent, round);
    if (ending?.status === "completed" && !ending.handoff) {
      for (const hook of agent.hooks) {
        const text = await hook.beforeEnd?.(agent, ending);
        if (text) return agent.emit({ type: "note", topic: "hook", text });
      }
    } else checkForLoop(agent);
    this.ending = ending;
  }

  private async recover(): Promise<void> {
    const { agent, failure } = this;
    this.failure = undefined;
    if (!failure) throw new Error(this.pi.state.errorMessage ?? "The agent's loop ended for no reason.");
    if (failure.code !== "model.overflow") return waitToRetry(failure, ++this.retries, agent);
    const attempt = ++this.overflows;
    if (attempt > MAX_OVERFLOWS || !(await compact(agent, { kind: "overflow", attempt })))
      throw new RunFailure(failure);
  }
}
