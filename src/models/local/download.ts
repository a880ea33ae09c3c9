import { createHash } from "node:crypto";
import { createReadStream } from "node:fs";
import fs from "node:fs/promises";
import path from "node:path";
import { codeOf, DrydockError, messageOf } from "../../protocol/errors.ts";
import { ifExists, makePrivateDir, whenFree } from "../../storage/files.ts";

export interface Download {
  url: string;
  /** Where the file is put once it is whole and verified. Until then it is `file.part`. */
  file: string;
  bytes: number;
  /** In Subresource Integrity form, such as "sha256-<base64>". */
  integrity: string;
  /** Sent to the origin of `url` only, and not on to where that redirects. */
  token?: string;
}

export interface Transfer {
  signal?: AbortSignal;
  /** Called with the bytes that have arrived so far, earlier attempts included. */
  onProgress(bytes: number): void;
}

export function formatBytes(bytes: number): string {
  if (bytes >= 1e9) return `${(bytes / 1e9).toFixed(2)} GB`;
  return bytes >= 1e6 ? `${Math.round(bytes / 1e6)} MB` : `${Math.ceil(bytes / 1e3)} kB`;
}

/** Fetches what is missing of a file, and checks all of it. The caller keeps other processes away from the file. */
export async function download(item: Download, transfer: Transfer): Promise<void> {
  if ((await sizeOf(item.file)) === item.bytes) return transfer.onProgress(item.bytes);
  const part = `${item.file}.part`;
  await makePrivateDir(path.dirname(item.file));
  for (let have = await sizeOf(part); have < item.bytes; ) {
    const error = await fetchRest(item, part, have, transfer).catch((error: unknown) => error);
    transfer.signal?.throwIfAborted();
    const now = await sizeOf(part);
    // A connection that brought something before it broke is worth opening again.
    if (now <= have || error instanceof DrydockError || codeOf(error) === "ENOSPC") throw explain(error, item);
    have = now;
  }
  if (!(await matches(part, item.integrity, transfer.signal))) {
    await fs.rm(part, { force: true });
    throw new DrydockError(
      "model.download_corrupt",
      `${path.basename(item.file)} does not match its checksum, so it was deleted. Retry, and if it happens again check whether a proxy alters downloads.`,
    );
  }
  await whenFree(() => fs.rename(part, item.file));
}

export async function matches(file: string, integrity: string, signal?: AbortSignal): Promise<boolean> {
  const [algorithm = "", expected] = integrity.split("-");
  const hash = createHash(algorithm);
  for await (const chunk of createReadStream(file, { signal, highWaterMark: 1 << 20 })) hash.update(chunk);
  return hash.digest("base64") === expected;
}

/** Why a server could not be reached. fetch puts that in the cause of its error. */
export function networkCause(error: unknown): string {
  const cause = error instanceof Error && error.cause ? error.cause : error;
  return messageOf(cause) || codeOf(cause) || "no connection";
}

async function fetchRest(item: Download, part: string, have: number, { signal, onProgress }: Transfer): Promise<void> {
  const response = await fetch(item.url, {
    signal,
    headers: {
      "user-agent": "Drydock",
      "accept-encoding": "identity",
      ...(have > 0 && { range: `bytes=${have}-` }),
      ...(item.token && { authorization: `Bearer ${item.token}` }),
    },
  });
  if (!response.ok || !response.body) {
    await response.body?.cancel();
    if (response.status === 429 || response.status >= 500) throw new Error(`HTTP ${response.status}`);
    throw new DrydockError(
      "model.download_refused",
      `${new URL(item.url).host} refused to send ${path.basename(item.file)} (HTTP ${response.status}). Check that you have access to it.`,
    );
  }
  // A server that ignores the range sends the file from its start.
  let received = response.status === 206 ? have : 0;
  const handle = await fs.open(part, received > 0 ? "a" : "w", 0o600);
  try {
    for await (const chunk of response.body) {
      await handle.appendFile(chunk);
      received += chunk.length;
      if (received > item.bytes) break;
      onProgress(received);
    }
  } finally {
    await handle.close();
  }
}

function explain(error: unknown, { url, file, bytes }: Download): DrydockError {
  if (error instanceof DrydockError) return error;
  if (codeOf(error) === "ENOSPC") {
    return new DrydockError(
      "model.disk_full",
      `The disk is full: ${file} needs ${formatBytes(bytes)}. Free some space and retry; the download resumes.`,
    );
  }
  const cause = error ? networkCause(error) : "the file ended early";
  return new DrydockError(
    "model.unreachable",
    `The download from ${new URL(url).host} failed (${cause}). Check the network connection and retry; it resumes where it stopped.`,
  );
}

async function sizeOf(file: string): Promise<number> {
  return (await ifExists(fs.stat(file)))?.size ?? 0;
}
