import path from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { crc32, deflateRaw } from "node:zlib";
import yauzl, { type Entry, type ZipFile } from "yauzl";
import yazl from "yazl";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { type BundleFile, checkSize, escapes, isLitter, Listing, tooLarge } from "./bundle.ts";

/** Text shrinks about 4:1. Far beyond that, a zip was made to fill the disk. */
const MAX_RATIO = 100;
/** A file this large must keep to the ratio by itself, so that padding elsewhere does not hide it. */
const LARGE_FILE_BYTES = 1024 * 1024;
/** Folders and litter are entries too, but not this many. */
const MAX_ENTRIES = 20_000;
/** As in Linux. More is a loop. */
const MAX_LINK_HOPS = 40;
const MAX_LINK_BYTES = 4096;

/** Sizes are checked from the zip's index before anything is unpacked, and unpacking stops at the size declared. */
export async function readZip(file: string): Promise<BundleFile[]> {
  let zip: ZipFile | undefined;
  try {
    zip = await yauzl.openPromise(file, { autoClose: false, decodeStrings: false });
    const listing = await list(zip, await entriesOf(zip));
    if (listing.bytes > zip.fileSize * MAX_RATIO) throw tooCompressed();
    return await listing.read();
  } catch (error) {
    if (error instanceof DrydockError) throw error;
    const message = `${file} is not a zip that can be read (${messageOf(error)}). Download or make it again.`;
    throw new DrydockError("library.unreadable", message, { cause: error });
  } finally {
    zip?.close();
  }
}

async function entriesOf(zip: ZipFile): Promise<Map<string, Entry>> {
  if (zip.entryCount > MAX_ENTRIES) throw tooLarge("It holds more than 1,000 files.");
  const entries = new Map<string, Entry>();
  for await (const entry of zip.eachEntry()) {
    const name = nameOf(entry);
    if (/^(\/|[a-z]:)/i.test(name) || name.split("/").includes("..")) throw escapes(name, "path");
    if (name.endsWith("/") || isLitter(name)) continue;
    if (entry.isEncrypted()) throw new DrydockError("library.unreadable", "The zip has a password. Unpack it first.");
    const normal = path.posix.normalize(name);
    if (entries.has(normal)) throw new DrydockError("library.unsafe_path", `The zip holds "${name}" twice.`);
    entries.set(normal, entry);
    checkSize(entries.size, entry.uncompressedSize);
  }
  return entries;
}

/** The zip tools of macOS and Linux write UTF-8 names without saying so. */
function nameOf({ generalPurposeBitFlag, fileNameRaw, extraFields }: Entry): string {
  const utf8Flag = fileNameRaw.toString().includes("\uFFFD") ? 0 : 0x800;
  return yauzl.getFileNameLowLevel(generalPurposeBitFlag | utf8Flag, fileNameRaw, extraFields, false);
}

async function list(zip: ZipFile, entries: Map<string, Entry>): Promise<Listing> {
  const listing = new Listing();
  const add = async (name: string, source: string, entry: Entry, hops: number): Promise<void> => {
    const mode = entry.externalFileAttributes >>> 16;
    const size = entry.uncompressedSize;
    if ((mode & 0o170000) !== 0o120000) {
      listing.add(name, size, mode, () => unpack(zip, entry, source));
      if (size > LARGE_FILE_BYTES && size > entry.compressedSize * MAX_RATIO) throw tooCompressed();
      return;
    }
    if (size > MAX_LINK_BYTES || hops === MAX_LINK_HOPS) throw escapes(source, "link");
    const link = (await unpack(zip, entry, source)).toString();
    const target = path.posix.join(path.posix.dirname(source), link).replace(/\/$/, "");
    const found = [...entries].filter(([other]) => other === target || other.startsWith(`${target}/`));
    if (link.startsWith("/") || found.length === 0) throw escapes(source, "link");
    for (const [other, linked] of found) await add(name + other.slice(target.length), other, linked, hops + 1);
  };
  for (const [name, entry] of entries) await add(name, name, entry, 0);
  return listing;
}

async function unpack(zip: ZipFile, entry: Entry, name: string): Promise<Buffer> {
  const bytes = Buffer.alloc(entry.uncompressedSize);
  let offset = 0;
  for await (const chunk of await zip.openReadStreamPromise(entry)) offset += chunk.copy(bytes, offset);
  if (crc32(bytes) !== entry.crc32) throw new Error(`${name} is damaged`);
  return bytes;
}

function tooCompressed(): DrydockError {
  const message = "The zip unpacks to more than 100 times its size. If you trust it, unpack it and import the folder.";
  return new DrydockError("library.too_large", message);
}

/** A zip that `readZip` accepts: files that would shrink past the ratio are stored as they are. */
export async function makeZip(files: BundleFile[]): Promise<Buffer> {
  checkSize(
    files.length,
    files.reduce((total, { bytes }) => total + bytes.length, 0),
  );
  const zip = new yazl.ZipFile();
  for (const { path, bytes, executable } of files) {
    const compress = bytes.length < (await promisify(deflateRaw)(bytes)).length * (MAX_RATIO / 2);
    zip.addBuffer(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), path, {
      mode: executable ? 0o100755 : 0o100644,
      compress,
    });
  }
  zip.end();
  return buffer(zip.outputStream);
}
