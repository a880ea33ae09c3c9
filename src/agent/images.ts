import fs from "node:fs/promises";
import path from "node:path";
import type { ImageContent, Message, TextContent } from "@earendil-works/pi-ai";
import { messageOf } from "../protocol/errors.ts";
import type { ImageRef } from "../protocol/events.ts";
import { ifExists } from "../storage/files.ts";
import type { Agent } from "./agent.ts";
import { completeText, type RoleModel } from "./model-access.ts";
import { readPrompt } from "./prompts.ts";

/** With base64's third on top, this stays under the smallest limit that a provider puts on a request (20 MB). */
const MAX_REQUEST_BYTES = 12_000_000;
/** Anthropic takes 100 in a request. */
const MAX_REQUEST_IMAGES = 80;

const seesImages = ({ client }: RoleModel) => client.model.input.includes("image");
const fileOf = (image: ImageRef, outputDir: string) => path.join(outputDir, path.basename(image.path));

/** The next request, with the bytes of its images, or a note for each that the model cannot get. */
export async function messagesWithImages(agent: Agent): Promise<Message[]> {
  const { model, outputDir } = agent;
  const { history } = agent.transcript;
  const messages = history.messages(agent.system, agent.toolbox);
  const all = messages.flatMap((message) => history.images.get(message) ?? []);
  const carried = seesImages(model) ? await carriedImages(all, outputDir) : [];
  const reason = seesImages(model)
    ? "the request is full of newer ones; read it to see it"
    : "this model takes only text";
  for (const [index, message] of messages.entries()) {
    const images = history.images.get(message);
    if (!images || (message.role !== "user" && message.role !== "toolResult")) continue;
    const { content } = message;
    const blocks = await Promise.all(
      images.map((image) => (carried.includes(image) ? load(image, outputDir) : note(image, reason))),
    );
    const text: (TextContent | ImageContent)[] =
      typeof content === "string" ? [{ type: "text", text: content }] : content;
    messages[index] = { ...message, content: [...text, ...blocks] };
  }
  return messages;
}

/** The newest images that fit in a request. The older half goes at once, so that the provider's cache seldom misses. */
async function carriedImages(images: ImageRef[], outputDir: string): Promise<ImageRef[]> {
  const carried: { image: ImageRef; size: number }[] = [];
  for (const image of images) {
    const { size } = (await ifExists(fs.stat(fileOf(image, outputDir)))) ?? { size: 0 };
    carried.push({ image, size });
    const bytes = carried.reduce((sum, one) => sum + one.size, 0);
    if (bytes > MAX_REQUEST_BYTES || carried.length > MAX_REQUEST_IMAGES) carried.splice(0, carried.length >> 1);
  }
  return carried.map(({ image }) => image);
}

/** Has the `vision` role, if there is one, put new images into words for a model that cannot see them. */
export async function describeNewImages(agent: Agent): Promise<void> {
  const { transcript, access } = agent;
  const images = transcript.state.conversation.newImages;
  if (images.length === 0 || seesImages(agent.model)) return;
  try {
    const model = await access.forRole("vision", agent.model);
    if (!seesImages(model)) return;
    const text = await readPrompt(agent.installDir, "vision");
    for (const image of images) {
      const content = [{ type: "text" as const, text }, await load(image, agent.outputDir)];
      const messages: Message[] = [{ role: "user", content, timestamp: 0 }];
      const words = await completeText({
        model,
        access,
        role: "vision",
        messages,
        signal: agent.signal,
        emit: agent.emit,
      });
      agent.emit({ type: "note", topic: "vision", text: `Another model describes ${image.path}:\n${words}` });
    }
  } catch (error) {
    agent.signal.throwIfAborted();
    agent.emit({ type: "notice", text: `The vision model could not describe an image. ${messageOf(error)}` });
  }
}

async function load(image: ImageRef, outputDir: string): Promise<TextContent | ImageContent> {
  const data = await ifExists(fs.readFile(fileOf(image, outputDir), "base64"));
  return data ? { type: "image", data, mimeType: image.mimeType } : note(image, "its file is gone");
}

function note(image: ImageRef, reason: string): TextContent {
  return { type: "text", text: `[The image ${image.path} is not shown: ${reason}.]` };
}
