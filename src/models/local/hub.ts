import { DrydockError } from "../../protocol/errors.ts";
import { parseJson } from "../../protocol/schema.ts";
import { countOf, field, records, textOf } from "../json.ts";
import { type Download, networkCause } from "./download.ts";
import type { HubName } from "./model-name.ts";

export type HubFile = Omit<Download, "file"> & { name: string };

/** Without a variant in the name: the usual balance of size and quality first. */
const PREFERRED = ["Q4_K_M", "Q4_0", "Q5_K_M", "Q8_0"];
const PART = /-\d{5}-of-\d{5}(?=\.gguf$)/i;
const LOOKUP_MS = 30_000;

/** The file that a name stands for on Hugging Face, or its parts in order. Honours HF_ENDPOINT and HF_TOKEN. */
export async function findOnHub(name: HubName, env: NodeJS.ProcessEnv, signal?: AbortSignal): Promise<HubFile[]> {
  const hub = env.HF_ENDPOINT?.trim().replace(/\/+$/, "") || "https://huggingface.co";
  const token = env.HF_TOKEN?.trim() || undefined;
  const entries = await listRepository(hub, name.repo, token, signal);
  // Projectors for images are GGUF files too, but are not models.
  const paths = entries
    .flatMap(({ path }) => textOf(path) ?? [])
    .filter((p) => /\.gguf$/i.test(p) && !/mmproj/i.test(p));
  const chosen = choose([...new Set(paths.map((path) => path.replace(PART, "")))], name);

  return paths
    .filter((path) => path.replace(PART, "") === chosen)
    .sort()
    .map((path) => {
      const entry = entries.find((other) => other.path === path);
      const sha256 = textOf(field(entry, "lfs", "oid")) ?? "";
      const bytes = countOf(entry?.size);
      // A gated repository lists its files to anyone, but hides their checksums.
      if (!/^[0-9a-f]{64}$/.test(sha256) || !bytes) {
        throw new DrydockError(
          "model.download_refused",
          `Hugging Face gives no checksum for ${path}. If ${name.repo} is gated, accept its terms there and set HF_TOKEN.`,
        );
      }
      return {
        name: baseName(path).replace(/[^\w.-]/g, "_"),
        url: `${hub}/${name.repo}/resolve/main/${path.split("/").map(encodeURIComponent).join("/")}`,
        bytes,
        integrity: `sha256-${Buffer.from(sha256, "hex").toString("base64")}`,
        token,
      };
    });
}

async function listRepository(hub: string, repo: string, token?: string, signal?: AbortSignal) {
  const unreachable = (cause: string) =>
    new DrydockError(
      "model.unreachable",
      `${repo} is not downloaded yet, and ${hub} cannot be reached (${cause}). Check the network connection, or name a .gguf file instead.`,
    );
  const entries: Record<string, unknown>[] = [];
  const deadline = AbortSignal.any([AbortSignal.timeout(LOOKUP_MS), ...(signal ? [signal] : [])]);
  let page: string | undefined = `${hub}/api/models/${repo}/tree/main?recursive=true`;
  // The token goes to no other host.
  while (page?.startsWith(`${hub}/`)) {
    const { status, link, body }: Page = await fetchPage(page, token, deadline).catch((error) =>
      Promise.reject(unreachable(networkCause(error))),
    );
    if (status === 429 || status >= 500) throw unreachable(`HTTP ${status}`);
    if (status !== 200) {
      throw new DrydockError(
        "model.unknown",
        `${hub} has no model ${repo} that you may read (HTTP ${status}). Check the name; for a private or gated one, set HF_TOKEN.`,
      );
    }
    entries.push(...records(parseJson(body)));
    page = /<([^>]+)>;\s*rel="next"/.exec(link)?.[1];
  }
  return entries;
}

interface Page {
  status: number;
  link: string;
  body: string;
}

async function fetchPage(url: string, token: string | undefined, signal: AbortSignal): Promise<Page> {
  const headers = { "user-agent": "Drydock", ...(token && { authorization: `Bearer ${token}` }) };
  const response = await fetch(url, { headers, signal });
  return { status: response.status, link: response.headers.get("link") ?? "", body: await response.text() };
}

function choose(models: string[], { repo, variant }: HubName): string {
  if (models.length === 0) {
    throw new DrydockError(
      "model.unknown",
      `${repo} has no GGUF files. Look for a repository whose name ends in -GGUF.`,
    );
  }
  // Shortest first, so that Q4_K_M is not taken for UD-Q4_K_M.
  const byLength = models.toSorted((a, b) => a.length - b.length);
  const named = (wanted: string) => {
    const ending = new RegExp(`(^|[-_./])${wanted.replace(/\.gguf$/i, "").replaceAll(".", "\\.")}\\.gguf$`, "i");
    return byLength.find((path) => ending.test(path));
  };
  const found = variant ? named(variant) : models.length === 1 ? models[0] : PREFERRED.map(named).find(Boolean);
  if (found) return found;
  throw new DrydockError(
    "model.unknown",
    `${repo} has no ${variant ?? PREFERRED[0]} file. After the name, put a colon and one of: ${models.slice(0, 30).map(baseName).join(", ")}.`,
  );
}

const baseName = (path: string) => path.slice(path.lastIndexOf("/") + 1);
