import fs from "node:fs/promises";
import path from "node:path";
import { parseJson } from "../../protocol/schema.ts";
import { ifExists, writeAtomic } from "../../storage/files.ts";
import { countOf, field, textOf } from "../json.ts";
import { type HubName, idOf } from "./model-name.ts";

export interface StoredModel {
  id: string;
  /** The file to load, which is the first part of a split model. */
  file: string;
  bytes: number;
}

/** Downloaded models: a folder each, with a record that is written last and so vouches for the files. */
export class ModelStore {
  constructor(private readonly root: string) {}

  dirOf(name: HubName): string {
    return path.join(this.root, idOf(name).replace(/[/:]/g, "+").toLowerCase());
  }

  find(name: HubName): Promise<StoredModel | undefined> {
    return read(this.dirOf(name));
  }

  async list(): Promise<StoredModel[]> {
    const dirs = (await ifExists(fs.readdir(this.root))) ?? [];
    const models = await Promise.all(dirs.map((dir) => read(path.join(this.root, dir))));
    return models.filter((model) => model !== undefined);
  }

  record(name: HubName, file: string, bytes: number): Promise<void> {
    return writeAtomic(path.join(this.dirOf(name), "model.json"), JSON.stringify({ id: idOf(name), file, bytes }));
  }
}

async function read(dir: string): Promise<StoredModel | undefined> {
  const json = parseJson((await ifExists(fs.readFile(path.join(dir, "model.json"), "utf8"))) ?? "");
  const [id, name, bytes] = [textOf(field(json, "id")), textOf(field(json, "file")), countOf(field(json, "bytes"))];
  if (!id || !name || !bytes) return undefined;
  const file = path.join(dir, name);
  return (await ifExists(fs.stat(file))) && { id, file, bytes };
}
