import type { Api, Message, Model, Tool } from "@earendil-works/pi-ai";
import { getCurrentTools } from "@earendil-works/pi-ai/utils/transcript";
import { ALTERNATION } from "./failures.ts";
import {
  alternating,
  orphanedReasoning,
  thinkingSignatures,
  withoutThinking,
  withSignedTurn,
} from "./history-shapes.ts";
import type { Connection } from "./model-client.ts";
import { blamedTools, describedTool, portableTool } from "./tool-schemas.ts";

const STALE_THINKING =
  /bound to a different conversation|invalid\W+signature\W+in\W+thinking|invalid_encrypted_content|encrypted content .{0,80}(verified|decrypted)|without its required (following|'reasoning') item/i;
const BAD_SCHEMA =
  /input_?schema|invalid[_ ](json )?schema|invalid_function_parameters|function_?declarations|tools?\b.{0,60}\b(schema|parameters)\b|json schema conversion/i;
const SIGNS_CALLS = /gemini-(?![12]\b)/;

/** Fits one model's requests to what its provider takes, and learns from the refusals that say what that is. */
export class RequestShaper {
  private readonly model: Model<Api>;
  private alternates: boolean;
  private readonly staleThinking = new Set<string>();
  private readonly refusedTools = new Set<string>();

  constructor(private readonly connection: Connection) {
    this.model = connection.model;
    this.alternates = connection.alternates === true;
  }

  shape(history: Message[]): Message[] {
    const declare = (tool: Tool) => (this.refusedTools.has(tool.name) ? describedTool(tool) : portableTool(tool));
    let messages = history.map((message) =>
      message.role === "system" && message.toolsAdded
        ? { ...message, toolsAdded: message.toolsAdded.map(declare) }
        : message,
    );
    const unusable = new Set([...this.staleThinking, ...orphanedReasoning(messages, this.model)]);
    if (unusable.size > 0) messages = withoutThinking(messages, unusable);
    if (SIGNS_CALLS.test(this.model.id)) messages = withSignedTurn(messages, this.model);
    return this.alternates ? alternating(messages, this.model) : messages;
  }

  /** Given the refusal of a request with these messages, returns whether the next request will differ. */
  learn(errorText: string, sent: Message[], notify: (text: string) => void): boolean {
    if (STALE_THINKING.test(errorText)) {
      const signatures = thinkingSignatures(sent);
      for (const signature of signatures) this.staleThinking.add(signature);
      return signatures.length > 0;
    }
    if (ALTERNATION.test(errorText) && !this.alternates) {
      this.alternates = true;
      return true;
    }
    if (BAD_SCHEMA.test(errorText)) {
      const blamed = blamedTools(errorText, getCurrentTools(sent)).map(({ name }) => name);
      const names = blamed.filter((name) => !this.refusedTools.has(name));
      for (const name of names) this.refusedTools.add(name);
      if (names.length > 0) {
        notify(`${this.connection.target.name} refused the schema of ${names.join(", ")}, so it is now given as text.`);
        return true;
      }
    }
    return false;
  }
}
