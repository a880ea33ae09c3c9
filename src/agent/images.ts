import fs from "node:fs/promises";
import path from "node:path";
import type { ImageContent, Message, TextContent } from "@earendil-works/pi-ai";
import { messageOf } from "../protocol/errors.ts";
import type { ImageRef } from "../protocol/events.ts";
import type { AgentSetup } from "./agent-setup.ts";
import { completeText, type RoleModel } from "./model-access.ts";
import { readPrompt } from "./prompts.ts";

const seesImages = ({ client }: RoleModel) => client.model.input.includes("image");

/** The history with the bytes of its images, or a note for each that the model cannot get. */
export async function messagesWithImages({ transcript: { history }, model, host }: AgentSetup): Promise<Message[]> {
  const messages = history.messages();
  for (const [index, message] of messages.entries()) {
    const images = history.images.get(message);
    if (!images || (message.role !== "user" && message.role !== "toolResult")) continue;
    const { content } = message;
    const blocks = await Promise.all(
      images.map((image) =>
        seesImages(model) ? load(image, host.outputDir) : note(image, "this model takes only text"),
      ),
    );
    const text: (TextContent | ImageContent)[] =
      typeof content === "string" ? [{ type: "text", text: content }] : content;
    messages[index] = { ...message, content: [...text, ...blocks] };
  }
  return messages;
}

/** Has the `vision` role, if there is one, put new images into words for a model that cannot see them. */
export async function describeNewImages(agent: AgentSetup): Promise<void> {
  const { transcript, access, host } = agent;
  const images = transcript.ledger.newImages;
  if (images.length === 0 || seesImages(agent.model)) return;
  try {
    const model = await access.forRole("vision", agent.model);
    if (!seesImages(model)) return;
    const text = await readPrompt(agent.installDir, "vision");
    for (const image of images) {
      const content = [{ type: "text" as const, text }, await load(image, host.outputDir)];
      const messages: Message[] = [{ role: "user", content, timestamp: 0 }];
      const words = await completeText({
        model,
        access,
        role: "vision",
        messages,
        signal: host.signal,
        emit: host.emit,
      });
      host.emit({ type: "note", topic: "vision", text: `Another model describes ${image.path}:\n${words}` });
    }
  } catch (error) {
    host.signal.throwIfAborted();
    host.emit({ type: "notice", text: `The vision model could not describe an image. ${messageOf(error)}` });
  }
}

async function load(image: ImageRef, outputDir: string): Promise<TextContent | ImageContent> {
  const data = await fs.readFile(path.join(outputDir, path.basename(image.path)), "base64").catch(() => undefined);
  return data ? { type: "image", data, mimeType: image.mimeType } : note(image, "its file is gone");
}

function note(image: ImageRef, reason: string): TextContent {
  return { type: "text", text: `[The image ${image.path} is not shown: ${reason}.]` };
}
