import fs from "node:fs/promises";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import { IMAGE_TYPES } from "../../protocol/panel-limits.ts";

/** Reads an image in a chat's `@output/` or `@artifacts/` mount, and nothing else. */
export async function readChatImage(chatDir: string, ref: string): Promise<{ bytes: Buffer; mimeType: string }> {
  const [, mount, rest] = /^@(output|artifacts)\/(.+)$/.exec(ref) ?? [];
  const mimeType = IMAGE_TYPES[path.extname(ref).slice(1).toLowerCase()];
  const root = path.join(chatDir, mount ?? "");
  const file = path.resolve(root, rest ?? "");
  if (!mount || !mimeType || !file.startsWith(root + path.sep)) {
    throw new DrydockError("panel.no_image", `${ref} is not an image of this chat.`);
  }
  return { bytes: await fs.readFile(file), mimeType };
}
