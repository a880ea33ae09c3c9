import { useEffect, useState } from "preact/hooks";
import type { Chip } from "../../src/protocol/messages.ts";
import { IMAGE_TYPES, MAX_ATTACHED_IMAGE_BYTES, MAX_ATTACHED_TEXT_BYTES } from "../../src/protocol/panel-limits.ts";
import { call } from "../bridge.ts";
import { raise } from "../store.ts";
import { attach } from "./sending.ts";

const URI_LISTS = ["application/vnd.code.uri-list", "text/uri-list"];
const MB = 1024 * 1024;

export function attachFiles(files: Iterable<File>): void {
  for (const file of files) attach(chipOf(file));
}

/** Makes the whole panel take dropped files. Returns whether some are being dragged over it. */
export function useDrop(): boolean {
  const [dragging, setDragging] = useState(false);
  useEffect(() => {
    const carriesFiles = ({ dataTransfer }: DragEvent) =>
      dataTransfer?.types.some((type) => type === "Files" || URI_LISTS.includes(type));
    const claim = (event: DragEvent) => {
      if (!carriesFiles(event)) return false;
      // Unclaimed, a drag goes to the workbench, which opens the file in an editor.
      event.preventDefault();
      event.stopPropagation();
      setDragging(event.type !== "drop");
      return true;
    };
    document.body.addEventListener("dragenter", claim);
    document.body.addEventListener("dragover", claim);
    document.body.addEventListener("dragleave", ({ relatedTarget }) => relatedTarget || setDragging(false));
    document.body.addEventListener("drop", (event) => claim(event) && event.dataTransfer && drop(event.dataTransfer));
  }, []);
  return dragging;
}

function drop(data: DataTransfer): void {
  const list = URI_LISTS.map((type) => data.getData(type)).find(Boolean) ?? "";
  const uris = list.split(/\r?\n/).filter((line) => /^(file|vscode-remote):/.test(line));
  if (data.files.length > 0) attachFiles(data.files);
  else for (const uri of uris) attach(call("resolveDrop", { uri }));
  raise("focusInput");
}

async function chipOf(file: File): Promise<Chip> {
  const label = file.name || "Pasted image";
  const isImage = Object.values(IMAGE_TYPES).includes(file.type);
  const limit = isImage ? MAX_ATTACHED_IMAGE_BYTES : MAX_ATTACHED_TEXT_BYTES;
  const advice = "Put it in the workspace and name it in your message instead.";
  if (file.size > limit) throw new Error(`${label} is larger than ${limit / MB} MB. ${advice}`);
  if (isImage) return { label, image: await base64Of(file) };
  const text = await file.text();
  if (text.includes("\0"))
    throw new Error(`${label} is neither UTF-8 text nor a PNG, JPEG, GIF or WebP image. ${advice}`);
  return { label, text };
}

function base64Of(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).replace(/^[^,]*,/, ""));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
