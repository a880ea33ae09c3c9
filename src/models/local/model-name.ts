import os from "node:os";
import path from "node:path";
import { DrydockError } from "../../protocol/errors.ts";

/** A GGUF model in a Hugging Face repository. */
export interface HubName {
  kind: "hub";
  repo: string;
  /** A quantisation such as Q4_K_M, or a file's name. */
  variant?: string;
}

export type ModelName = HubName | { kind: "file"; file: string };

const HUB_NAME = /^(?:hf:|hf\.co\/)?(\w[\w.-]*\/\w[\w.-]*)(?::(\w[\w.-]*))?$/;

/** Reads what follows "local/" in a model's name. */
export function parseModelName(id: string): ModelName {
  if (/^~[\\/]/.test(id)) return { kind: "file", file: path.join(os.homedir(), id.slice(2)) };
  if (path.isAbsolute(id)) return { kind: "file", file: id };
  const [, repo, variant] = HUB_NAME.exec(id) ?? [];
  if (repo && !repo.endsWith(".gguf")) return { kind: "hub", repo, variant };
  throw new DrydockError(
    "model.unknown",
    `"local/${id}" is neither a Hugging Face name nor a full path. Write local/OWNER/REPO:Q4_K_M, or local/${path.join(os.homedir(), "model.gguf")}.`,
  );
}

export function idOf({ repo, variant }: HubName): string {
  return variant ? `${repo}:${variant}` : repo;
}
