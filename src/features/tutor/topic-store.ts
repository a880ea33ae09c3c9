import fs from "node:fs/promises";
import path from "node:path";
import { Type } from "@sinclair/typebox";
import { DrydockError } from "../../protocol/errors.ts";
import { isRecord, parseJson } from "../../protocol/schema.ts";
import { ifExists, whenFree, writeAtomic } from "../../storage/files.ts";
import { lock } from "../../storage/lock.ts";
import { validate } from "../../tools/repair/validate.ts";
import type { ToolOutput } from "../../tools/tool.ts";
import type { TopicsArgs } from "./arguments.ts";
import { Topic, TopicGraph } from "./topic-graph.ts";

const FORMAT = 1;
const LOCK_WAIT_MS = 5000;

/** The `topics` tool. */
export async function topics({ add = [], remove = [] }: TopicsArgs, storageDir: string): Promise<ToolOutput> {
  const text = await changeGraph(storageDir, (graph) => {
    for (const name of remove) graph.remove(name);
    for (const { name, needs } of add) graph.add(name, needs);
    return graph.describe();
  });
  return { text };
}

/** Changes the workspace's graph, one process at a time. If `change` throws, nothing is stored. */
export async function changeGraph<T>(storageDir: string, change: (graph: TopicGraph) => T): Promise<T> {
  const file = path.join(storageDir, "topics.json");
  const held = await lock(`${file}.lock`, AbortSignal.timeout(LOCK_WAIT_MS));
  try {
    const graph = new TopicGraph(await read(file));
    const before = JSON.stringify(graph.topics);
    const result = change(graph);
    if (JSON.stringify(graph.topics) !== before) {
      await writeAtomic(file, JSON.stringify({ format: FORMAT, topics: graph.topics }, null, 2));
    }
    return result;
  } finally {
    await held.release();
  }
}

/** A damaged file is set aside, so that lessons go on and nothing is lost. */
async function read(file: string): Promise<Topic[]> {
  const text = await ifExists(fs.readFile(file, "utf8"));
  if (text === undefined) return [];
  const json = parseJson(text);
  const stored = isRecord(json) ? json : {};
  if (Number(stored.format) > FORMAT) {
    throw new DrydockError("storage.newer", `${file} is from a newer Drydock and is left alone. Go on without topics.`);
  }
  if (stored.topics && validate(Type.Array(Topic), stored.topics).length === 0) return stored.topics as Topic[];
  await whenFree(() => fs.rename(file, `${file}.damaged`));
  return [];
}
